"""/routing."""

import re
from contextlib import suppress

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Several, Table, Text
from amos_tui.commands.shared.route_edits import (
    WITHOUT_ROUTES,
    known,
    own_rules,
    reachable,
    route_names,
    save_routing,
    stored,
)
from amos_tui.config.sections.routing import AUTO, DEFAULT, MOST_ROUTES, NAME_PATTERN, NamedRoute
from amos_tui.routing.explain import ESTIMATE, comparison, decision_facts, route_rows
from amos_tui.routing.ledger import read_ledger, read_runs
from amos_tui.routing.rules import conditions
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.workbench.features.mcp import Mcp
from amos_tui.workbench.features.routing import Routing


@command("routing", "Show the routes, rules, hints and last decision", aliases="route", group="Core")
async def routing(call: Invocation) -> Result:
    bench = call.bench
    router, last = bench.feature(Routing).router(), bench.session.state.route
    settings = router.settings
    facts = [
        (
            "choice",
            f"forced to {settings.route}" if settings.route else "the first rule that matches, else default",
        ),
        *((f"rule {n}", f"{conditions(rule)} → {rule.route}") for n, rule in enumerate(settings.rules, 1)),
        ("hints", f"task {settings.task_type or 'not set'}, phase {settings.phase or 'not set'}"),
        ("local-only", "on" if settings.local_only else "off"),
        ("last run", f"{last.target.model} on {last.target.connector}: {last.reason}" if last else "none"),
    ]
    decision = last and {
        "route": last.name,
        "source": last.source,
        "reason": last.reason,
        "model": last.target.model,
    }
    routes = Table(title="Routes", columns=("route", "connector", "model", "notes"), rows=route_rows(router))
    data = settings.model_dump() | {"last_decision": decision}
    return Several(parts=[routes, Table(title="", columns=("", ""), rows=facts, data=data)])


@command(
    "routing set",
    "Add or change a route",
    "NAME CONNECTOR MODEL [EFFORT] [allow-transfer]",
    complete=route_names,
)
async def set_route(call: Invocation) -> Result:
    name, connector, model, *extras = call.words(3, 5)
    efforts = [word.lower() for word in extras if word.lower() != "allow-transfer"]
    if len(efforts) > 1 or not (connector and model):
        raise call.misuse()
    if name in (DEFAULT, AUTO) or not re.fullmatch(NAME_PATTERN, name):
        raise UsageError(
            "A route's name is 1 to 64 letters, digits, _ . or -, and is neither default nor auto."
        )
    route = NamedRoute(
        connector=connector,
        model=model,
        effort=next(iter(efforts), None),
        allow_transfer=len(extras) > len(efforts),
    )
    router = call.bench.feature(Routing).router()
    if len({*router.settings.routes, name}) > MOST_ROUTES:
        raise UsageError(f"There can be {MOST_ROUTES} routes at most. Remove one with /routing unset NAME.")
    router.checked(name, route)
    message = f"Route {name}: {model} on {connector}. Force it with /routing use {name}, or give it a rule."
    return save_routing(call.bench, {("routes", name): route.model_dump(exclude_defaults=True)}, message)


@command(
    "routing unset",
    "Remove a route, with its rules and fallbacks",
    "NAME",
    aliases="remove rm",
    complete=route_names,
)
async def unset_route(call: Invocation) -> Result:
    name = known(call, call.words(1)[0])
    if name == DEFAULT:
        raise UsageError("default is the main model. Change it with /model.")
    settings = call.bench.feature(Routing).settings
    fallbacks = {first: [hop for hop in hops if hop != name] for first, hops in settings.fallbacks.items()}
    changes: dict[tuple[str, ...], object] = {
        ("routes", name): None,
        ("rules",): stored(rule for rule in own_rules(call) if rule.route != name),
        ("fallbacks",): {first: hops for first, hops in fallbacks.items() if hops and first != name} or None,
    }
    if settings.route == name:
        changes["route",] = None
    return save_routing(call.bench, changes, f"Removed the route {name}, and what named it.")


@command(
    "routing use",
    "Force a route, or let the rules decide",
    "[NAME|default|auto]",
    complete=lambda b: [*route_names(b), AUTO],
)
async def use(call: Invocation) -> Result:
    if words := call.words(0, 1):
        return _force(call, words[0])
    current = call.bench.feature(Routing).settings.route or AUTO
    options = [
        Option(label=n, command=f"/routing use {n}", current=n == current)
        for n in (AUTO, *route_names(call.bench))
    ]
    return Choice(title="Route", options=options)


