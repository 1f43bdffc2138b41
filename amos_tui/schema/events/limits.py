"""Caps that the user set, and the loop policy's findings."""

from typing import Literal

from amos_tui.schema.events.base import Event

Scope = Literal["run", "session"]
Measure = Literal["cost", "calls", "tokens", "seconds"]
LoopPhase = Literal["recovering", "complete", "stopped"]
Finding = Literal[
    "malformed_calls",
    "tool_failures",
    "repeated_results",
    "no_progress",
    "predicate_unmet",
    "checker_error",
    "completed",
]


class CapSet(Event):
    """The user set or lifted a cap."""

    KIND = "cap_set"
    scope: Scope
    kind: Measure
    amount: float | None  # None lifts it

    def shown(self) -> bool:
        return False


class LoopJudged(Event):
    """A finding of the loop policy, and the phase that it puts the run in."""

    KIND = "loop_judged"
    phase: LoopPhase
    finding: Finding
    detail: str
    recoveries: int

    def shown(self) -> bool:
        return self.phase == "complete"  # the feedback or the run's end tells of the others

    def headline(self) -> str:
        return self.detail
