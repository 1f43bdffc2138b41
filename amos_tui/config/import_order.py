"""The one import that must not happen in a thread."""

from importlib import import_module


def import_httpx() -> None:
    """Import httpx now. Call this on the event loop, before starting a thread that would import it.

    The OpenAI SDK takes httpx from `sys.modules` if it is there, and fails if another thread is half way through
    importing it. Our SDK clients are made and used on the loop, so they never see that. Importing it with the SDK
    would cost every launch 35 ms.
    """
    import_module("httpx")
