"""Drawing task state as lines."""

from collections.abc import Mapping, Sequence

from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.tasks import Note, TaskState, UnknownAction
from amos_tui.schema.text import one_line
from amos_tui.ui.draw.lines import Line, clip

TaskRow = UnknownAction | Note | Line  # a plain line is the checklist's, or another feature's
SHORT_LIST = 6
ROOMY = 44  # cells, from which each note has its kind in a column
_CATEGORIES = {
    "objective": ("◆", "primary"),
    "constraint": ("■", "accent"),
    "decision": ("●", "secondary"),
    "question": ("◇", "secondary"),
    "artifact": ("▸", "secondary"),
}


_BOXES = {
    "pending": ("○ ", "muted", ""),
    "in_progress": ("▸ ", "primary bold", "bold"),
    "completed": ("✓ ", "success", "muted"),
    "cancelled": ("– ", "muted", "muted strike"),
}


def checklist_lines(checklist: ChecklistSet, *, whole: bool) -> list[Line]:
    """Draw the checklist.

    Unless `whole`, a long list shows only the last of the completed steps at its start.
    """
    done = next(
        (n for n, item in enumerate(checklist.items) if item.status != "completed"), len(checklist.items)
    )
    lines: list[Line] = [(("Checklist", "secondary bold"), (f"  {checklist.progress}", "muted"))]
    for item in checklist.items[0 if whole or len(checklist.items) <= SHORT_LIST else max(done - 1, 0) :]:
        box, box_role, role = _BOXES[item.status]
        lines.append(((box, box_role), (one_line(item.text, 300), role)))
    return lines if checklist.items else []


def task_rows(
    state: TaskState, checklist: ChecklistSet, guests: Mapping[str, Sequence[Line]], *, settled: bool
) -> list[TaskRow]:
    """List the task's rows, with those that need the user first.

    `settled` adds what is on record but no longer in force.
    """
    rows: list[TaskRow] = [*state.unresolved, *state.proposals, *state.pinned]
    rows += checklist_lines(checklist, whole=settled)
    for title, lines in guests.items():
        rows += [((one_line(title), "secondary bold"),), *lines]
    if settled:
        rows += [action for action in state.actions if action.verdict]
        rows += [note for note in state.notes if note.status != "active"]
    return rows


def task_line(row: TaskRow, width: int) -> Line:
    if isinstance(row, UnknownAction):
        mark, kind, role = ("·", row.verdict, "muted") if row.verdict else ("?", "unknown", "warning bold")
        text, text_role = f"{row.tool} {row.summary}", "muted" if row.verdict else ""
    elif not isinstance(row, Note):
        return clip(row, width)
    elif row.status != "active":
        mark, kind, role, text, text_role = "·", row.status, "muted", row.text, "muted strike"
    elif row.authority == "proposal":
        mark, kind, role, text, text_role = "+", "proposed", "warning", row.text, "italic"
    else:
        (mark, role), kind, text, text_role = _CATEGORIES[row.category], row.category, row.text, ""
    label = f"{kind:<11}" if width >= ROOMY else f"{kind}: " * (kind not in _CATEGORIES)
    return clip([(f"{mark} {label}", role), (one_line(text, 300), text_role)], width)
