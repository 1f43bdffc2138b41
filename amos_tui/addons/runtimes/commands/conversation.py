"""/runtime: the conversation that a harness holds."""

import json
from typing import TYPE_CHECKING, cast

from amos_tui.addons.runtimes import history
from amos_tui.addons.runtimes.feature import LinkRecord, Runtimes
from amos_tui.agent.envelope import STOPPED
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.text import plural

if TYPE_CHECKING:
    from amos_tui.addons.runtimes.external import External
    from amos_tui.harness.driver import Capability


async def external_runtime(call: Invocation, capability: "Capability | None" = None) -> "External":
    """The external runtime in use. Raises UsageError if there is none, or if it lacks `capability`."""
    runtimes = call.bench.feature(Runtimes)
    runtime = await runtimes.runtime()
    if capability:
        runtime.require(capability)
    if not runtimes.harness:
        raise UsageError(f"{call.command.name} is for an external runtime. With amos, see /session.")
    return cast("External", runtime)


async def _record(call: Invocation) -> LinkRecord:
    external = await external_runtime(call)
    if record := external.conversation.record:
        return record
    raise UsageError(f"This session has no conversation with {external.name} yet. A prompt starts one.")


@command("runtime status", "Show what the runtime is doing")
async def status(call: Invocation) -> Result:
    bench, runtimes = call.bench, call.bench.feature(Runtimes)
    conversation = (await external_runtime(call)).conversation if runtimes.harness else None
    state, problem = "running" if bench.session.state.running else "ready", ""
    if conversation and "id" in conversation.link.handle and "detach" in conversation.definition.capabilities:
        try:
            state = await (await conversation.driver()).state()
        except AmosError as error:
            state, problem = "unknown", str(error)
    record, unfinished = conversation and conversation.record, bool(conversation and conversation.unfinished)
    runs = await history.runs_of(bench.session) if bench.session.state.running or unfinished else []
    active = next((run.id for run in reversed(runs) if run.runner == runtimes.name), None)
    unresolved = [action.id for action in bench.session.task.unresolved]
    rows = [
        ("activity", f"{state}. {problem}" if problem else state),
        (
            "run",
            f"{active}{'' if bench.runs.busy else ', detached: /runtime resume follows it'}"
            if active
            else "none",
        ),
        ("outcome unknown", ", ".join(unresolved) or "none"),
    ]
    if conversation:
        rows += [
            ("conversation", record.id if record else "none yet"),
            ("model", runtimes.model or "not reported"),
            ("context", runtimes.context_label.removeprefix("context ")),
        ]
    data = {
        "runtime": runtimes.name,
        "activity": state,
        "run": active,
        "unresolved": unresolved,
        "reference": record.reference if record else None,
    }
    return Table(title="Status", columns=("Runtime", runtimes.name), rows=rows, data=data)


@command("runtime stop", "Drop queued input, and ask the runtime to stop its turn")
async def stop(call: Invocation) -> Result:
    runs = call.bench.runs
    dropped = len(runs.take_queued(runs.messages))
    said = f" Dropped {plural(dropped, 'queued message')}." if dropped else ""
    if runs.busy:
        await runs.stop()
        return Text(text=f"Asked it to stop.{said}")
    if (
        call.bench.feature(Runtimes).harness
        and (external := await external_runtime(call)).conversation.unfinished
    ):
        ended = await runs.operate("a run", lambda: external.resume(stop=True)) or STOPPED
        return (
            Text(text=f"The turn has ended: {ended.status}.{said}")
            if not external.conversation.unfinished
            else ended
        )
    return Text(text=f"Nothing is running.{said}")


@command("runtime detach", "Let a hosted turn go on without AMOS")
async def detach(call: Invocation) -> Result:
    external, record = await external_runtime(call, "detach"), await _record(call)
    await external.detach()
    return Text(text=f"Detached from {record.id}. Nothing was stopped or deleted.", data=record.reference)


@command(
    "runtime resume",
    "Reattach to a conversation, and follow its unfinished turn; it sends no input",
    "[REFERENCE]",
)
async def resume(call: Invocation) -> Result:
    bench, runtimes = call.bench, call.bench.feature(Runtimes)
    if call.text:
        await runtimes.attach(await runtimes.find(call.text))
    external, record = await external_runtime(call, "restore"), await _record(call)
    if external.conversation.unfinished:
        return await bench.runs.operate("a run", external.resume) or STOPPED
    if not await bench.runs.operate("a reconnection", lambda: external.open(None)):
        return STOPPED
    return Text(
        text=f"Attached to {record.id} on {external.name}. No turn is unfinished.", data=record.reference
    )


@command("runtime new", "Start a fresh conversation with the runtime, keeping the old one")
async def new(call: Invocation) -> Result:
    record = await _record(call)
    await call.bench.feature(Runtimes).set_aside(record)
    return Text(
        text=f"The next prompt starts a new conversation. /runtime resume {record.id} goes back.",
        data=record.reference,
    )


@command("runtime reference", "Show the reference that --runtime-resume takes")
async def reference(call: Invocation) -> Result:
    record = await _record(call)
    return Text(text=json.dumps(record.reference), data=record.reference)


@command("runtime save", "Store the reference again, after the store failed")
async def save(call: Invocation) -> Result:
    record = await _record(call)
    await call.bench.feature(Runtimes).save_link(record)
    return Text(text=f"Stored {record.id}.", data=record.reference)


def _status(link: LinkRecord) -> str:
    if "turn" in link.handle:
        return "unfinished turn"
    return "current" if link.current else "set aside"


@command("runtime references", "List every conversation that a runtime holds for you")
async def references(call: Invocation) -> Result:
    rows = [
        (link.id, link.runtime, link.session, _status(link))
        for link in await call.bench.feature(Runtimes).links()
    ]
    note = (
        "/runtime resume and /runtime delete take a reference."
        if rows
        else "No runtime holds a conversation."
    )
    return Table(
        title="Conversations", columns=("Reference", "Runtime", "Session", "State"), rows=rows, note=note
    )


@command(
    "runtime delete",
    "Delete a conversation at the runtime, with all that AMOS made for it",
    "[REFERENCE] [--yes]",
)
async def delete(call: Invocation) -> Result:
    bench, runtimes, given = call.bench, call.bench.feature(Runtimes), call.split_yes()[0].text.strip()
    bench.runs.require_idle("delete a conversation")
    record = await (runtimes.find(given) if given else _record(call))
    if not await call.confirm(
        f"Delete {record.id} at {record.runtime}?", "Its transcript and evidence stay in AMOS."
    ):
        return Text(text="Nothing was deleted.")

    async def work() -> Text:
        removed = await runtimes.delete(record)
        kept = f"AMOS has forgotten {record.id}, but {record.runtime} offers no way to delete its own copy."
        return Text(
            text=f"Deleted {record.id}." if removed else kept,
            data={"deleted": record.id, "copy_kept": not removed},
        )

    return await bench.runs.operate("a deletion", work) or STOPPED
