"""The task_propose tool: the model proposes a note, which only the user can accept."""

from functools import partial

from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.tasks import Category
from amos_tui.schema.text import one_line
from amos_tui.store.database import Db
from amos_tui.tasks import edits
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool


class Proposal(Arguments):
    category: Category
    text: str


@tool(
    "task_propose",
    "Propose a note for the user to pin to the task.",
    Proposal,
    deferred="propose a pinned note",
)
async def task_propose(arguments: Proposal, context: ToolContext) -> Action:
    session, summary = context.session.root, f"{arguments.category}: {one_line(arguments.text)}"

    def store(db: Db, seq: int) -> None:
        edit = partial(edits.propose, category=arguments.category, text=arguments.text)
        session.store_task_edit(db, edit, f"the model proposed {summary}")

    async def run() -> ToolResult:
        notice = "The model proposes a note, which is not in force. Accept or reject it in /task."
        await session.append(Noticed(text=notice), also=store)
        await session.refresh_task()
        return ToolResult(content="Proposed. It is not in force unless the user accepts it.")

    return Action(summary=summary, effect="read", run=run, alone=True)
