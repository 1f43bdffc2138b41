"""The live channel: committed events, and signals that are shown but never stored."""

import logging
from collections.abc import Callable
from typing import Literal

from amos_tui.schema.errors import INTERNAL_ERROR
from amos_tui.schema.values import Value

STORE_OPERATION = "work on the store"  # the name of an operation that is usually over at once
LISTENER_FAILED = "a listener raised"
Topic = Literal[
    "busy",  # an operation has begun or ended
    "caps",
    "evidence",
    "extensions",  # the user's tools, commands, hooks, skills or servers
    "files",  # what the session has changed in them
    "jobs",
    "memory",
    "mode",
    "model",
    "purge",
    "queue",
    "runner",  # the external agent, or what it reports of itself
    "session",
    "settings",
    "task",
    "task lines",  # those that a feature shows in the Task pane
    "title",
    "window",
]
log = logging.getLogger(__name__)


class TextDelta(Value):
    """A streamed piece of the model's reply."""

    text: str


class ReasoningDelta(Value):
    """A streamed piece of the model's reasoning."""

    text: str


class StreamEnded(Value):
    """The last piece of the model's reply has been published."""


class ToolOutput(Value):
    """The latest lines of a running tool. Each replaces the one before."""

    call_id: str
    tail: str


class Activity(Value):
    """What the current operation is doing or waiting for."""

    label: str
    until: float | None = None  # by `time.monotonic`, for a wait whose end is known


class Announcement(Value):
    """A notice for the user that is not stored."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


class InSubRun(Value):
    """An event or announcement of a sub-run, repeated on its parent's channel."""

    step: str  # the part of the parent's work that the sub-run does
    signal: object


class Changed(Value):
    """Something outside the log has changed."""

    topic: Topic


_FAULT = Announcement(
    text=f"{INTERNAL_ERROR} The work goes on, but what is shown may be behind.", level="error"
)


class Channel:
    """Publishes events and signals to listeners, synchronously."""

    def __init__(self) -> None:
        self._listeners: tuple[Callable[[object], None], ...] = ()

    def subscribe(self, listener: Callable[[object], None]) -> Callable[[], None]:
        """Add a listener, which must be quick. Returns the function that removes it."""
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return unsubscribe

    def publish(self, signal: object) -> None:
        """Tell every listener. One that raises is a bug, which is logged and shown, and stops no other."""
        for listener in self._listeners:
            try:
                listener(signal)
            except Exception:
                log.exception(LISTENER_FAILED)
                if signal is not _FAULT:
                    self.publish(_FAULT)
