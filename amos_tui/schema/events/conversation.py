"""Runs, and what was said in them."""

from typing import Literal

from msgspec import field

from amos_tui.schema.errors import RunStatus
from amos_tui.schema.events.base import Event
from amos_tui.schema.messages import Image, Message
from amos_tui.schema.models import Route
from amos_tui.schema.outcomes import LineRange
from amos_tui.schema.ports import Mode


class RunStarted(Event):
    """A run has begun, with its route and permission mode."""

    KIND = "run_started"
    route: Route | None  # None when an external harness chooses the model
    mode: Mode
    runner: str = "amos"
    situation: dict[str, str] = field(
        default_factory=dict
    )  # by topic; the first run's is in the instructions
    unattended: bool = False  # true for a headless run of our loop

    def shown(self) -> bool:
        return False


class Rerouted(Event):
    """The run has moved to the next model on the user's fallback list."""

    KIND = "rerouted"
    route: Route


class RunEnded(Event):
    """A run has ended, with its status and cost."""

    KIND = "run_ended"
    status: RunStatus
    reason: str = ""
    model: str = ""
    route_reason: str = ""
    cost: float = 0.0  # of the calls whose cost is known
    unpriced: int = 0  # calls whose cost is unknown
    saved: float = 0.0  # as in CallEnded
    seconds: float | None = None


class UserSaid(Event):
    """A message from the user."""

    KIND = "user_said"
    text: str
    steering: bool = False

    def searchable(self) -> str:
        return self.text


class ContextAdded(Event):
    """Text for the model that is neither the user's words nor a tool's result."""

    KIND = "context_added"
    kind: Literal["attachment", "briefing", "feedback"]
    label: str
    text: str
    image: Image | None = None
    evidence: int | None = None
    seen: dict[str, str] = field(default_factory=dict)  # as for a tool's result
    seen_in_part: dict[str, LineRange] = field(default_factory=dict)
    reports_job: int | None = None  # that job's end has a row of its own

    def shown(self) -> bool:
        return self.kind != "briefing" and self.reports_job is None


class ModelReplied(Event):
    """A reply from the model, whole or partial."""

    KIND = "model_replied"
    message: Message
    reasoning: str = ""
    reasoning_tokens: int = 0  # of the opaque reasoning that will be sent again
    partial: bool = False

    def shown(self) -> bool:
        return bool(self.message.text.strip() or self.reasoning)

    def searchable(self) -> str:
        return self.message.text


class Noticed(Event):
    """Something that the user should know, and the model is not told."""

    KIND = "noticed"
    text: str
    level: Literal["info", "warning", "error"] = "info"


class TaskEdited(Event):
    """The task state has a new revision."""

    KIND = "task_edited"
    revision: int
    summary: str
