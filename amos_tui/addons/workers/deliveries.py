"""The deliveries that leave no action in a receipt: miscalled, misnamed, without their tool, or never tried.

What is noted goes into the receipt's metadata, so that it outlasts a pause.
"""

from collections.abc import Collection

from amos_tui.addons.workers.effects import Role
from amos_tui.addons.workers.tools.names import resembling
from amos_tui.addons.workers.tools.wiring import ADDED_TOOLS
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.outcomes import BAD_CALL
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json


def note_call(facts: Json, role: Role, event: ToolFinished) -> None:
    """Note a call of one of the worker's tools. It replaces the earlier tries at that tool."""
    facts["called"] = sorted({*facts.get("called", ()), role.name})
    facts["missed"] = [miss for miss in facts.get("missed", ()) if role.name not in miss["tools"]]
    if event.outcome.detail == BAD_CALL and (role.posts or role.delivers(event.effect)):
        _miss(facts, [role.name], f"{role.name} was called with bad arguments")
    elif role.promised and not (event.outcome.ok or role.acted(event)):  # such as a webhook called with GET
        _miss(facts, [role.name], f"{role.name}: {event.outcome.label}")


def note_unknown(facts: Json, roles: Collection[Role], event: ToolFinished) -> None:
    """Note a call of no tool. It was meant for those that it resembles, or else for a promised one not yet called."""
    if event.tool in ADDED_TOOLS or event.outcome.completion != "not_started":
        return
    close = resembling(event.tool, [*(role.name for role in roles), *ADDED_TOOLS])
    meant = [role.name for role in roles if role.name in close and (role.posts or role.delivers("read"))]
    if meant := meant if close else _uncalled(facts, roles):
        why = f"{one_line(event.tool, 80)} was called, which is no tool, and not {' or '.join(meant)}"
        _miss(facts, meant, why)


def conclusion(facts: Json, roles: Collection[Role]) -> Json:
    """Why each failed delivery failed, and the promised tools that were never tried.

    Those are no failure: the format lets a worker deliver only when it has something to report.
    """
    missed = facts.get("missed", ())
    lacking = [f"{role.name} is not available here" for role in roles if role.promised and role.missing]
    tried = {name for miss in missed for name in miss["tools"]}
    return {
        "undelivered": [*dict.fromkeys(miss["why"] for miss in missed), *lacking],
        "untried": [name for name in _uncalled(facts, roles) if name not in tried],
    }


def _uncalled(facts: Json, roles: Collection[Role]) -> list[str]:
    promised = (role.name for role in roles if role.promised and not role.missing)
    return [name for name in promised if name not in facts.get("called", ())]


def _miss(facts: Json, tools: list[str], why: str) -> None:
    facts.setdefault("missed", []).append({"tools": tools, "why": why})
