"""Plans and results of restores, in words for the user."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from amos_tui.schema.changes import FileChange
from amos_tui.schema.text import listed, one_line, plural
from amos_tui.tools.workspace import Workspace
from amos_tui.undo.unwinding import Unwound
from amos_tui.workbench.changes.restores import files_in

MOST_LISTED = 200


def plan_lists(plan: Unwound, workspace: Workspace) -> dict[str, Sequence[str]]:
    """What a plan would do, as lists by their headings."""

    def line(write: FileChange) -> str:
        merged = " (other edits in it stay)" * (write.path in plan.merged)
        fate = " (will be deleted)" if not write.after else " (will come back)" * (not write.before)
        return workspace.show(Path(write.path)) + fate + merged

    return {
        "Files to restore": list(map(line, files_in(plan.writes))),
        "Changed by someone else; those edits stay": _names(plan.kept, workspace),
        "Others' edits go too, on the same lines": _names(plan.overwritten, workspace),
        "Beyond undo's limits, so left as they are": _names(plan.lost, workspace),
    }


def in_sections(lists: Mapping[str, Sequence[str]]) -> str:
    def section(title: str, lines: Sequence[str]) -> str:
        more = [f"and {len(lines) - MOST_LISTED:,} more"] * (len(lines) > MOST_LISTED)
        return f"{title}:\n" + "\n".join(f"  {one_line(line, 500)}" for line in (*lines[:MOST_LISTED], *more))

    return "\n".join(section(title, lines) for title, lines in lists.items() if lines)


def report(plan: Unwound, meanwhile: Sequence[str], workspace: Workspace) -> str:
    """What came of a plan. `meanwhile` are the files that it found changed, and left alone."""
    restored = [
        name for name in _names((w.path for w in files_in(plan.writes)), workspace) if name not in meanwhile
    ]
    kept, lost = [*_names((*plan.merged, *plan.kept), workspace), *meanwhile], _names(plan.lost, workspace)
    return (
        f"Restored {plural(len(restored), 'file')}."
        + f" Edits that this session did not make stay in {listed(kept)}." * bool(kept)
        + f" Beyond undo's limits, and not restored: {listed(lost)}." * bool(lost)
    )


def _names(paths: Iterable[str], workspace: Workspace) -> list[str]:
    return [workspace.show(Path(path)) for path in paths]
