"""What a custom tool or command imports: `from amos_tui.tools.custom import Result, Send, tool`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar, get_args

from amos_tui.schema.effects import Effect

__all__ = ["Result", "Send", "tool"]
F = TypeVar("F", bound=Callable[..., object])
DECLARED = "amos_tool"  # the attribute that `tool` gives a function


@dataclass(frozen=True)
class Result:
    """What a tool returns to report an outcome.

    `unknown` is for an action that may or may not have happened.
    """

    content: object = ""
    _: KW_ONLY
    outcome: Literal["succeeded", "failed", "unknown", "not_started"] = "succeeded"
    detail: str = ""  # a few words for the receipt


@dataclass(frozen=True)
class Send:
    """What a command returns to send a prompt to the model, and an `after_tool` hook to pass it text."""

    prompt: str


def tool(
    function: F | None = None,
    *,
    name: str | None = None,
    effect: Effect = "unknown",
    summary: str = "",
    ask: bool = True,
    timeout: float = 120,
    deferred: bool = False,
) -> Any:
    """Mark a function as a tool. `summary` is the line for a call, with `{argument}` filled in."""
    if effect not in get_args(Effect):
        raise ValueError(f"effect must be one of: {', '.join(get_args(Effect))}")
    if not ask and effect != "read":
        raise ValueError('only a tool with effect="read" can go without asking')
    if not isinstance(summary, str):
        raise TypeError('summary must be text, such as "deploy {service}"')
    if not 0 < timeout <= 86_400:
        raise ValueError("timeout must be a number of seconds, up to a day")
    declared = dict(name=name, effect=effect, summary=summary, ask=ask, timeout=timeout, deferred=deferred)  # noqa: C408

    def mark(marked: F) -> F:
        setattr(marked, DECLARED, declared)
        return marked

    return mark(function) if function else mark
