"""Process-wide performance settings. Only the `amos` command makes them, since a library should not."""

import sys

from amos_tui.config.lazy_exports import defer_exports
from amos_tui.schema.launch import Launch

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def tune_for(launch: Launch) -> None:
    defer_exports()
    if launch.interactive:
        sys.setswitchinterval(0.001)  # keys must get through while a thread imports or parses
        _return_large_buffers()


def _return_large_buffers() -> None:
    """Make glibc return large freed buffers to the system.

    Otherwise it keeps the copies of each request body for reuse, and again in an arena for each thread.
    """
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 512 * 1024)  # above the 256 KiB that asyncio takes for each read
        mallopt(_M_ARENA_MAX, 1)
