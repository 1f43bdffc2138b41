"""Task state in words."""

from amos_tui.schema.tasks import Note, TaskState, UnknownAction


def task_view(state: TaskState) -> str:
    """The task state as the model reads it. Empty when there is no pinned note or unresolved action."""
    lines = []
    if state.pinned:
        lines.append("Notes pinned by the user. Follow them:")
        lines += [f"- {note.category}: {note.text}" for note in state.pinned]
    if state.unresolved:
        lines.append("These actions may or may not have taken effect. Check before repeating one:")
        lines += [f"- {a.id} {a.tool} {a.summary}: {a.label}" for a in state.unresolved]
    return "\n".join(lines)


def verdict_line(entry: Note | UnknownAction) -> str:
    """The status of a note or an action, as the user reads it."""
    if isinstance(entry, UnknownAction):
        return f"confirmed {entry.verdict}: {entry.proof}" if entry.verdict else entry.label
    if entry.status != "active":
        return entry.status
    return "proposed" if entry.authority == "proposal" else "pinned"
