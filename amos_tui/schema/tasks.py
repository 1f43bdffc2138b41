"""Task state: the notes and unresolved actions that every request carries."""

from typing import Literal

from amos_tui.schema.values import Value

Category = Literal["objective", "constraint", "decision", "question", "artifact"]
Verdict = Literal["completed", "failed", "skipped", "cancelled"]


class Note(Value):
    """A statement in the task state, pinned by the host or only proposed."""

    id: str
    category: Category
    text: str
    authority: Literal["host", "proposal"] = "host"
    status: Literal["active", "resolved", "superseded"] = "active"
    supersedes: str | None = None


class UnknownAction(Value):
    """A write or unknown effect that may or may not have happened."""

    id: str  # of its evidence record
    tool: str
    summary: str
    label: str
    fingerprint: str
    verdict: Verdict | Literal["repeated"] | None = None  # repeated: the user had it run again
    proof: str = ""


class TaskState(Value):
    """One revision of a task's notes and unknown actions."""

    revision: int = 0
    notes: tuple[Note, ...] = ()
    actions: tuple[UnknownAction, ...] = ()

    @property
    def pinned(self) -> list[Note]:
        return [note for note in self.notes if note.status == "active" and note.authority == "host"]

    @property
    def proposals(self) -> list[Note]:
        return [note for note in self.notes if note.status == "active" and note.authority == "proposal"]

    @property
    def unresolved(self) -> list[UnknownAction]:
        return [action for action in self.actions if action.verdict is None]
