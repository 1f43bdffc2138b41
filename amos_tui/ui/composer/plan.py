"""Editing the model's plan, and accepting it as the task list."""

import re
from functools import reduce

from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Mode, Question
from amos_tui.schema.tasks import TaskState
from amos_tui.schema.text import plural
from amos_tui.tasks import edits
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.bench import Workbench

GO_AHEAD = "Carry out the plan as it now stands in the pinned notes. It replaces the one that you wrote."
_ACCEPT: dict[str, Mode] = {"Accept, and ask before changes": "ask", "Accept, and edit freely": "edit"}
_STEP = re.compile(r"^(?=(?:#+ )?(?:\*\*)?(?:Step )?\d+[.):])", re.MULTILINE)


def last_plan(bench: Workbench) -> str:
    """The model's latest answer, taken as its plan. Empty outside plan mode, and while the model works."""
    if bench.permissions.mode != "plan" or bench.runs.busy:
        return ""
    items = reversed(bench.session.state.window.items.values())
    return next((item.message.text for item in items if item.kind == "answer"), "")


def steps_of(plan: str) -> list[str]:
    """Split a plan into note texts: one for each numbered step, and one for what comes before them.

    A long step takes several.
    """
    steps = filter(None, map(str.strip, _STEP.split(plan)))
    pieces = (step[at : at + edits.MAX_TEXT] for step in steps for at in range(0, len(step), edits.MAX_TEXT))
    return [piece for piece in pieces if piece.strip()]


async def accept(host: SessionHost, plan: str) -> bool:
    """Ask, and if the user agrees, pin the steps and leave plan mode."""
    bench, steps = host.bench, steps_of(plan)
    question = Question(
        text=f"Pin your version as the task list, in {plural(len(steps), 'note')}, and start on it?",
        detail=plan,
        syntax="markdown",
        options=(*_ACCEPT, "Keep planning, with my version in the draft"),
        free_text=False,
    )
    mode = _ACCEPT.get(await bench.interaction.ask(question) or "")
    if not mode:
        return False

    def pin(state: TaskState) -> TaskState:
        return reduce(lambda state, step: edits.add(state, "objective", step), steps, state)

    try:
        await bench.session.edit_task(pin, f"accepted a plan of {plural(len(steps), 'note')}")
    except UsageError as error:
        host.main.actions.report(error)
        return False
    bench.set_mode(mode)
    return True
