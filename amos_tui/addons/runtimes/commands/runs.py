"""/runtime: starting a run, and reading back what it did."""

import asyncio
import json

from amos_tui.addons.runtimes import history
from amos_tui.addons.runtimes.feature import Runtimes
from amos_tui.addons.runtimes.history import PastRun
from amos_tui.agent.envelope import STOPPED
from amos_tui.agent.spec import RunResult
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.config.sections.runtimes import OWN
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import ModelReplied, Noticed, RunEnded, RunStarted, UserSaid
from amos_tui.schema.events.runtimes import RunRequested
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.live import Changed
from amos_tui.schema.text import money, one_line
from amos_tui.schema.values import plain
from amos_tui.workbench.bench import Workbench


@command("runtime run", "Start a turn with options; a repeated requestId returns the original run", "JSON")
async def run(call: Invocation) -> Result:
    from amos_tui.addons.runtimes import arguments as run_arguments

    bench, session = call.bench, call.bench.session
    if not call.text:
        raise call.misuse()
    arguments = run_arguments.parse(run_arguments.StartArguments, call.text)
    request, request_id = arguments.request(), session.clean_text(arguments.options.request_id or "")
    for past in await history.runs_of(session) if request_id else ():
        if past.request and past.request.request_id == request_id:
            if past.request.digest != arguments.digest:
                raise UsageError(
                    f"The requestId {request_id} belongs to {past.id}, which had other input or options."
                )
            original = await history.result_of(session, await _ended(bench, past.id))
            return await _described(bench, past.id) if bench.launch.interactive else original

    async def work() -> RunResult:
        requested = RunRequested(
            request_id=request_id,
            digest=arguments.digest,
            input=arguments.input,
            metadata=arguments.options.metadata,
            schema=request.schema,
        )
        await session.append(requested)
        return await (await bench.feature(Runtimes).runtime()).run(request)

    return await bench.runs.operate("a run", work) or STOPPED


@command("runtime runs", "List this session's runs")
async def runs(call: Invocation) -> Result:
    rows = [
        (
            run.id,
            run.runner,
            _status(run),
            run.request.request_id if run.request else "",
            one_line(run.prompt, 60),
        )
        for run in await history.runs_of(call.bench.session)
    ]
    columns = ("Run", "Runtime", "Status", "Request", "Prompt")
    return Table(title="Runs", columns=columns, rows=rows, note="" if rows else "No runs yet. Send a prompt.")


@command("runtime result", "Show a run's result, once it has ended; it sends nothing", "[RUN]")
async def result(call: Invocation) -> Result:
    return await _described(call.bench, "".join(call.words(0, 1)))


@command("runtime observe", "Replay a run's events; it sends nothing", "[RUN [AFTER] | JSON]")
async def observe(call: Invocation) -> Result:
    from amos_tui.addons.runtimes import arguments as run_arguments

    if call.text.startswith("{"):
        arguments = run_arguments.parse(run_arguments.ObserveArguments, call.text)
        name, after = arguments.run_id, arguments.after_sequence
    else:
        words = call.words(0, 2)
        name, after = "".join(words[:1]), call.number(words[1]) if words[1:] else 0
    past = await _find(call.bench, name)
    happened = await history.events_of(call.bench.session, past)
    shown = [(logged, line) for logged in happened if logged.seq > after and (line := _line(logged.event))]
    return Table(
        title=f"{past.id} on {past.runner}",
        columns=("Sequence", "Event", "What"),
        rows=[(logged.seq, logged.event.KIND, one_line(line, 200)) for logged, line in shown],
        note="" if shown else f"{past.id} has no events after {after}.",
        data=[
            {"sequence": logged.seq, "type": logged.event.KIND, "data": logged.event} for logged, _ in shown
        ],
    )


async def _described(bench: Workbench, name: str) -> Text:
    past = await _ended(bench, name)
    ended = await history.result_of(bench.session, past)
    happened = [logged.event for logged in await history.events_of(bench.session, past)]
    calls = [event for event in happened if isinstance(event, CallEnded)]
    evidence = [
        f"e{event.evidence}" for event in happened if isinstance(event, ToolFinished) and event.evidence
    ]
    figures = _line(calls[-1]) if calls and past.runner != OWN else ""  # /spend calls has our own agent's
    heading = f"{past.id} on {past.runner}: {ended.status}. {ended.reason}".strip()
    data = plain(ended) | {
        "run": past.id,
        "runtime": past.runner,
        "request_id": (past.request.request_id or None) if past.request else None,
        "metadata": past.request.metadata if past.request else {},
        "output": json.loads(ended.text) if past.schema is not None and ended.status == "done" else None,
        "evidence": evidence,
        "usage": [call.usage for call in calls],
    }
    return Text(
        text="\n\n".join(filter(None, [heading, ended.text, figures])),
        data=data,
    )


async def _find(bench: Workbench, name: str) -> PastRun:
    """Find a run by its id or its requestId. Without a name, return the latest."""
    known = await history.runs_of(bench.session)
    by_name = {run.request.request_id: run for run in known if run.request} | {run.id: run for run in known}
    if found := by_name.get(name) if name else next(reversed(known), None):
        return found
    raise UsageError(f"This session has no run {name or 'yet'}. /runtime runs lists them.")


async def _ended(bench: Workbench, name: str) -> PastRun:
    changed = asyncio.Event()
    unsubscribe = bench.channel.subscribe(
        lambda signal: changed.set() if signal == Changed(topic="busy") else None
    )
    try:
        while not (past := await _find(bench, name)).ended and (bench.runs.busy or changed.is_set()):
            name = past.id
            await changed.wait()
            changed.clear()
        return past
    finally:
        unsubscribe()


def _status(past: PastRun) -> str:
    return past.ended.status if past.ended else "running"


def _line(event: Event) -> str:
    match event:
        case RunStarted():
            return f"{event.runner}, in {event.mode} mode"
        case UserSaid() | Noticed():
            return event.text
        case ModelReplied():
            return event.message.text or event.reasoning
        case ToolStarted():
            return f"{event.tool} {event.summary}"
        case ToolFinished():
            return event.receipt
        case CallEnded(usage=usage):
            tokens = (
                "tokens not reported"
                if None in (usage.input, usage.output)
                else f"{usage.input:,} tokens in, {usage.output:,} out"
            )
            return f"{tokens} · {'cost not reported' if event.cost is None else money(event.cost)}"
        case RunEnded():
            return f"{event.status}. {event.reason}"
    return ""
