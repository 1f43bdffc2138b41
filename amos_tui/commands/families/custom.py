"""The user's own slash commands."""

from collections.abc import Iterator
from functools import partial

from amos_tui.commands.registry import Command, Invocation, all_commands, command_source
from amos_tui.commands.results import Result, Text
from amos_tui.project.commands import CustomCommand, fill
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.messages import Prompt
from amos_tui.tools.custom.child import Child
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.trust import Trust

COMMAND_SECONDS = 600


async def send_prompt(bench: Workbench, prompt: Prompt) -> Result:
    """Send a prompt, or queue it if a run is busy. It is never read as a command, whatever it starts with."""
    if not bench.runs.busy:
        return await bench.runs.send(prompt)
    bench.runs.enqueue(prompt, steers=False)
    return Text(text="Queued for when this run ends.")


def built_in_names() -> set[str]:
    return {
        name
        for path, found in all_commands().items()
        if len(path) == 1 and not found.replaceable
        for name in (*path, *found.aliases)
    }


def _custom_commands(bench: Workbench) -> Iterator[Command]:
    commands = bench.feature(CustomCommands).commands
    taken = built_in_names() if commands else set()
    # One in a subfolder goes by its own name too, as in Claude Code, unless another has that.
    commands = {name.rpartition(":")[2]: custom for name, custom in commands.items()} | commands
    for name, custom in commands.items():
        if name not in taken:
            yield Command(
                path=(name,), summary=custom.summary, usage=custom.usage, handler=partial(_run, custom)
            )


async def _run(listed: CustomCommand, call: Invocation) -> Result:
    bench, commands = call.bench, call.bench.feature(CustomCommands)
    if not isinstance(listed.body, str):
        bench.runs.require_idle(f"run /{listed.name}")
        await bench.feature(Trust).review()
    await commands.refresh()
    if not (custom := commands.commands.get(listed.name)):
        raise UsageError(f"/{listed.name} is gone, or its file is broken.")
    if isinstance(custom.body, str):
        return await send_prompt(bench, Prompt(text=fill(custom.body, call.text)))
    child = Child(custom.body, bench.workspace.root, bench.secrets.child_environment())
    request = {"job": "call", "function": "run", "given": call.text}
    reply = await bench.runs.operate(f"/{custom.name}", lambda: child.ask(request, COMMAND_SECONDS))
    if reply is None:
        return Text(text="Stopped.")
    if "error" in reply:
        raise AmosError(reply["error"])
    if "send" in reply:
        return await send_prompt(bench, Prompt(text=reply["send"]))
    return Text(text=bench.session.clean_text(f"{child.printed}\n{reply['text']}".strip() or "Done."))


command_source(_custom_commands)
