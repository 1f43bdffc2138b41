"""Telling the model what changed behind its back: a job has ended, or a file is no longer as it saw it."""

from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from amos_tui.agent.intake import feedback
from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.state.files import CHANGED, NO_LINES
from amos_tui.state.session import SessionState
from amos_tui.tools.disk import has_changed
from amos_tui.tools.workspace import Workspace

WATCHED_FILES = 30  # the latest that it has seen; the write guard covers all of them
LARGEST_WATCHED = 1_000_000


def news(state: SessionState, workspace: Workspace) -> list[ContextAdded]:
    """The notices that the model is due, about ended jobs and changed files."""
    told = []
    for number, end in state.unreported_jobs.items():
        command = end.summary.partition(": ")[2]
        notice = feedback(f"Job {number} (`{command}`) has ended: {end.outcome.label}.\n{end.text}")
        told.append(
            replace(notice, label=f"job {number} has ended", evidence=end.evidence, reports_job=number)
        )
    latest = islice(reversed(state.seen_files.items()), WATCHED_FILES)
    if changed := [
        path
        for path, view in latest
        if view.digest != CHANGED and has_changed(path, view.digest, LARGEST_WATCHED)
    ]:
        names = ", ".join(
            workspace.show(Path(path)) + " (removed)" * (not Path(path).exists()) for path in changed
        )
        notice = feedback(f"Changed since you last saw the text: {names}")
        told.append(
            replace(
                notice, seen=dict.fromkeys(changed, CHANGED), seen_in_part=dict.fromkeys(changed, NO_LINES)
            )
        )
    return told
