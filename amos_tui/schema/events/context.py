"""What is known about the window, beside its edits."""

from amos_tui.schema.events.base import Event


class CompactionReport(Event):
    KIND = "compaction_report"
    strategy: str
    trigger: str
    before: int
    after: int
    skipped: str = ""  # why nothing changed
    helper_requested: bool = False
    fallback: str = ""  # why masking stood in for a summary
    sources: tuple[str, ...] = ()  # the evidence that holds what left

    def shown(self) -> bool:
        return bool(self.fallback)

    def headline(self) -> str:
        return f"The summary failed, so old results were masked instead. {self.fallback}"


class FoldingHeld(Event):
    """After an undo, the next turn folds only what would not fit."""

    KIND = "folding_held"
    turn: int

    def shown(self) -> bool:
        return False


class PartsSwitched(Event):
    KIND = "parts_switched"
    off: dict[str, int]  # each instruction or tool source that the session leaves out, and what it took
    summary: str

    def headline(self) -> str:
        return self.summary
