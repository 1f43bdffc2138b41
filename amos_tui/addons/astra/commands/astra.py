"""/astra: stored chains, async tool calls, live steering and safety alerts."""

import re
from typing import TYPE_CHECKING

from amos_tui.addons.astra.feature import ASTRA, Astra, is_astra
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.commands.shared.model_facts import switch
from amos_tui.config.connectors import check_effort
from amos_tui.config.vendors import family_of
from amos_tui.schema.errors import ConfigError, UsageError

if TYPE_CHECKING:
    from amos_tui.addons.astra.exchange import Exchange

EFFORTS = ("low", "medium", "high", "xhigh", "max")


def _answer(call: Invocation, exchange: "Exchange | None") -> Result:
    if exchange is None:
        return Text(text="Stopped.")
    clean = call.bench.session.clean_text
    text, notes = clean(exchange.text), [clean(note) for note in exchange.notes]
    footer = [
        exchange.response_id and f"`{exchange.response_id}`",
        f"{exchange.effort or 'default'} effort",
        *notes,
    ]
    data = {"text": text, "response_id": exchange.response_id, "effort": exchange.effort, "notes": notes}
    return Text(text=f"{text}\n\n{' · '.join(filter(None, footer))}".strip(), syntax="markdown", data=data)


@command("astra", "Astra's own features, apart from the conversation", aliases="gpt6")
@command("astra status", "Show whether they are ready", aliases="info")
async def status(call: Invocation) -> Result:
    astra, problem, features, on_openai, link = call.bench.feature(Astra), "", list[str](), False, None
    try:
        on_openai = bool(target := astra.openai())
        features = list(family_of(target.vendor, target.model).features)
        astra.target()
        link = await astra.chain()
    except ConfigError as error:
        problem = str(error)
    facts = {
        "ready": not problem,
        "async tools": "async tools" in features,
        "steering": "steering" in features,
        "in-band updates": on_openai and is_astra(target),
        "safety alerts": on_openai,
        "live response": astra.live is not None,
    }
    chain = link.response_id if link else None
    rows = [*((name, "yes" if holds else "no") for name, holds in facts.items()), ("chain", chain or "none")]
    note = problem or "Access to Astra is limited. If your key lacks it, try /model gpt-5.6-terra."
    return Table(title="Astra", columns=("", ""), rows=rows, note=note, data=facts | {"chain": chain})


@command("astra use", f"Switch to {ASTRA}")
async def use(call: Invocation) -> Result:
    return await switch(call.bench, call.bench.feature(Astra).openai().connector, ASTRA)


@command("astra ask", "Start a chain that OpenAI stores", "PROMPT")
async def ask(call: Invocation) -> Result:
    _, prompt = call.words_then_text(0)
    return _answer(call, await call.bench.feature(Astra).exchange("ask", prompt, lambda e, text: e.ask(text)))


@command(
    "astra reasoning",
    "Go on with the chain at another effort",
    "EFFORT PROMPT",
    aliases="reason",
    complete=lambda _: EFFORTS,
)
async def reasoning(call: Invocation) -> Result:
    (word,), prompt = call.words_then_text(1)
    astra, effort = call.bench.feature(Astra), word.lower()
    target = astra.target()
    check_effort(target.vendor, target.model, effort or '""')
    if not (link := await astra.chain()):
        raise UsageError("There is no chain to go on with. Start one with /astra ask PROMPT.")
    return _answer(
        call, await astra.exchange("reasoning", prompt, lambda e, text: e.change_effort(link, effort, text))
    )


@command(
    "astra async",
    "Have it call one tool, asynchronously",
    "TOOL PROMPT",
    complete=lambda bench: bench.all_tools(),
)
async def call_async(call: Invocation) -> Result:
    (name,), prompt = call.words_then_text(1)
    astra = call.bench.feature(Astra)
    astra.target()
    if name not in call.bench.spec().toolbox.tools:
        raise UsageError(f"No tool called {name} is switched on. /tool lists them.")
    return _answer(call, await astra.exchange("async", prompt, lambda e, text: e.call_async(name, text)))


@command("astra live", "Stream a response that you can steer", "PROMPT")
async def live(call: Invocation) -> Result:
    _, prompt = call.words_then_text(0)
    return _answer(
        call, await call.bench.feature(Astra).exchange("live", prompt, lambda e, text: e.stream_live(text))
    )


@command("astra steer", "Redirect the live response", "TEXT")
async def steer(call: Invocation) -> Result:
    _, text = call.words_then_text(0)
    if not (exchange := call.bench.feature(Astra).live):
        raise UsageError(
            "No live response is streaming. Start one with /astra live PROMPT, in the workbench."
        )
    await exchange.steer(call.bench.session.clean_text(text))
    return Text(text="The steer is queued. It applies when the next response begins.")


@command("astra close", "Stop the live response, and close its socket")
async def close(call: Invocation) -> Result:
    if not call.bench.feature(Astra).live:
        return Text(text="No socket is open.")
    await call.bench.runs.stop()
    return Text(text="Closed the socket.")


@command("astra alert", "Show a safety alert", "ID")
async def alert(call: Invocation) -> Result:
    (alert_id,) = call.words(1)
    if not re.fullmatch(r"[\w-]{1,200}", alert_id, re.ASCII):
        raise call.misuse("An alert's id is letters, digits, - and _.")
    found = await call.bench.feature(Astra).alert(alert_id)
    paused = {True: "yes, though the response may not have stopped", False: "no", None: "unknown"}
    rows = [
        ("model", found.get("model")),
        ("type", found.get("error_type")),
        ("reason", found.get("reason") or "withheld"),
        *([("explanation", found["detailed_explanation"])] if found.get("detailed_explanation") else []),
        ("request", found.get("request_id")),
        ("response", found.get("response_id")),
        ("paused", paused.get(found.get("request_paused"))),
    ]
    return Table(title=f"Safety alert {alert_id}", columns=("", ""), rows=rows, data=found)
