"""What the core needs from the outside: a person, and a model."""

from typing import Literal, Protocol

from amos_tui.schema.models import ModelRequest, Reply, Target, Usage, WireRequest
from amos_tui.schema.values import Value

Mode = Literal["plan", "ask", "edit", "auto"]


class Approval(Value):
    """A request for the user's permission to run a tool call."""

    tool: str
    summary: str
    folder: str
    reasons: tuple[str, ...]
    preview: str  # the real diff, the whole command, or the arguments
    syntax: str
    grants: tuple[str, ...]  # what a lasting yes would cover; empty if only this call can be allowed
    pins: tuple[str, ...] = ()
    purpose: str = ""  # the model's own word on why
    asker: str = ""  # the title of the sub-run that makes the call
    only_edits: bool = False  # all that it needs is to edit ordinary files in the workspace
    may_repeat: bool = False  # it may have run already


class Decision(Value):
    """The user's answer to an `Approval`."""

    answer: Literal["once", "session", "edits", "always", "deny", "block"]
    reason: str = ""


class Question(Value):
    """A question for the user, and how it may be answered."""

    text: str
    options: tuple[str, ...] = ()
    free_text: bool = True
    detail: str = ""
    syntax: str = ""  # of the detail: "markdown", or a Pygments lexer
    default: str = ""
    secret: bool = False
    multiline: bool = False
    headless_hint: str = ""  # how a script supplies the answer


class Interaction(Protocol):
    """Asks the user for approvals and answers. Both methods raise BlockedError when nobody is there."""

    async def approve(self, approval: Approval) -> Decision: ...

    async def ask(self, question: Question) -> str | None:
        """The answer, or None if the user dismissed the question."""


class StreamSink(Protocol):
    """Takes a reply as it arrives, so that a stream that breaks still leaves its text and usage."""

    usage: Usage
    model: str | None

    def add_text(self, delta: str) -> None: ...

    def add_reasoning(self, delta: str) -> None: ...

    def begin_call(self, tool: str) -> None:
        """Note that the model has begun a tool call, which for a whole file can take minutes to write."""


class Provider(Protocol):
    """Encodes and sends requests in one wire format."""

    def encode(self, request: ModelRequest, target: Target) -> WireRequest: ...

    async def stream(self, wire: WireRequest, target: Target, sink: StreamSink) -> Reply:
        """Send once, without retrying. Raises ProviderError."""

    async def close(self) -> None: ...


class Models(Protocol):
    """Gives the provider for a target, and the price of a call."""

    async def provider(self, target: Target) -> Provider: ...

    async def load_prices(self, target: Target) -> None:
        """Do the slow part of `price` off the event loop, if that is still to do."""

    def price(self, target: Target, usage: Usage) -> float | None:
        """The cost of a call in USD, or None if unknown."""
