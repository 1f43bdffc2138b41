"""What the commands that change the routing share."""

from collections.abc import Iterable, Mapping
from typing import Any

from amos_tui.commands.registry import Invocation
from amos_tui.commands.results import Result, Text
from amos_tui.config.sections.routing import DEFAULT, Rule
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.routing import Routing

ADD_ONE = "Add one with /routing set NAME CONNECTOR MODEL."
WITHOUT_ROUTES = dict.fromkeys(("routes", "rules", "fallbacks", "route", "task_type", "phase"))


def route_names(bench: Workbench) -> Iterable[str]:
    return [DEFAULT, *bench.feature(Routing).settings.routes]


def save_routing(bench: Workbench, changes: Mapping[Any, object], message: str) -> Result:
    """Save changes to the routing settings.

    A key of `changes` is a name in [routing], or a tuple of names.
    """
    keys = {("routing", *((key,) if isinstance(key, str) else key)): new for key, new in changes.items()}
    for key in keys:
        name = ".".join(key)
        if bench.settings.is_set(name) and bench.settings.own(name) is None and keys[key] is not None:
            raise ConfigError(
                f"This project's configuration sets {name}, and outranks yours. Change it there."
            )
    bench.save_settings(keys)
    return Text(text=message + (" The run under way keeps its route." if bench.session.state.running else ""))


def known(call: Invocation, name: str) -> str:
    """Return `name` if it names a route, or raise UsageError."""
    if not call.bench.feature(Routing).settings.routes:
        raise UsageError(f"There are no routes yet. {ADD_ONE}")
    if name not in route_names(call.bench):
        raise UsageError(f"There is no route called {name}. There are: {', '.join(route_names(call.bench))}.")
    return name


def reachable(call: Invocation, name: str) -> str:
    """Like `known`, but raise ConfigError if the route cannot be used, as for a forbidden transfer."""
    call.bench.feature(Routing).router().target(known(call, name))
    return name


def own_rules(call: Invocation) -> list[Rule]:
    """The routing rules, for editing. Raises ConfigError unless the rules in force are the user's own."""
    rules = list(call.bench.feature(Routing).settings.rules)
    if rules != [Rule.model_validate(rule) for rule in call.bench.settings.own("routing.rules") or ()]:
        raise ConfigError(
            "This project's configuration sets routing.rules, and outranks yours. Change them there."
        )
    return rules


def stored(rules: Iterable[Rule]) -> object:
    """The rules as they are saved in the settings, or None if there are none."""
    return [rule.model_dump(exclude_none=True) for rule in rules] or None
