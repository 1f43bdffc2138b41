"""/agent: what AMOS keeps of workers' runs."""

from amos_tui.addons.workers import saved
from amos_tui.addons.workers.commands.running import named_worker, worker_files
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.views.intents import OpenReceipts
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.values import Json


@command("agent receipts", "List the receipts of all workers, or of one", "[FILE]", complete=worker_files)
async def receipts(call: Invocation) -> Result:
    await Workers.load_code()
    from amos_tui.addons.workers.receipt_text import status_of

    key = (await named_worker(call, call.words(1)[0])).key if call.text else None
    found = await _receipts(call, key)
    rows = [(r["runId"][:8], r["startedAt"][:19], r["metadata"]["agentName"], status_of(r)) for r in found]
    note = "" if rows else "No worker has run yet."
    table = Table(
        title="Receipts", columns=("run", "started", "worker", "status"), rows=rows, note=note, data=found
    )
    return OpenReceipts(receipts=found, headless=table)


async def _receipts(call: Invocation, worker: str | None = None, run: str = "") -> list[Json]:
    from amos_tui.addons.workers.drafts import finish_abandoned

    bench = call.bench
    await finish_abandoned(bench.store, None if bench.runs.busy else bench.session)
    return await saved.receipts(bench.store, worker, run)


async def _receipt(call: Invocation, run_id: str) -> Json:
    worker_state = call.bench.feature(Workers).worker_state
    found = await _receipts(call, None, run_id or (worker_state.started.run_id if worker_state else ""))
    if not found or (run_id and len(found) > 1):
        problem = "Several runs start" if found else "No run starts"
        raise UsageError(
            f"{problem} with {run_id}. See /agent receipts." if run_id else "There is no receipt yet."
        )
    return found[0]


@command("agent receipt", "Show the latest receipt, or a given run's", "[RUN]")
async def receipt(call: Invocation) -> Result:
    await Workers.load_code()
    from amos_tui.addons.workers import receipt_text, summary

    found = await _receipt(call, "".join(call.words(0, 1)))
    others = [other for other in await _receipts(call) if other["runId"] != found["runId"]]
    text = Text(text=summary.as_text(receipt_text.receipt_sections(found)), data=found)
    return OpenReceipts(receipts=[found, *others], headless=text)


@command("agent receipt delete", "Delete a receipt from the list", "RUN [--yes]")
async def delete_receipt(call: Invocation) -> Result:
    run_id = (await _receipt(call, call.split_yes()[0].words(1)[0]))["runId"]
    if not await call.confirm(
        f"Delete the receipt {run_id}?", "Its session keeps a copy until you delete that."
    ):
        return Text(text="It is kept.")
    await saved.delete_receipt(call.bench.store, run_id)
    return Text(text=f"Deleted the receipt {run_id}.")


@command("agent memory", "Show what a worker remembers", "[FILE]", complete=worker_files)
async def memory(call: Invocation) -> Result:
    from amos_tui.addons.workers.tools.knowledge import facts, pages

    worker, store = await named_worker(call, "".join(call.words(0, 1))), call.bench.store
    rows = [("fact", key, fact["value"]) for key, fact in (await facts(store, worker)).items()]
    rows += [("page", page["title"], page["content"]) for page in (await pages(store, worker)).values()]
    return Table(
        title=worker.title,
        columns=("kind", "name", "content"),
        rows=rows,
        note="" if rows else "Nothing yet.",
    )


@command(
    "agent forget",
    "Erase a worker's memory, bindings, answers and consent",
    "FILE [--yes]",
    complete=worker_files,
)
async def forget(call: Invocation) -> Result:
    call.bench.runs.require_idle("forget a worker")
    worker = await named_worker(call, call.split_yes()[0].words(1)[0])
    kept = "Its file, versions, receipts and sessions stay, but a paused run cannot go on."
    if not await call.confirm(
        f"Erase what AMOS keeps for {worker.title}, and the index of all sources?", kept
    ):
        return Text(text="Nothing changed.")
    await saved.forget(call.bench.store, worker.key)
    return Text(text=f"Erased. {kept}")
