"""/export and /import."""

from amos_tui.agent.envelope import STOPPED
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Text
from amos_tui.config.files import new_file
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import Activity
from amos_tui.schema.text import plural
from amos_tui.session.opening import new_info


@command(
    "export",
    "Save this session: FILE.md to read, or FILE.amos to import",
    "[FILE]",
    group="Context & Session",
)
@command("session export", "The same as /export", "[FILE]")
async def export(call: Invocation) -> Result:
    from amos_tui.session import copies
    from amos_tui.workbench.markdown_export import as_markdown

    bench, session = call.bench, call.bench.session
    if not session.state.seq:
        raise UsageError("There is nothing to export yet. Headless, choose a session with -c or --session.")
    path = bench.workspace.resolve(next(iter(call.words(0, 1)), f"amos-{session.id}-{session.state.turn}.md"))
    if path.suffix.lower() not in (".md", ".amos"):
        raise call.misuse("The name must end in .md or .amos.")

    async def write() -> Text:
        with new_file(path) as file:
            if path.suffix.lower() == ".md":
                file.write((await as_markdown(session)).encode())
            else:
                await copies.export_to(session, file)
        return Text(text=f"Exported to {path}", data={"path": str(path)})

    return await bench.runs.run_store_operation(Activity(label="exporting"), write) or STOPPED


@command("import", "Open a session that was exported as FILE.amos", "FILE", group="Context & Session")
@command("session import", "The same as /import", "FILE")
async def import_session(call: Invocation) -> Result:
    from amos_tui.session import copies

    bench = call.bench
    bench.runs.require_idle("import")
    path, place = bench.workspace.resolve(call.words(1)[0]), new_info(str(bench.workspace.root))
    info = await bench.switch_to_new("importing", lambda: copies.import_from(path, place, bench.session))
    if not info:
        return STOPPED
    pins = len(bench.session.task.pinned)
    advice = (
        f" It brought {plural(pins, 'pinned note')}: read them with /context task before you go on."
        if pins
        else ""
    )
    return Text(text=f"Imported as {info.id}: {info.title}.{advice}", data={"id": info.id})
