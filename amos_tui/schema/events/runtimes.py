"""What makes a run findable again, by its request id or after a detach."""

from msgspec import field

from amos_tui.schema.events.base import Event
from amos_tui.schema.values import Json


class RunRequested(Event):
    """A request for a run, logged just before that run. A refused request has no run after it."""

    KIND = "run_requested"
    request_id: str
    digest: str  # of the input and options
    input: str
    metadata: Json = field(default_factory=dict)
    schema: Json | None = None

    def shown(self) -> bool:
        return False


class RunResumed(Event):
    """The run that has just started continues an earlier one."""

    KIND = "run_resumed"
    turn: int

    def shown(self) -> bool:
        return False


class MessageKept(Event):
    """Marks a hosted runtime's message as already in the log, so that a replay skips it."""

    KIND = "message_kept"
    id: str

    def shown(self) -> bool:
        return False
