"""/spend."""

from collections.abc import Sequence
from typing import cast, get_args

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.routing import ledger
from amos_tui.routing.amounts import amount_label, parse_amount
from amos_tui.schema.events.limits import Measure, Scope
from amos_tui.schema.text import plural
from amos_tui.state.spend import total
from amos_tui.workbench.features.limits import Limits

USUAL_CALLS = 50
_KINDS: dict[str, Measure] = {kind: kind for kind in get_args(Measure)} | {"time": "seconds", "money": "cost"}


def ledger_table(title: str, entries: Sequence[ledger.Entry]) -> Table:
    spend = total(entry.call for entry in entries)
    sums = f"{plural(spend.calls, 'attempt')}, {spend.input + spend.output:,} known tokens, {spend.label}."
    return Table(
        title=title,
        columns=ledger.CALL_COLUMNS,
        rows=[entry.cells() for entry in entries],
        note=f"{sums} {ledger.unknowns(spend)}".strip() if entries else "No model has been called.",
        data={"calls": [entry.data() for entry in entries], "totals": ledger.spend_data(spend)},
    )


@command(
    "spend", "Show what the session has used, by purpose, and its caps", aliases="cost usage", group="Core"
)
async def spend(call: Invocation) -> Result:
    bench = call.bench
    entries = await bench.store.read(ledger.read_ledger, bench.session.id)
    cap_usage = await bench.feature(Limits).account.cap_usage(running=bench.runs.busy)
    purposes = {purpose: ledger.spend_data(spent) for purpose, spent in ledger.by_purpose(entries).items()}
    used = Table(
        title="Spend",
        columns=ledger.PURPOSE_COLUMNS,
        rows=ledger.purpose_rows(entries),
        note=ledger.unknowns(bench.session.state.spend) if entries else "No model has been called.",
        data={"totals": ledger.spend_data(bench.session.state.spend), "purposes": purposes},
    )
    caps = Table(
        title="Caps",
        columns=("on each", "cap", "so far"),
        rows=[(each.cap.scope, each.cap.label, each.label) for each in cap_usage],
        note="" if cap_usage else "No cap is set. /spend cap 5 caps this session at $5.",
        data={"caps": cap_usage},
    )
    return Several(parts=[used, caps])


@command("spend calls", "Show the latest attempts to call a model", "[COUNT]", aliases="ledger")
async def calls(call: Invocation) -> Result:
    count = call.number(call.text, 1) if call.text else USUAL_CALLS
    entries = await call.bench.store.read(ledger.read_ledger, call.bench.session.id)
    title = f"The last {count:,} of {len(entries):,} calls" if len(entries) > count else "Calls"
    return ledger_table(title, entries[-count:])


@command(
    "spend cap",
    "Cap this session's cost, or something else; --save keeps the cap for every session",
    "[session|run] [cost|calls|tokens|time] AMOUNT|off [--save]",
    complete=lambda _: ("session", "run", "cost", "calls", "tokens", "time"),
)
async def cap(call: Invocation) -> Result:
    bench, words = call.bench, [word.lower() for word in call.words(1, 4)]
    save, words = "--save" in words, [word for word in words if word != "--save"]
    scope = cast(Scope, words.pop(0) if words and words[0] in get_args(Scope) else "session")
    kind = _KINDS[words.pop(0)] if words and words[0] in _KINDS else "cost"
    if len(words) != 1:
        raise call.misuse()
    amount = None if words[0] == "off" else parse_amount(kind, words[0])
    key, account = f"limits.{scope}.{kind}", bench.feature(Limits).account
    if save:
        bench.save_settings({key: amount})
        await account.forget_cap(scope, kind)
        subject = f"Each {scope}"
    else:
        await account.set_cap(scope, kind, amount)
        subject = "This session" if scope == "session" else "Each run of this session"
    text = f"{subject} " + (
        f"is capped at {amount_label(kind, amount)}." if amount else f"has no cap on {kind}."
    )
    saved = account.configured()[scope, kind]
    if saved and not save and (amount is None or amount > saved):
        text += f" The saved cap of {amount_label(kind, saved)} returns at the next launch, unless you add --save."
    return Text(text=text, data={"scope": scope, "kind": kind, "amount": amount})
