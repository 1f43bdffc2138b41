"""The tour without a terminal: it runs each step itself, and prints what happens."""

import textwrap

from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Result, Text
from amos_tui.headless.nobody import Nobody
from amos_tui.headless.report import Report
from amos_tui.headless.turn import one_turn
from amos_tui.schema.ports import Approval, Decision
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.tour.stage import use_script
from amos_tui.workbench.tour.story import NEXT, STEPS


class _Visitor(Nobody):
    """Answers approvals as the tour tells the user to: it allows the edit and the tidy-up, and nothing else."""

    async def approve(self, approval: Approval) -> Decision:
        allowed = approval.tool == "edit_file" or approval.summary == "sh tidy.sh"
        _say(f"Asked: it {'; '.join(approval.reasons)}. Answer: {'allow once' if allowed else 'deny'}.")
        return Decision(answer="once" if allowed else "deny")


async def play(bench: Workbench) -> Result:
    use_script(bench)
    bench.interaction = _Visitor()
    for number, step in enumerate(STEPS, 1):
        _say(
            f"{number} of {len(STEPS)}: {step.promise}\n{textwrap.fill(step.invitation, 100)}\n\n› {step.line}"
        )
        result = Report(as_json=False).result(await one_turn(bench, step.line, piped=False))
        if result.status != "done":
            return RunResult(status=result.status, reason=result.reason)
        _say(f"{result.text}\n\n{textwrap.fill(step.afterwards, 100)}\n")
    return Text(text=textwrap.fill(NEXT, 100))


def _say(text: str) -> None:
    print(text, flush=True)
