"""State messages: current state, such as pinned notes. A change is appended, so the cached prefix holds."""

from collections.abc import Callable, Mapping

from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.state.window import Window


def due_state_messages(
    window: Window, views: Mapping[str, str | None], as_stored: Callable[[str], str] = str
) -> list[ContextAdded]:
    """A state message for each topic whose current view the window does not hold.

    An empty view means nothing to say, and None that the window tells it in another way.
    """
    due = []
    for topic, view in views.items():
        if view is None:
            continue
        latest = window.items.get(window.state_messages.get(topic, 0))
        text = (
            f"<amos-{topic}>\nCurrent state, replacing any earlier block:\n{view or 'None.'}\n</amos-{topic}>"
        )
        # Unmasked, a view that holds a secret would never equal its stored form, and be due for ever.
        if latest.message.text != as_stored(text) if latest else view:
            due.append(ContextAdded(kind="briefing", label=topic, text=text))
    return due
