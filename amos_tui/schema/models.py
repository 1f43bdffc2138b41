"""Where a model lives, what it is asked and what it answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from amos_tui.schema.messages import Message, ToolSchema
from amos_tui.schema.values import Value

Api = Literal["chat", "responses", "messages"]
Stop = Literal["end", "length", "refusal", "pause"]
RouteSource = Literal["default", "policy", "explicit", "sticky", "fallback", "disabled"]
USUAL_REASON = "default route"
_THOROUGH_OUTPUT = {"high": 64_000, "xhigh": 128_000, "max": 128_000}  # by effort: reasoning counts as output


class Target(Value):
    """One model behind one connector. It holds no key, so it can be stored and shown."""

    connector: str
    vendor: str
    api: Api
    base_url: str
    model: str
    window: int
    window_source: Literal["configured", "reported", "catalogue", "guessed"]
    output_cap: int | None = None
    effort: str | None = None
    local: bool = False
    cache_seconds: float | None = None  # how long its prompt cache lives, if known

    @property
    def owner(self) -> str:
        """Identifies the endpoint and model. A target can read only opaque output with the same owner."""
        return f"{self.connector}|{self.base_url}|{self.api}|{self.model}"

    @property
    def reserve(self) -> int:
        """Tokens of the window that are kept free for the reply."""
        if self.output_cap:
            return min(self.output_cap, self.window // 2)
        if thorough := _THOROUGH_OUTPUT.get(self.effort or ""):
            return min(self.window // 4, thorough)
        return min(self.window // 8, 32_000)


class RuleTrial(Value):
    """Whether one routing rule matched, and why."""

    rule: str
    matched: bool
    why: str


class Route(Value):
    """A routing decision."""

    target: Target
    name: str = "default"
    source: RouteSource = "default"
    reason: str = USUAL_REASON
    trials: tuple[RuleTrial, ...] = ()
    fallbacks: tuple[Target, ...] = ()


class Usage(Value):
    """A call's token counts, where None is unknown.

    Cache figures are part of `input`, and reasoning is part of `output`.
    """

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None
    cost: float | None = None  # in USD, where the vendor reports it


class ModelRequest(Value):
    """A request to a model, before it is encoded for a vendor."""

    instructions: str
    messages: Sequence[Message]
    tools: Sequence[ToolSchema] = ()
    allow_calls: bool = True  # false keeps the tools, and so the cached prefix, but forbids their use
    cache_key: str = ""


class WireRequest(Value, dict=True):
    """The exact bytes of a request, cut at its messages so that shared ones are stored once."""

    path: str
    opening: bytes  # up to and including the `[` of the message list
    parts: Sequence[bytes]
    binding: str = ""  # see Native.bound_to
    headers: tuple[tuple[str, str], ...] = ()  # never a credential

    @cached_property
    def body(self) -> bytes:
        """The whole request body. It is built once, since it can take megabytes."""
        pieces = [*self.parts] or [b""]
        pieces[0] = self.opening + pieces[0]
        pieces[-1] += b"]}"
        return b",".join(pieces)


class Reply(Value):
    """A model's message, and why it stopped."""

    message: Message
    stop: Stop = "end"
    why: str = ""  # the explanation of a refusal
