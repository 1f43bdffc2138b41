from typing import ClassVar

from amos_tui.schema.values import Json, Value


class Event(Value):
    """The base of every event in a session's log.

    To change a stored shape, raise VERSION and extend `upgrade`.
    """

    KIND: ClassVar[str]
    VERSION: ClassVar[int] = 1

    @classmethod
    def upgrade(cls, payload: Json, version: int) -> Json:
        """Turn a payload stored at an older `version` into the current shape."""
        return payload

    def shown(self) -> bool:
        """Whether the transcript shows this event."""
        return True

    def headline(self) -> str:
        """The event's line in the transcript, used if it has no rendering of its own there."""
        return ""

    def searchable(self) -> str:
        """The words by which its session can be found."""
        return ""


class Logged(Value):
    """An event that has been committed."""

    seq: int
    at: float
    event: Event
