"""Applying a named agent's definition: its model, and the part of its parent's tools that it keeps."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from amos_tui.config.vendors import vendor_or_custom
from amos_tui.project.agents import NamedAgent
from amos_tui.routing.decide import Router
from amos_tui.schema.models import Route
from amos_tui.tools.habits.names import tool_name

CHEAP = "cheap"  # the route that the explorer takes, if the user has set one
_CLAUDE_SIZES = ("haiku", "sonnet", "opus", "fable")
_GOES_WITH = {"edit_file": ("apply_patch",), "bash": ("job",)}
_ALWAYS = ("evidence_read", "evidence_search")  # or a result that was cut short could not be read


def route_for(agent: NamedAgent, parents: Route, router: Router) -> tuple[Route, str]:
    """The agent's route, and why it is not the one that its file names, if it is not.

    A file can name a route that the user has set, or a model of the parent's connector, and so never sends the
    conversation anywhere new. If that model is down, the parent's takes over.
    """
    main, wanted = parents.target, agent.route or agent.model
    offered = vendor_or_custom(main.vendor).models
    sized = next((model for model in offered if wanted in _CLAUDE_SIZES and wanted in model), "")
    if wanted == "haiku" and not sized:
        wanted = CHEAP
    if wanted in router.settings.routes:
        if problem := router.problem(wanted):
            return parents, problem
        target, name = router.target(wanted), wanted
    elif wanted in ("", "inherit", CHEAP):
        return parents, ""
    elif agent.route:
        return parents, f"There is no route called {wanted}."
    elif not sized and (wanted in _CLAUDE_SIZES or ("claude" in wanted and "claude" not in main.model)):
        return parents, f"{main.connector} has no model called {wanted}."
    else:
        target, name = router.resolve(main.connector, sized or wanted, None), agent.name
    reason = f"the agent {agent.name} asks for {wanted}"
    return Route(target=target, name=name, source="policy", reason=reason, fallbacks=(main,)), ""


def tools_left_out(agent: NamedAgent, tools: Collection[str]) -> set[str]:
    """Those of the parent's tools that the agent does not get.

    An entry with a pattern, such as `Bash(git diff:*)`, cannot be kept to. It grants nothing, and forbids all of
    its tool.
    """
    kept = {*tools} if agent.tools is None else {*_ALWAYS, *_meant(agent.tools, tools)}
    return {*tools} - (kept - _meant((entry.partition("(")[0] for entry in agent.without), tools))


def _meant(entries: Iterable[str], tools: Collection[str]) -> set[str]:
    meant: set[str] = set()
    for entry in entries:
        name = tool_name(entry.removeprefix("mcp__"), tools)
        meant |= {tool for tool in tools if fnmatchcase(tool, name) or tool.startswith(f"{name}__")}
        meant.update(_GOES_WITH.get(name, ()))
    return meant
