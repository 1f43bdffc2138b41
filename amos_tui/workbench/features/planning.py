"""The end of plan mode: go ahead, edit the plan, or keep planning."""

import re

from amos_tui.agent.spec import RunResult
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import Prompt
from amos_tui.schema.ports import Question
from amos_tui.workbench.feature import Feature

GO_AHEAD = "Go ahead with the plan."
AS_EDITED = "Go ahead with the plan as I have edited it:"
EDIT, KEEP = "Edit the plan first", "Keep planning"
_LIST_OR_HEADING = re.compile(r"(?im)^\W{0,6}(\d+[.)]|step \d)|^\s*[-*•] |^\W{0,6}plan\b")


class Planning(Feature):
    """Asks the user what to do with the answer of a run in plan mode."""

    async def after_turn(self, result: RunResult) -> None:
        """Offer to carry out the plan, if the answer is one.

        An answer in plain prose is a reply to a question, and leaves nothing to choose.
        """
        bench = self.bench
        planned = bench.permissions.mode == "plan" and result.status == "done"
        if (
            not (planned and bench.launch.interactive and _LIST_OR_HEADING.search(result.text))
            or bench.runs.messages
        ):
            return
        bench.channel.publish(Activity(label="waiting for your answer"))
        go = f"Go ahead, in {self.bench.working_mode} mode"
        choice = Question(
            text="Carry out this plan?",
            detail=result.text,
            syntax="markdown",
            options=(go, EDIT, KEEP),
            free_text=False,
        )
        editing = Question(text="Edit the plan. Saving it goes ahead.", default=result.text, multiline=True)
        while (answer := await bench.interaction.ask(choice)) == EDIT:
            if edited := (await bench.interaction.ask(editing) or "").strip():
                self._go(GO_AHEAD if edited == result.text.strip() else f"{AS_EDITED}\n\n{edited}")
                break
        if answer == go:
            self._go(GO_AHEAD)

    def _go(self, text: str) -> None:
        self.bench.set_mode(self.bench.working_mode)
        self.bench.runs.enqueue(Prompt(text=text), steers=False)
