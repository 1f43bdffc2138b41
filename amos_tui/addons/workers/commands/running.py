"""/agent: opening, checking, binding and running workers, and their receipts."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from amos_tui.addons.workers import saved
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.views.intents import OpenWorker
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.text import one_line
from amos_tui.schema.values import plain
from amos_tui.workbench.bench import Workbench

if TYPE_CHECKING:
    from amos_tui.addons.workers.format.file import Worker
    from amos_tui.addons.workers.plan import Plan


def worker_files(bench: Workbench) -> Iterable[str]:
    from amos_tui.addons.workers.library import known_files

    return [quote(_short(bench, path)) for path in known_files(bench.workspace.root, bench.folders.config)]


def _short(bench: Workbench, path: Path) -> str:
    return (
        bench.workspace.show(path)
        if bench.workspace.holds(path) and path.parent.name != "workers"
        else path.stem
    )


async def named_worker(call: Invocation, given: str | None) -> "Worker":
    """Load the named worker. Without a name, load this session's worker from its current file."""
    feature = call.bench.feature(Workers)
    if not (given := given or (feature.worker_state.started.path if feature.worker_state else None)):
        raise call.misuse("Name the worker's file.")
    return await feature.find(given)


async def checked(bench: Workbench, plan: "Plan") -> Text:
    """The report of a worker's check: what it is, what it asks for, and its gaps."""
    from amos_tui.addons.workers import description, summary

    sections = await asyncio.to_thread(description.what_it_is, plan)
    sections |= description.what_it_asks(plan, bench.permissions.mode)
    data = {
        "id": plan.worker.definition.id,
        "ready": plan.ready,
        "model": plan.route and plan.route.target.model,
        "gaps": list(map(plain, plan.gaps)),
        "sections": sections,
    }
    return Text(text=summary.as_text(sections), data=data)


@command("agent", "Choose a portable worker to run", aliases="worker workers agents", group="Tools")
@command("agent list", "The same as /agent")
async def choose(call: Invocation) -> Result:
    from amos_tui.addons.workers.format.file import InvalidWorkerError, load
    from amos_tui.addons.workers.library import known_files

    def option(path: Path) -> Option:
        line, shown = f"/agent run {quote(str(path))}", call.bench.workspace.show(path)
        try:
            worker = load(path)
        except InvalidWorkerError as error:
            return Option(label=path.name, command=line, detail=f"✗ {one_line(str(error), 200)}")
        where = shown if call.bench.workspace.holds(path) else path.stem
        return Option(
            label=worker.title,
            command=line,
            detail=f"{where} · {one_line(worker.definition.description, 200)}",
        )

    files = known_files(call.bench.workspace.root, call.bench.folders.config)
    options = await asyncio.to_thread(lambda: list(map(option, files)))
    return Choice(
        title="Workers", options=options, note="Opening one runs nothing. For any other file: /agent run FILE"
    )


@command(
    "agent run",
    "Review a worker, fill in its form and run it",
    "FILE [MESSAGE]",
    aliases="open",
    complete=worker_files,
)
async def run(call: Invocation) -> Result:
    try:
        (given,), message = call.words_then_text(1)
    except UsageError:
        (given,), message = call.words(1), ""
    worker = await named_worker(call, given)
    if call.bench.launch.interactive:
        call.bench.runs.require_idle("open a worker")
        return OpenWorker(plan=await call.bench.feature(Workers).plan(worker, WorkerInputs(input=message)))
    return await call.bench.feature(Workers).run(worker, WorkerInputs(input=message))


@command("agent check", "Show what a worker is and asks for, and every gap", "[FILE]", complete=worker_files)
async def check(call: Invocation) -> Result:
    plan = await call.bench.feature(Workers).plan(
        await named_worker(call, "".join(call.words(0, 1))), WorkerInputs()
    )
    return OpenWorker(plan=plan, always_show=True, headless=await checked(call.bench, plan))


@command(
    "agent bind", "Bind one of a worker's sources to a file or folder", "FILE ID PATH", complete=worker_files
)
async def bind(call: Invocation) -> Result:
    from amos_tui.addons.workers import bindings

    given, name, path = call.words(3)
    bound = await bindings.bind(
        call.bench.feature(Workers).host(), await named_worker(call, given), name, path
    )
    revision = bound.state.revision
    text = " ".join([f"{name} is bound to {path}, at revision {revision[:12]}.", *bound.state.warnings])
    return Text(text=text, data={"source": name, "revision": revision})


@command("agent unbind", "Remove a binding, and the text indexed from it", "FILE ID", complete=worker_files)
async def unbind(call: Invocation) -> Result:
    from amos_tui.addons.workers import bindings

    given, name = call.words(2)
    done = await bindings.unbind(call.bench.feature(Workers).host(), await named_worker(call, given), name)
    return Text(text=f"{name} is no longer bound." if done else f"{name} was not bound.")


@command("agent sources", "List a worker's sources and their bindings", "[FILE]", complete=worker_files)
async def sources(call: Invocation) -> Result:
    worker = await named_worker(call, "".join(call.words(0, 1)))
    plan = await call.bench.feature(Workers).plan(worker, WorkerInputs())
    kept = await saved.entries(call.bench.store, worker.key, "binding")
    rows = []
    for source in worker.definition.sources:
        binding, gaps = (
            kept.get(source.id, {}),
            [g.code for g in plan.gaps if g.subject == f"source:{source.id}"],
        )
        status = ", ".join(gaps) or ("ready" if binding else "not bound")
        rows.append(
            (source.id, source.kind, status, binding.get("path", ""), binding.get("revision", "")[:12])
        )
    columns = ("id", "kind", "status", "path", "revision")
    return Table(title=worker.title, columns=columns, rows=rows, note="" if rows else "It has no sources.")


@command(
    "agent map", "Put an MCP or custom tool of yours behind a name", "FILE NAME [TOOL]", complete=worker_files
)
async def map_tool(call: Invocation) -> Result:
    given, name, *own = call.words(2, 3)
    worker, store = await named_worker(call, given), call.bench.store
    if not own:
        await saved.remove_entry(store, worker.key, "mapping", name)
        return Text(text=f"{name} is not mapped.")
    plan = await call.bench.feature(Workers).plan(worker, WorkerInputs(tools={name: own[0]}))
    if gap := next((g for g in plan.gaps if g.code == "unknown_name" or g.subject == f"tool:{name}"), None):
        raise UsageError(gap.message)
    await saved.put_entry(store, worker.key, "mapping", name, own[0])
    return Text(text=f"A call of {name} now goes to {own[0]}, which asks for approval as usual.")


@command(
    "agent trust",
    "Read a worker's capsules, and let them run in the sandbox",
    "FILE [--yes]",
    complete=worker_files,
)
async def trust_capsules(call: Invocation) -> Result:
    from amos_tui.addons.workers import trust

    worker = await named_worker(call, call.split_yes()[0].words(1)[0])
    lines = await trust.review_capsules(call.bench.store, worker, call.confirm)
    return Text(text="\n".join(lines) or "It has no capsules.")


@command("agent untrust", "Put a worker's capsules back in quarantine", "FILE", complete=worker_files)
async def untrust(call: Invocation) -> Result:
    from amos_tui.addons.workers import trust

    digests = trust.digests(await named_worker(call, call.words(1)[0]))
    for digest in digests.values():
        await saved.remove_entry(call.bench.store, "", "capsule", digest)
    return Text(text=f"In quarantine: {', '.join(digests)}." if digests else "It has no capsules.")
