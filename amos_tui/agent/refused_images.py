"""Carrying on after a provider has refused an image, which would otherwise fail every later request."""

from msgspec.structs import replace

from amos_tui.agent.compaction import commit, revise
from amos_tui.agent.spec import RunSpec
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.text import plural
from amos_tui.session.journal import Session
from amos_tui.state.window import Window

LEFT_OUT = "[The image is left out, since this model or server refused it. Say so if it matters.]"


def refuses_images(window: Window, error: ProviderError) -> bool:
    """Whether the error names images, or turns down a request that is the first to hold one."""
    with_images = {item.id for item in window.items.values() if item.message.images}
    if error.failure == "image":
        return bool(with_images)
    last_reply = max(
        (item.id for item in window.items.values() if item.message.role == "assistant"), default=0
    )
    return error.failure == "request" and max(with_images, default=0) > last_reply


async def leave_out_images(session: Session, spec: RunSpec, error: ProviderError) -> None:
    await session.append(Noticed(text=f"Trying once more without images: {error}", level="warning"))
    revision = revise(session, spec.budget(session))
    items = [item for item in revision.ordered() if item.message.images]
    for item in items:
        revision.rewrite(item, replace(item.message, text=f"{item.message.text}\n{LEFT_OUT}", images=()))
    await commit(session, revision, "drop", f"left out {plural(len(items), 'image')}")
