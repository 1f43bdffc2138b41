"""What the store takes on disk, with the offer to remove old content."""

from amos_tui.commands.registry import execute
from amos_tui.commands.results import Table
from amos_tui.schema.ports import Question
from amos_tui.ui.dialogs.base import show
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.host import SessionHost

LARGEST = 8


async def open_view(host: SessionHost) -> None:
    use = await execute(host.bench, "/context evidence disk")
    assert isinstance(use, Table)
    shares = [f"{size:>9}  {session}  {title}" for session, title, _, size in use.rows[:LARGEST]]
    question = Question(
        text="Remove the content of records older than how many days? A preview comes first.",
        detail="\n".join(["", use.note, "", *shares]),
    )
    if days := await show(host, QuestionDialog(question)):
        await host.main.actions.execute(f"/context evidence prune {days}")