@command("routing next", "Force the next route; after the last, let the rules decide")
async def next_route(call: Invocation) -> Result:
    router = call.bench.feature(Routing).router()
    default = [DEFAULT] if router.settings.rules else []
    ring = [AUTO, *router.settings.routes, *default, AUTO]
    current = router.settings.route or AUTO
    following = ring[ring.index(current) + 1 :] if current in ring else [AUTO]
    return _force(call, next(name for name in following if name == AUTO or not router.problem(name)))


def _force(call: Invocation, name: str) -> Result:
    router = call.bench.feature(Routing).router()
    if name == AUTO:
        known(call, DEFAULT)
        return save_routing(
            call.bench, {"route": None}, "No route is forced: the rules decide, else default."
        )
    if problem := router.problem(known(call, name)):
        raise ConfigError(problem)
    target = router.target(name)
    return save_routing(
        call.bench, {"route": name}, f"Forced the route {name}: {target.model} on {target.connector}."
    )


@command(
    "routing fallback",
    "List the routes to try when one is down; none clears it",
    "ROUTE [FALLBACK...]",
    complete=route_names,
)
async def fallback(call: Invocation) -> Result:
    name, *hops = call.words(1, MOST_ROUTES + 1)
    known(call, name)
    if len({name, *hops}) <= len(hops):
        raise call.misuse("A route can stand in the list only once, and not in its own.")
    hops = [reachable(call, hop) for hop in hops]
    message = f"If {name} is down: {', then '.join(hops)}." if hops else f"{name} has no fallback."
    return save_routing(call.bench, {("fallbacks", name): hops or None}, message)


@command(
    "routing local",
    "Keep model calls, web tools and MCP connections on this machine",
    "on|off",
    aliases="local-only",
    complete=lambda _: ("on", "off"),
)
async def local(call: Invocation) -> Result:
    if call.text.lower() not in ("on", "off"):
        raise call.misuse()
    on = call.text.lower() == "on"
    save_routing(call.bench, {"local_only": on or None}, "")
    if call.bench.feature(Routing).settings.local_only != on:
        raise ConfigError(
            "This project's configuration sets routing.local_only, and outranks yours. Change it there."
        )
    if not on:
        return Text(text="Local-only is off.")
    await call.bench.feature(Mcp).stop_remote_servers()
    text = (
        "Local-only is on: no model call, web tool or MCP connection leaves this machine. "
        "Shell commands and custom tools still can, if the mode or you allow them."
    )
    with suppress(ConfigError):  # no model is set up yet
        if not (main := call.bench.connectors.active()).local:
            text += f" The main model, {main.model}, is elsewhere: choose a local one with /model."
    return Text(text=text)


@command("routing off", "Remove the routes, rules, fallbacks and hints")
async def off(call: Invocation) -> Result:
    return save_routing(
        call.bench,
        WITHOUT_ROUTES,
        "Removed the routes, rules, fallbacks and hints. Helpers and local-only stay.",
    )


@command("routing why", "Explain a run's route, and price the run on the others", "[RUN]")
async def why(call: Invocation) -> Result:
    bench = call.bench
    if not (runs := await bench.store.read(read_runs, bench.session.id)):
        raise UsageError("No run has started in this session.")
    run = runs[-call.number(call.text, 1, len(runs))] if call.text else runs[0]
    entries = await bench.store.read(read_ledger, bench.session.id, run.seq, run.end_seq)
    trials = run.started.route.trials if run.started.route else ()
    facts = decision_facts(run, entries)
    facts += [
        (f"rule {n}", f"{t.rule}: {'matched' if t.matched else 'no'}, {t.why}")
        for n, t in enumerate(trials, 1)
    ]
    parts = [Table(title=f"Run {run.number}", columns=("", ""), rows=facts, data=dict(facts))]
    if rows := comparison(bench.feature(Routing).router(), run, entries, bench.providers.price):
        parts.append(
            Table(title="On other routes", columns=("route", "model", "estimate"), rows=rows, note=ESTIMATE)
        )
    return Several(parts=parts)
