"""The checklist that the model keeps of its own work."""

from typing import Literal

from amos_tui.schema.events.base import Event
from amos_tui.schema.values import Value

StepStatus = Literal["pending", "in_progress", "completed", "cancelled"]
_BOXES: dict[StepStatus, str] = {"pending": " ", "in_progress": ">", "completed": "x", "cancelled": "-"}


class ChecklistItem(Value):
    """One step of the checklist."""

    text: str
    status: StepStatus = "pending"


class ChecklistSet(Event):
    """The checklist was replaced with these items."""

    KIND = "checklist_set"
    items: tuple[ChecklistItem, ...] = ()
    call_id: str = ""  # of the call that set it, which shows the model the list until it is folded

    def shown(self) -> bool:
        return False

    @property
    def progress(self) -> str:
        counted = [item.status for item in self.items if item.status != "cancelled"]
        return f"{counted.count('completed')} of {len(counted)} done"

    @property
    def text(self) -> str:
        return "\n".join(f"[{_BOXES[item.status]}] {item.text}" for item in self.items)
