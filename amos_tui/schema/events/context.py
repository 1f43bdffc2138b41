"""Events about the context window, other than its edits."""

from amos_tui.schema.events.base import Event


class CompactionReport(Event):
    """What a compaction did, or why it did nothing."""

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
    """Holds back folding after an undo: the next turn folds only what would not fit."""

    KIND = "folding_held"
    turn: int

    def shown(self) -> bool:
        return False


class PartsSwitched(Event):
    """Instruction or tool sources were switched on or off for the session."""

    KIND = "parts_switched"
    off: dict[str, int]  # each instruction or tool source that the session leaves out, and what it took
    summary: str

    def headline(self) -> str:
        return self.summary
