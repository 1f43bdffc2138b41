"""/preset, and the capability report."""

from typing import get_args

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.config.catalogue import known_window
from amos_tui.config.sections.context import AssemblySettings
from amos_tui.config.sections.helpers import Role
from amos_tui.config.vendors import family_of
from amos_tui.schema.models import Target, Usage
from amos_tui.schema.values import Json
from amos_tui.session.queries import is_durable
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.context import Context
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.loop import Loop
from amos_tui.workbench.features.presets import PRESETS, Presets
from amos_tui.workbench.features.routing import Routing

OFF = "off"


def _support(bench: Workbench, target: Target) -> Json:
    """What the provider supports, whether or not it is in use. None means unknown."""
    family = family_of(target.vendor, target.model)
    return {
        "api": target.api,
        "efforts": None if family.efforts is None else list(family.efforts),
        "features": list(family.features) if family.pattern else None,
        "price_known": bench.providers.price(target, Usage(input=1, output=1)) is not None,
    }


def _report(bench: Workbench) -> Json:
    """The capability report.

    It has only names, switches and sizes: never a key, a path or address, a prompt, a note or a tool's data.
    """
    spec, presets, loop = bench.spec(), bench.feature(Presets), bench.feature(Loop)
    target, routing = spec.route.target, bench.feature(Routing).settings
    assembles = bench.settings.get(AssemblySettings).enabled
    helpers = {role: bench.feature(Helpers).chosen(role) for role in get_args(Role)}
    return {
        "preset": {"saved": presets.saved or OFF, "active": presets.active or OFF},
        "model": {
            "id": target.model.rpartition("/")[2]
            if target.model.startswith(("/", "~", "."))
            else target.model,
            "connector": target.connector,
            "vendor": target.vendor,
            "in_catalogue": known_window(target.vendor, target.model) is not None,
        },
        "provider_support": _support(bench, target),
        "capacity": {
            "window": target.window,
            "window_source": target.window_source,
            "reply_reserve": target.reserve,
        },
        "enabled": {
            "strategy": bench.feature(Context).strategy,
            "plugins": sorted({"task", *spec.state_messages} - (set() if assembles else {"data"})),
            "evidence": "durable" if is_durable(bench.store) else "in memory",
            "tools": len(spec.toolbox.tools),
            "effort": target.effort or OFF,
            "routes": list(routing.routes),
            "local_only": routing.local_only,
            "helpers": [role for role, helper in helpers.items() if helper],
            "caps": [f"{cap.label} a {cap.scope}" for cap in bench.feature(Limits).caps()],
            "loop_guards": loop.settings.guards,
            "max_steps": spec.max_steps,
            "completion_check": loop.has_check,
        },
    }


def _words(fact: object) -> str:
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    if isinstance(fact, list):
        return ", ".join(fact) or "none"
    if fact is None:
        return "unknown"
    return f"{fact:,}" if isinstance(fact, int) else str(fact)


@command(
    "preset", "Show the preset, and what the model and the agent can do", aliases="profile", group="Core"
)
@command("preset inspect", "The same as /preset")
async def inspect(call: Invocation) -> Result:
    report = _report(call.bench)
    rows = [
        ("" if index else group.replace("_", " "), name.replace("_", " "), _words(fact))
        for group, facts in report.items()
        for index, (name, fact) in enumerate(facts.items())
    ]
    return Table(title="Capabilities", columns=("", "", ""), rows=rows, data=report)


@command(
    "preset set",
    "Choose defaults for the next session",
    "research|workflow|off",
    complete=lambda _: [*PRESETS, OFF],
)
async def set_preset(call: Invocation) -> Result:
    bench, name = call.bench, call.text.lower()
    if name not in (*PRESETS, OFF):
        raise call.misuse()
    bench.save_settings({"preset": None if name == OFF else name})
    text = "No preset is saved."
    if preset := PRESETS.get(name):
        text = f"Saved {name}: the {preset.strategy} strategy, and {preset.max_steps} steps a run."
        if own := [key for key in ("context.strategy", "max_steps") if bench.settings.is_set(key)]:
            text += f" Your own {' and '.join(own)} will win."
    return Text(text=f"{text} That applies from /session new, or the next launch.", data={"saved": name})
