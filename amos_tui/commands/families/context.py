"""/context: looking at the next request and at past ones. Nothing here calls a model or compacts."""

from datetime import datetime

from amos_tui.commands.families.basics import history
from amos_tui.commands.intents import OpenContext
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.context.changes import compare
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.calls import MAIN
from amos_tui.schema.text import plural, short_count
from amos_tui.schema.values import plain
from amos_tui.session.past_requests import PastRequest, past_requests, wire_of
from amos_tui.workbench.features.assembly import Assembler
from amos_tui.workbench.features.context import Context

_HOW_FULL = {"ok": "there is room", "warning": "filling up", "critical": "nearly full"}

command("context history", "Show the last messages, compacted ones too", "[N]")(history)


def _reported(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


@command("context", "Show how full the next request is", aliases="ctx", group="Context & Session")
@command("context overview", "The same as /context")
async def overview(call: Invocation) -> Result:
    budget, strategy = call.bench.spec().budget(call.bench.session), call.bench.feature(Context).strategy
    cells = "█" * min(10, round(budget.share * 10))
    text = (
        f"{cells:░<10} {budget.share:.0%} · about {budget.total:,} of {budget.capacity:,} tokens · "
        f"{_HOW_FULL[budget.status]}"
    )
    data = {"used": budget.total, "usable": budget.capacity, "status": budget.status, "strategy": strategy}
    return Text(text=text, data=data)


@command("context budget", "Show the window, the reserve and what is free")
async def show_budget(call: Invocation) -> Result:
    spec, session = call.bench.spec(), call.bench.session
    budget, source = spec.forecast(session), spec.route.target.window_source
    figures = {
        "window": (budget.window, source),
        "reserve": (budget.reserve, "kept free for the reply"),
        "usable": (budget.capacity, ""),
        "threshold": (budget.threshold, "it is compacted here at the latest"),
        "next_fold": (budget.next_fold, "expected, if the steps go on like the last ones"),
        "used": (budget.total, f"estimated: {budget.share:.0%}, {budget.status}"),
        "available": (max(0, budget.capacity - budget.total), "estimated"),
        "last_request": (session.state.last_usage.input, "reported by the provider"),
    }
    rows = [
        (name.replace("fold", "compaction").replace("_", " "), _reported(count), note)
        for name, (count, note) in figures.items()
    ]
    data = {name: count for name, (count, _) in figures.items()} | {"status": budget.status}
    return Table(title="Budget of the next request, in tokens", columns=("", "", ""), rows=rows, data=data)


@command("context breakdown", "Show what fills the next request")
async def breakdown(call: Invocation) -> Result:
    state = call.bench.session.state
    budget, usage = call.bench.spec().budget(call.bench.session), state.last_usage
    rows = [(name, f"{size:,}", f"{size / budget.total:.0%}") for name, size in budget.rows.items()]
    notes = []
    if usage.input and state.last_request:
        gap = usage.input - state.last_request.estimated_input_tokens
        notes.append(
            f"Last request: {usage.input:,} reported ({gap:+,} from its estimate), cache read "
            f"{_reported(usage.cache_read)}, cache write {_reported(usage.cache_write)}."
        )
    else:
        notes.append("Last request: its size is unknown, as no provider has reported one.")
    if any(item.message.images or item.message.native for item in state.window.items.values()):
        notes.append("The window holds images or opaque output, whose size is a rough guess until reported.")
    table = Table(
        title="The next request, estimated",
        columns=("component", "tokens", "share"),
        rows=[*rows, ("total", f"{budget.total:,}", "")],
        note="\n".join(notes),
        data={"total": budget.total, "rows": budget.rows, "last_usage": plain(usage)},
    )
    if not (assembly := call.bench.feature(Assembler).current()):
        return table
    manifest = Table(
        title="Assembly",
        columns=("block", "source", "status", "reason", "tokens"),
        rows=[(s.id, s.source, s.status, s.reason, s.tokens) for s in assembly.manifest],
        note="" if assembly.manifest else "Assembly is on, and has no blocks to choose from.",
    )
    return Several(parts=[table, manifest])


@command("context cache", "Show how well the provider's prompt cache is used")
async def cache(call: Invocation) -> Result:
    spec = call.bench.spec()
    done = [
        r
        for r in await past_requests(call.bench.session)
        if r.sent.purpose == MAIN and r.status == "completed"
    ]
    known = [r.usage for r in done if r.usage.input and r.usage.cache_read is not None]
    read, sent = sum(usage.cache_read or 0 for usage in known), sum(usage.input or 0 for usage in known)
    await call.bench.providers.load_prices(spec.route.target)
    life, prices = spec.route.target.cache_seconds, spec.cache_prices()
    share = f"{read / sent:.0%} of {short_count(sent)} tokens" if sent else "unknown"
    rows = [
        ("last request", done[-1].cached if done else "none yet"),
        ("this session", f"{share}; {len(known)} of {plural(len(done), 'request')} reported it"),
        ("cache lifetime", "unknown" if life is None else f"{life:,.0f} s"),
        (
            "compaction assumes",
            f"{prices.cached:.2g} of the input price if cached, {prices.fresh:.3g} if fresh",
        ),
    ]
    data = {"cache_read": read if known else None, "input": sent if known else None, "requests": len(done)}
    note = "/context changes shows where a prefix broke."
    return Table(title="Input read from the cache", columns=("", ""), rows=rows, note=note, data=data)


@command("context requests", "List the last requests", "[N]")
async def list_requests(call: Invocation) -> Result:
    count = next((call.number(word, 1) for word in call.words(0, 1)), 20)
    rows = [
        (
            *(r.number, f"{datetime.fromtimestamp(r.at):%H:%M:%S}", r.sent.purpose, r.sent.target.model),
            *(r.sent.estimated_input_tokens, r.usage.input or "unknown", r.cached, r.status),
        )
        for r in (await past_requests(call.bench.session))[-count:]
    ]
    columns = ("request", "time", "purpose", "model", "estimated", "reported", "cached", "status")
    note = "/context request N shows an exact body." if rows else "No request has been sent yet."
    return Table(title="Requests", columns=columns, rows=rows, note=note)


async def _chosen(call: Invocation) -> tuple[PastRequest, list[PastRequest]]:
    if not (sent := await past_requests(call.bench.session)):
        raise UsageError(
            "No request has been sent in this session. /context items lists what the next will hold."
        )
    return sent[next((call.number(word, 1, len(sent)) for word in call.words(0, 1)), len(sent)) - 1], sent


@command("context request", "Show the exact body of a request; by default the last", "[N]")
async def request_body(call: Invocation) -> Result:
    request, _ = await _chosen(call)
    body = (await wire_of(call.bench.session, request)).body.decode(errors="replace")
    return OpenContext(at=request.number, headless=Text(text=body, syntax="json"))


@command("context changes", "Show what a request changed, and where the cached prefix broke", "[N]")
async def changes(call: Invocation) -> Result:
    request, sent = await _chosen(call)
    session = call.bench.session
    old = await wire_of(session, sent[request.previous - 1]) if request.previous else None
    change = compare(old, await wire_of(session, request))
    settings = [f"Fields that differ: {', '.join(change.settings)}"] if change.settings else []
    text = "\n".join([f"Request {request.number}. {change.verdict}", *settings, *change.lines])
    return Text(text=text, data={"request": request.number, **plain(change)})
