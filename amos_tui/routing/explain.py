"""Routes and routing decisions as rows of text, for the commands and the Routing view alike."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace

from amos_tui.config.sections.routing import DEFAULT
from amos_tui.routing.caps import Price
from amos_tui.routing.decide import Router
from amos_tui.routing.ledger import Entry, RunRecord
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.calls import MAIN
from amos_tui.schema.models import USUAL_REASON, Target
from amos_tui.schema.text import money, short_count

ESTIMATE = (
    "An estimate: the same tokens and cache hits at its prices. Another model would answer differently."
)

_WHY = {
    "disabled": "it is your model, and you have set no routes",
    "default": "it is your model, and you have set no rules",
}


def destination(target: Target) -> str:
    address = urlsplit(target.base_url).netloc.rpartition("@")[2]
    return f"{target.connector}, {address}" + (" (this machine)" if target.local else "")


def route_rows(router: Router) -> list[tuple[str, str, str, str]]:
    """A row for each route: its name, connector, model and notes."""
    settings, rows = router.settings, []
    for name in router.names:
        route = settings.routes.get(name)
        place = route or router.main
        hops = settings.fallbacks.get(name)
        notes = [
            "forced" if name == settings.route else "",
            "the main model" if name == DEFAULT else "",
            place.effort and f"{place.effort} effort",
            route and route.allow_transfer and "transfer allowed",
            hops and f"falls back to {', '.join(hops)}",
            router.problem(name),
        ]
        rows.append((name, place.connector, place.model, "; ".join(str(note) for note in notes if note)))
    return rows


def decision_facts(run: RunRecord, entries: Sequence[Entry]) -> list[tuple[str, str]]:
    status = run.ended.status if run.ended else "running"
    if not (first := run.started.route):
        return [("model", run.model), ("why", run.reason), ("outcome", status)]
    answered = [e.call for e in entries if e.call.purpose == MAIN and e.call.status != "rejected"]
    reported = dict.fromkeys(call.reported_model or "not reported" for call in answered)
    target = first.target
    return [
        ("route", first.name),
        ("why", _WHY.get(first.source, first.reason) if first.reason == USUAL_REASON else first.reason),
        ("asked for", target.model + (f", {target.effort} effort" if target.effort else "")),
        ("sent to", destination(target)),
        *(
            (f"fallback {n}", f"{hop.target.model} at {destination(hop.target)}; {hop.reason}")
            for n, hop in enumerate(run.hops, 1)
        ),
        ("answered as", ", ".join(reported) or "no answer"),
        ("outcome", status),
    ]


def comparison(
    router: Router, run: RunRecord, entries: Sequence[Entry], price: Price
) -> list[tuple[str, str, str]]:
    """What the run's own answered calls would cost on each other route, as rows of name, model and cost."""
    calls = [e.call for e in entries if e.call.purpose == MAIN and e.call.status == "completed"]
    usages = [replace(call.usage, cost=None) for call in calls]
    largest = max((call.usage.input or call.estimated_input_tokens for call in calls), default=0)
    rows = []
    for name in router.names if calls else ():
        try:
            target = router.target(name)
        except ConfigError:
            continue  # the list of routes says why
        if run.route and target.owner == run.route.target.owner:
            continue
        costs = [price(target, usage) for usage in usages]
        cost = money(None) if None in costs else f"≈ {money(sum(filter(None, costs)))}"
        tight = (
            f", but over its {short_count(target.window)} window"
            if largest > target.window - target.reserve
            else ""
        )
        rows.append((name, target.model, cost + tight))
    return rows
