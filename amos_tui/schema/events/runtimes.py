"""What makes a run findable again, by its request id or after a detach."""

from msgspec import field

from amos_tui.schema.events.base import Event
from amos_tui.schema.values import Json


class RunRequested(Event):
    """Comes just before the run that it names. A request that was refused has no run after it."""

    KIND = "run_requested"
    request_id: str
    digest: str  # of the input and options
    input: str
    metadata: Json = field(default_factory=dict)
    schema: Json | None = None

    def shown(self) -> bool:
        return False


class RunResumed(Event):
    """The run that has just started goes on with an earlier one."""

    KIND = "run_resumed"
    turn: int

    def shown(self) -> bool:
        return False


class MessageKept(Event):
    """A hosted runtime's message is in the log, so a replay skips it."""

    KIND = "message_kept"
    id: str

    def shown(self) -> bool:
        return False
