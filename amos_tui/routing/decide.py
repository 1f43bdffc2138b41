"""Choosing a run's route, without calling a model or reading the prompt's text."""

from collections.abc import Callable

from msgspec.structs import replace

from amos_tui.config.sections.routing import DEFAULT, NamedRoute, RoutingSettings
from amos_tui.routing.rules import Facts, conditions, try_rule
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.models import Route, RuleTrial, Target
from amos_tui.schema.values import Value


def require_local(target: Target, settings: RoutingSettings) -> None:
    if settings.local_only and not target.local:
        raise ConfigError(
            f"Local-only is on, and {target.model} on {target.connector} is not on this machine, so nothing "
            "was sent. Choose a local model, or run /routing local off."
        )


class Router(Value):
    """Resolves named routes, and chooses one for a run from the routing settings."""

    settings: RoutingSettings
    main: Target
    resolve: Callable[[str, str, str | None], Target]  # a connector, a model and an effort

    @property
    def names(self) -> list[str]:
        return [DEFAULT, *self.settings.routes]

    def target(self, name: str) -> Target:
        """The target of a named route. Raises ConfigError for an unknown route or a forbidden transfer."""
        if name == DEFAULT:
            return self.main
        if not (route := self.settings.routes.get(name)):
            raise ConfigError(f"There is no route called {name}. There are: {', '.join(self.names)}.")
        return self.checked(name, route)

    def checked(self, name: str, route: NamedRoute) -> Target:
        """Resolve a route. Raises ConfigError if it changes connector without `allow_transfer`."""
        target = self.resolve(route.connector, route.model, route.effort)
        if route.connector != self.main.connector and not route.allow_transfer:
            raise ConfigError(
                f"The route {name} would take the conversation from {self.main.connector} to {route.connector}. "
                f"To allow that, run: /routing set {name} {route.connector} {route.model} allow-transfer"
            )
        return target

    def problem(self, name: str) -> str:
        """Why the route would be refused now, if it would."""
        try:
            require_local(self.target(name), self.settings)
        except ConfigError as error:
            return str(error)
        return ""

    def decide(self, facts: Facts) -> Route:
        route = self._choose(facts)
        hops = (self.target(name) for name in self.settings.fallbacks.get(route.name, ()))
        usable = (hop for hop in hops if hop != route.target and (hop.local or not self.settings.local_only))
        return replace(route, fallbacks=tuple(dict.fromkeys(usable)))

    def _choose(self, facts: Facts) -> Route:
        settings = self.settings
        if name := settings.route:
            return Route(
                target=self.target(name), name=name, source="explicit", reason=f"forced route {name}"
            )
        if not settings.rules:
            return Route(target=self.main, source="default" if settings.routes else "disabled")
        trials: list[RuleTrial] = []
        for rule in settings.rules:
            trials.append(try_rule(rule, settings, facts))
            if trials[-1].matched:
                return Route(
                    target=self.target(rule.route),
                    name=rule.route,
                    source="policy",
                    reason=f"{rule.route}: {conditions(rule)}",
                    trials=tuple(trials),
                )
        return Route(target=self.main, reason="no rule matched", trials=tuple(trials))
