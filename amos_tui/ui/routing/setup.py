"""The list of what can be edited: routes, rules, helpers, hints and local-only."""

from typing import Literal, get_args

from amos_tui.config.sections.helpers import Role
from amos_tui.routing.explain import destination, route_rows
from amos_tui.routing.rules import CONDITIONS, conditions
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line, short_count
from amos_tui.schema.values import Value
from amos_tui.ui.draw.lines import Line, fit, spread
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.routing import Routing

_USES = {
    "compactor": "Writes summaries of older conversation.",
    "extractor": "Pulls facts out of a text.",
    "verifier": "Judges whether work is done.",
}


class Setting(Value):
    """One editable row of the Routing view's set-up list."""

    kind: Literal["route", "rule", "helper", "hints", "local"]
    name: str
    summary: str
    flag: str = ""
    unset: bool = False
    facts: tuple[tuple[str, str], ...] = ()


def setting_row(setting: Setting, width: int) -> Line:
    name = fit(
        [(one_line(setting.name), "" if setting.unset else "bold")], 2 if setting.kind == "rule" else 12
    )
    left = [(f"{setting.kind:7}", "secondary"), *name, (" " + one_line(setting.summary, 300), "muted")]
    return spread(left, [(setting.flag, "warning")] if setting.flag else [], width)


def settings_of(bench: Workbench) -> list[Setting]:
    settings = bench.feature(Routing).settings
    rules = [
        Setting(
            kind="rule",
            name=str(number),
            summary=f"{conditions(rule)} → {rule.route}",
            facts=(
                ("when", conditions(rule)),
                ("route", rule.route),
                ("order", "The first rule whose conditions all hold wins. [ and ] move this one."),
                ("conditions", CONDITIONS),
            ),
        )
        for number, rule in enumerate(settings.rules, 1)
    ]
    hints = Setting(
        kind="hints",
        name="task, phase",
        summary=", ".join(filter(None, [settings.task_type, settings.phase])) or "not set",
        unset=not settings.task_type,
        facts=(
            ("about", "Words that you give the work in hand, for rules to match exactly. Enter sets them."),
        ),
    )
    local = Setting(
        kind="local",
        name="local-only",
        summary="on" if settings.local_only else "off",
        unset=not settings.local_only,
        facts=(
            (
                "about",
                "While it is on, no run, fallback or helper calls a model elsewhere. Enter switches it.",
            ),
        ),
    )
    return [*_routes(bench), *rules, *(_helper(bench, role) for role in get_args(Role)), hints, local]


def _routes(bench: Workbench) -> list[Setting]:
    try:
        router = bench.feature(Routing).router()
    except ConfigError as error:
        return [
            Setting(
                kind="route", name="default", summary="no model", unset=True, facts=(("problem", str(error)),)
            )
        ]
    found = []
    for name, connector, model, notes in route_rows(router):
        facts = [("model", model), ("connector", connector)]
        if not (problem := router.problem(name)):
            target = router.target(name)
            facts[1] = ("sent to", destination(target))
            facts.append(("window", f"{short_count(target.window)} ({target.window_source})"))
        if notes:
            facts.append(("notes", notes))
        facts.append(("keys", "f forces it, or lifts that; b lists its fallbacks."))
        forced = "forced" if name == router.settings.route else ""
        flag = "refused" if problem else forced
        found.append(
            Setting(kind="route", name=name, summary=f"{model} on {connector}", flag=flag, facts=tuple(facts))
        )
    return found


def _helper(bench: Workbench, role: Role) -> Setting:
    helper = bench.feature(Helpers).chosen(role)
    summary = f"{helper.model} on {helper.connector}" if helper else "not set"
    about = f"{_USES[role]} Each use is an extra request; choosing a model makes none."
    return Setting(
        kind="helper",
        name=role,
        summary=summary,
        unset=not helper,
        facts=(("model", summary), ("about", about)),
    )
