"""Events that record every attempt to call a model."""

from typing import Literal

from amos_tui.schema.events.base import Event
from amos_tui.schema.models import Target, Usage
from amos_tui.schema.values import Value

MAIN = "main"  # the purpose of a call that sends the session's own window
RUNTIME = "runtime"  # the purpose of the one entry for a harness's whole turn
Phase = Literal["generation", "repair", "wrap-up"]


class Manifest(Value):
    """Identifies a request's exact stored body.

    Its messages are a hash chain, shared with earlier requests.
    """

    path: str
    opening: str
    tip: str
    count: int
    size: int


class RequestSent(Event):
    """An attempt to call a model has begun."""

    KIND = "request_sent"
    target: Target
    purpose: str
    phase: Phase = "generation"
    attempt: int = 1
    estimated_input_tokens: int
    head_estimate: int = 0  # tokens of the request prefix (instructions and tools), before scaling
    manifest: Manifest | None = None

    def shown(self) -> bool:
        return False


class CallEnded(Event):
    """An attempt to call a model has ended, with its usage and cost."""

    KIND = "call_ended"
    request: int  # the seq of its RequestSent, in `session`
    session: str
    target: Target
    purpose: str
    phase: Phase = "generation"
    status: Literal["completed", "failed", "rejected", "cancelled", "interrupted"]
    estimated_input_tokens: int = 0
    usage: Usage = Usage()
    cost: float | None = None
    saved: float = 0.0  # by a sub-run: the price of the same tokens on its parent's model, less `cost`
    reported_model: str | None = None
    error: str = ""
    seconds: float | None = None

    def shown(self) -> bool:
        return False
