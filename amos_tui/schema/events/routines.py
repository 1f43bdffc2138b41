"""A routine's progress. Each of these belongs to the routine that was started last before it."""

from typing import Literal

from amos_tui.schema.events.base import Event
from amos_tui.schema.events.limits import Measure

StepStatus = Literal["pending", "in_progress", "waiting_external", "completed", "failed", "skipped"]
Verdict = Literal["verified", "waiting", "blocked", "uncertain"]
Awaited = Literal["verdict", "condition", "outcome", "approval", "limit"]
Ending = Literal["completed", "waiting", "stopped", "failed", "cancelled"]


class RoutineStarted(Event):
    """A routine has started.

    The event holds its whole definition, so that no later edit of a file changes a routine under way.
    """

    KIND = "routine_started"
    session: str  # a fork or an import has the log too, and must not run the same steps
    name: str
    path: str
    text: str
    callbacks: dict[str, str]  # each Python file's path, and its text
    params: dict[str, str]
    caps: dict[Measure, float]

    def headline(self) -> str:
        return " ".join([f"Routine {self.name}", *(f"{name}={text}" for name, text in self.params.items())])

    def searchable(self) -> str:
        return self.headline()


class RoutineResumed(Event):
    """A stopped routine has been resumed."""

    KIND = "routine_resumed"
    name: str
    caps: dict[Measure, float]

    def headline(self) -> str:
        return f"Routine {self.name} goes on"


class StepMoved(Event):
    """A step's whole state, after a change.

    A path is like `each[3].review`, or `deploy:verify` for a part of a step. `each[3]:skip` marks an item
    that was skipped.
    """

    KIND = "routine_step"
    path: str
    status: StepStatus = "pending"
    detail: str = ""
    call: str = ""  # the id of its tool call
    sub_run: str = ""
    failures: int = 0
    retries: int = 0  # that the user asked for
    output: int | None = None  # an evidence number, so that a purge leaves no copy here
    tolerated: bool = False  # it failed, and was allowed to
    general: bool = False  # it failed for a cause, such as an outage, that would fail any other item too
    items: int | None = None
    item: str = ""  # the start of the item that was skipped
    verdict: Verdict | None = None
    awaits: Awaited | None = None
    doubts: tuple[str, ...] = ()  # the ids of its actions whose outcome is unknown
    confirmed: bool = False  # by the user

    @property
    def settled(self) -> bool:
        return self.status in ("completed", "skipped")

    @property
    def state(self) -> str:
        """How a step that stopped its routine stands, in words that follow its name."""
        return "failed" if self.status == "failed" else f"is {self.verdict or 'waiting'}"

    def shown(self) -> bool:
        plain_task = not ("[" in self.path or ":" in self.path or self.call)  # a tool has its own line
        is_news = self.confirmed or self.verdict is not None or self.path.endswith("]:skip")
        return self.settled and (plain_task or is_news)

    def headline(self) -> str:
        name = self.path.partition(":")[0] or "The routine"
        state = "goes ahead" if self.path.endswith(":when") else self.verdict or self.status
        parts = [f"{name}: {state}", self.item, self.detail, self.output and f"e{self.output}"]
        return " · ".join(part for part in parts if part)


class RoutineStopped(Event):
    """A routine has finished, or stopped at a step."""

    KIND = "routine_stopped"
    ending: Ending
    step: str | None = None  # the one that it stopped at
    reason: str = ""

    def shown(self) -> bool:
        return False
