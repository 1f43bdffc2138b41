"""Every change to the window that is not an append."""

from amos_tui.schema.events.base import Event
from amos_tui.schema.window import Item


class WindowEdited(Event):
    """A splice of the window's items. Compaction, drop, restore, pin, undo and rewind all use it."""

    KIND = "window_edited"
    cause: str  # a strategy's name, or the user's action
    summary: str
    removed: tuple[int, ...] = ()
    put: tuple[Item, ...] = ()  # replaces the item with the same id, or takes its place in the order
    before: int = 0  # tokens in the request
    after: int = 0
    rewound_to: int | None = None  # the transcript hides the events from this seq up to this event
    redoes: int | None = None  # the seq of the rewind that this reverses
