"""/doctor."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table
from amos_tui.workbench import setup


@command("doctor", "Show what of your set-up is loaded, unused or broken")
async def doctor(call: Invocation) -> Result:
    bench, broken = call.bench, list(call.bench.settings.warnings)
    for extension in (bench.feature(kind) for kind in setup.EXTENSIONS):
        await extension.refresh()
        broken += extension.problems
    if not await bench.confiner.works(bench.workspace):
        broken.append(f"There is no sandbox, so commands ask. {bench.confiner.problem}")
    found = {"loaded": setup.loaded(bench), "not used": await setup.unused(bench), "problem": broken}
    return Table(
        title="Set-up",
        columns=("state", "what"),
        rows=[(state, bench.session.clean_text(text)) for state, texts in found.items() for text in texts],
        note="/mcp shows the servers. In a shell, `amos doctor` also checks the keys, the store and the terminal.",
    )
