"""How an open session stands, in words."""

from amos_tui.schema.text import one_line, plural
from amos_tui.ui.draw.lines import Span
from amos_tui.ui.host import SessionHost

WAITING: Span = ("◆ waiting for you", "warning bold")
WORKING: Span = ("● working", "success")


def name_of(host: SessionHost) -> str:
    if not host.ready.is_set():
        return one_line(host.launch.worktree or "new session")
    tree, title = host.bench.workspace.worktree, host.bench.session.info.title
    return one_line(": ".join(filter(None, [tree.name if tree else "", title])) or "new session")


def still_running(host: SessionHost) -> str:
    """What closing the session would stop, or nothing."""
    from amos_tui.workbench.features.jobs import Shell

    if not host.ready.is_set():
        return ""
    jobs = len(host.bench.feature(Shell).jobs.running)
    activity = (
        "a run that waits for you" if host.waiting and host.bench.runs.busy else host.bench.runs.activity
    )
    return " and ".join(filter(None, [activity, plural(jobs, "job") * bool(jobs)]))
