"""/model and /vendor."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Several, Table, Text
from amos_tui.commands.shared.model_facts import (
    UNKNOWN,
    Facts,
    chosen,
    facts_of,
    known_models,
    list_title,
    listed,
    picker,
    rate,
    switch,
)
from amos_tui.config.connectors import EFFORTS, LAUNCH
from amos_tui.config.vendors import Vendor, family_of, find_vendor, vendor_named, vendors
from amos_tui.routing.amounts import parse_price
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.live import Changed
from amos_tui.schema.models import Target
from amos_tui.schema.text import plural, short_count
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.connections import Connections

DEFAULT = "default"


def _models(bench: Workbench) -> list[str]:
    return known_models(bench, bench.connectors.selection().connector)


def _table(name: str, models: list[Facts], problem: str) -> Table:
    rows = [
        (
            "✓" if facts.current else "",
            facts.target.model,
            facts.window,
            short_count(family.max_output) if family.max_output else UNKNOWN,
            facts.price,
            facts.efforts,
            ", ".join(family.features) or UNKNOWN,
        )
        for facts in models
        for family in [family_of(facts.target.vendor, facts.target.model)]
    ]
    return Table(
        title=list_title(name),
        columns=("", "model", "input", "output", "$/M in / out", "efforts", "features"),
        rows=rows,
        note=problem or "/model NAME takes any other name too. /model refresh asks the server for its list.",
        data=[facts.data for facts in models],
    )


async def _in_use(bench: Workbench) -> Target:
    """The target in use, without its effort, so that an unsupported effort can still be corrected."""
    await bench.feature(Connections).find_model()
    now = bench.connectors.selection()
    return bench.connectors.target(now.connector, now.model)


@command("model", "Choose the model", "[NAME [EFFORT]]", aliases="m", group="Core", complete=_models)
async def model(call: Invocation) -> Result:
    bench, words = call.bench, call.words(0, 2)
    name = bench.connectors.selection().connector
    if not words:
        return picker(name, *await listed(bench, name))
    if not words[0].strip() or not words[0].isprintable():
        raise call.misuse()
    effort = words[1].lower() if words[1:] else None
    return await switch(bench, name, words[0], "" if effort == DEFAULT else effort)


@command("model list", "List the connector's models", aliases="ls")
async def list_models(call: Invocation) -> Result:
    name = call.bench.connectors.selection().connector
    return _table(name, *await listed(call.bench, name))


@command("model refresh", "Ask the server which models it has")
async def refresh(call: Invocation) -> Result:
    name = call.bench.connectors.selection().connector
    models, problem = await listed(call.bench, name, ask=True)
    if problem:
        raise ConfigError(f"{name} was asked. {problem}")
    return _table(name, models, "")


@command("model info", "Show all that is known of a model", "[NAME]", aliases="show", complete=_models)
async def info(call: Invocation) -> Result:
    bench, connections = call.bench, call.bench.feature(Connections)
    name = bench.connectors.selection().connector
    wanted = "".join(call.words(0, 1)) or (await _in_use(bench)).model
    await connections.learn_window(bench.connectors.target(name, wanted))
    facts = (await facts_of(bench, name, [wanted]))[0]
    target, rates, family = facts.target, facts.rates, family_of(facts.target.vendor, wanted)
    vendor = find_vendor(target.vendor)
    offer = connections.offers.get(name, {}).get(wanted)
    unlisted = "not in the server's list" if name in connections.offers else UNKNOWN
    rows = {
        "connector": f"{name} ({vendor.label}, {target.api} API)",
        "input window": f"{target.window:,} tokens ({target.window_source})",
        "output limit": f"{family.max_output:,} tokens" if family.max_output else UNKNOWN,
        "in / out": facts.price + (" per million tokens" if rates and rates.input else ""),
        "cache read / write": f"{rate(rates.cache_read)} / {rate(rates.cache_write)}" if rates else UNKNOWN,
        "features": ", ".join(family.features) or UNKNOWN,
        "efforts": ", ".join(family.efforts) if family.efforts else facts.efforts,
        "available": "yes" if offer else unlisted,
        "lifecycle": (offer and offer.lifecycle) or UNKNOWN,
        # A server of the user's own gives the time of its start, or of the download.
        "released": (offer and vendor.models and offer.released) or UNKNOWN,
    }
    notes = ["/model refresh asks the server for the last three."] if name not in connections.offers else []
    listed_price = rates and rates.input and not bench.connectors.given_rates(target)
    if listed_price and not vendor.serves(target.base_url):
        notes.append(
            "These are the vendor's list prices. This address is not its own, and may charge others."
        )
    return Table(
        title=wanted, columns=("", ""), rows=list(rows.items()), note=" ".join(notes), data=facts.data
    )


@command("model price", "Set its USD for a million tokens", "[INPUT OUTPUT [CACHED]|free]")
async def price(call: Invocation) -> Result:
    if not call.text:
        return await info(call)
    given, target = parse_price(call.text), await _in_use(call.bench)
    call.bench.connectors.give_price(target, given)
    call.bench.channel.publish(Changed(topic="settings"))
    lasts = ", until AMOS closes" * (target.connector == LAUNCH)
    return Text(
        text=f"{target.model} costs {rate(given.input)} in and {rate(given.output)} out for a million tokens{lasts}."
    )


@command(
    "effort",
    "Set how hard the model reasons",
    "[EFFORT|default]",
    group="Core",
    complete=lambda _: (DEFAULT, *EFFORTS),
)
@command(
    "model effort",
    "Set how hard the model reasons",
    "[EFFORT|default]",
    complete=lambda _: (DEFAULT, *EFFORTS),
)
async def effort(call: Invocation) -> Result:
    target, now = await _in_use(call.bench), call.bench.connectors.selection()
    if wanted := "".join(call.words(0, 1)).lower():
        return await switch(call.bench, target.connector, target.model, "" if wanted == DEFAULT else wanted)
    known = family_of(target.vendor, target.model).efforts
    options = [
        Option(label=name, command=f"/model effort {name}", current=name == (now.effort or DEFAULT))
        for name in (DEFAULT, *(EFFORTS if known is None else known))
    ]
    note = "Which of these it takes is unknown." if known is None else ""
    return Choice(title=f"Reasoning effort of {target.model}", options=options, note=note)


def _connectors_of(bench: Workbench, vendor: Vendor) -> list[str]:
    return [name for name, found in bench.connectors.all().items() if vendor_named(found.vendor) is vendor]


@command(
    "vendor",
    "List the vendors, or switch to one",
    "[NAME]",
    aliases="v",
    group="Core",
    complete=lambda _: vendors(),
)
async def vendor(call: Invocation) -> Result:
    if not call.text:
        return await list_vendors(call)
    wanted = find_vendor(" ".join(call.words(1, -1)))
    if not (names := _connectors_of(call.bench, wanted)):
        key = f", or set {wanted.key_env}" if wanted.key_env else ""
        raise ConfigError(f"There is no connector for {wanted.label}. Make one with /connector add{key}.")
    return await switch(call.bench, names[0])


@command("vendor list", "List the vendors", aliases="ls")
async def list_vendors(call: Invocation) -> Result:
    now, rows, data = chosen(call.bench), [], []
    for found in vendors().values():
        names = _connectors_of(call.bench, found)
        current = bool(now and now.connector in names)
        rows.append(
            (
                "✓" if current else "",
                found.id,
                found.label,
                len(names) or "",
                found.key_env,
                found.default_model,
            )
        )
        data.append({"id": found.id, "label": found.label, "connectors": names, "current": current})
    columns = ("", "vendor", "name", "connectors", "key variable", "default model")
    return Table(title="Vendors", columns=columns, rows=rows, data=data)


@command("vendor info", "Show the vendor in use, with its models and connectors", aliases="show")
async def vendor_info(call: Invocation) -> Result:
    bench = call.bench
    name = bench.connectors.selection().connector
    found = find_vendor(bench.connectors.find(name).vendor)
    names = _connectors_of(bench, found) or [name]
    facts = {
        "id": found.id,
        "address": found.base_url or "each connector gives its own",
        "API": found.api,
        "recommended model": found.default_model or "whichever its server has",
        plural(len(names), "connector"): ", ".join(names),
    }
    about = Table(title=found.label, columns=("", ""), rows=list(facts.items()), data=facts)
    return Several(parts=[about, _table(name, *await listed(bench, name))])
