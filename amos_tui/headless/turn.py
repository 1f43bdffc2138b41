"""`amos run`: one prompt, slash command or `!command`."""

import asyncio

from amos_tui.agent.intake import take_in
from amos_tui.agent.spec import RunResult
from amos_tui.commands.registry import execute
from amos_tui.commands.results import Result
from amos_tui.commands.submission import kind_of_argument
from amos_tui.headless.stdin import piped_text
from amos_tui.schema.drafts import typed
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.workbench.attachments import prompt_from
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.user_shell import SHOWN_TOKENS, UserShell


async def one_turn(bench: Workbench, text: str, *, piped: bool = True) -> Result:
    draft = typed(text)
    if (kind := kind_of_argument(text)) != "prompt":
        return await (execute if kind == "command" else _shell)(bench, text)
    if not text.strip():
        raise UsageError("The prompt is empty. Usage: amos run PROMPT")
    target = None if bench.external_agent else bench.connectors.active()
    prompt = await prompt_from(bench, draft)
    reading = piped_text(bench.channel) if piped else asyncio.sleep(0, "")
    given, _ = await asyncio.gather(reading, bench.providers.provider(target) if target else asyncio.sleep(0))
    stdin = (Attachment(name="stdin", text=given),) if given.strip() else ()
    return await bench.runs.send(Prompt(text=text, attachments=prompt.attachments + stdin))


async def _shell(bench: Workbench, line: str) -> RunResult:
    """Run a `!command`.

    No prompt follows in this launch, so the output goes into the window now, for `-c` to find.
    """
    receipt = await bench.feature(UserShell).run(line)
    assert receipt  # only a person can stop it and carry on
    for waiting in bench.runs.take_queued(bench.runs.queue):
        said, captures = take_in(bench.session, waiting, 2 * SHOWN_TOKENS, steering=False)
        await bench.session.append(*said, captures=captures)
    outcome, output = receipt.event.outcome, receipt.captured.body.decode(errors="replace").removesuffix("\n")
    if outcome.ok:
        return RunResult(status="done", text=output)
    return RunResult(status="failed", text=output, reason=f"The command {outcome.label}.")
