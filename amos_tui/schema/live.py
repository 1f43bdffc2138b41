"""The live channel: committed events, and signals that are shown but never stored."""

from collections.abc import Callable
from typing import Literal

from amos_tui.schema.values import Value

CHORE = "work on the store"  # the name of an operation that is usually over at once


class TextDelta(Value):
    text: str


class ReasoningDelta(Value):
    text: str


class ToolOutput(Value):
    """The latest lines of a running tool. Each replaces the one before."""

    call_id: str
    tail: str


class Activity(Value):
    """What the current operation is doing or waiting for."""

    label: str
    stoppable: bool = True


class Announcement(Value):
    text: str
    level: Literal["info", "warning", "error"] = "info"


class Changed(Value):
    """Something outside the log changed, such as `session`, `busy`, `queue`, `mode` or `settings`."""

    topic: str


class Channel:
    def __init__(self) -> None:
        self._listeners: tuple[Callable[[object], None], ...] = ()

    def subscribe(self, listener: Callable[[object], None]) -> Callable[[], None]:
        """Returns the function that unsubscribes. A listener must be quick and must not raise."""
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return unsubscribe

    def publish(self, signal: object) -> None:
        for listener in self._listeners:
            listener(signal)
