"""Carrying on after a provider has refused a part of the history, which would fail every later request too."""

from collections.abc import Callable

from msgspec.structs import replace

from amos_tui.agent.compaction import commit, revise
from amos_tui.agent.spec import RunSpec
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.messages import Message
from amos_tui.schema.text import plural
from amos_tui.schema.tokens import estimate_message
from amos_tui.session.journal import Session
from amos_tui.state.window import Window

LEFT_OUT = "[The image is left out, since this model or server refused it. Say so if it matters.]"


async def leave_out_refused(session: Session, spec: RunSpec, error: ProviderError) -> bool:
    """Take what `error` is about out of the window, and say so. False if it is about nothing there."""
    window = session.state.window
    if _refuses_images(window, error):
        await session.append(Noticed(text=f"Trying once more without images: {error}", level="warning"))
        revision = revise(session, spec.budget(session))
        items = [item for item in revision.ordered() if item.message.images]
        for item in items:
            revision.rewrite(item, replace(item.message, text=f"{item.message.text}\n{LEFT_OUT}", images=()))
        await commit(session, revision, "drop", f"left out {plural(len(items), 'image')}")
        return True
    if error.failure != "reasoning":
        return False
    # A vendor's compaction is sealed in the same way, but it is the greater loss, so it goes last.
    return await _unseal(session, spec, error, "reasoning", lambda m: m.role == "assistant") or await _unseal(
        session, spec, error, "compaction", lambda m: m.role == "user"
    )


def _refuses_images(window: Window, error: ProviderError) -> bool:
    """Whether the error names images or the request's bytes, or turns down the first request that holds one."""
    with_images = {item.id for item in window.items.values() if item.message.images}
    if error.failure == "image" or (error.http_status, error.failure) == (413, "overflow"):
        return bool(with_images)
    last_reply = max(
        (item.id for item in window.items.values() if item.message.role == "assistant"), default=0
    )
    return error.failure == "request" and max(with_images, default=0) > last_reply


async def _unseal(
    session: Session, spec: RunSpec, error: ProviderError, what: str, chosen: Callable[[Message], bool]
) -> bool:
    if not any(item.message.native and chosen(item.message) for item in session.state.window.items.values()):
        return False
    text = f"Trying once more without the model's earlier {what}, which it no longer accepts: {error.said}"
    await session.append(Noticed(text=text, level="warning"))
    revision = revise(session, spec.budget(session))
    for item in revision.ordered():
        if item.message.native and chosen(item.message):
            message = replace(item.message, native=None)
            revision.put(replace(item, message=message, estimate=estimate_message(message)))
    await commit(session, revision, "drop", f"left out sealed {what}")
    return True
