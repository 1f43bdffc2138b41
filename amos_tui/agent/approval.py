"""Getting permission for a tool call, from the rules or from the user."""

import json
from hashlib import sha256

from msgspec.structs import replace

from amos_tui.agent.spec import RunSpec
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.ports import Approval
from amos_tui.session.journal import Session
from amos_tui.tools.permissions import Ruling
from amos_tui.tools.tool import Action, Need, Tool


class RefusedError(Exception):
    """The call must not start. The message goes to the model."""


def describe(call: ToolCall, action: Action) -> str:
    return action.preview or json.dumps(call.parsed(), indent=2, sort_keys=True, ensure_ascii=False)


def fingerprint(call: ToolCall, action: Action) -> str:
    """A hash of what a call would do. Spacing, a timeout or a description does not change it."""
    what = " ".join(f"{call.name} {action.summary} {describe(call, action)}".split())
    return sha256(what.encode(errors="replace")).hexdigest()[:24]


def rule_on(session: Session, spec: RunSpec, tool: Tool, call: ToolCall, action: Action) -> Ruling:
    """Judge a call against the permissions. Raises RefusedError if it is denied."""
    if action.effect != "read":
        if mask := session.secrets.mask_in(call.arguments):
            raise RefusedError(f"The call holds {mask}, a stand-in for a secret. Leave that part untouched.")
        same = fingerprint(call, action)
        if earlier := next((a for a in session.task.unresolved if a.fingerprint == same), None):
            reason = f"repeats {earlier.id}, whose outcome is unknown: it may run twice"
            action = replace(
                action, needs=(Need(kind="repeat", subject=earlier.id, reason=reason), *action.needs)
            )
    ruling = spec.permissions.judge(tool, action)
    if ruling.answer == "deny":
        raise RefusedError(ruling.why)
    return ruling


async def ask_user(session: Session, spec: RunSpec, call: ToolCall, action: Action, ruling: Ruling) -> str:
    """Ask the user to approve a call, and return what allowed it.

    Raises RefusedError if they deny it, or BlockedError if nobody is there.
    """
    session.channel.publish(Activity(label="waiting for your approval"))
    decision = await spec.interaction.approve(
        Approval(
            tool=spec.toolbox.label(call.name),
            summary=action.summary,
            folder=str(spec.workspace.root),
            reasons=tuple(need.reason for need in ruling.needs),
            preview=session.secrets.mask(describe(call, action)),
            syntax=action.syntax if action.preview else "json",
            grants=ruling.grants,
            pins=tuple(note.text for note in session.task.pinned),
        )
    )
    match decision.answer:
        case "session":
            spec.permissions.session_grants.update(ruling.grants)
        case "always":
            spec.permissions.remember("allowlist", ruling.grants)
        case "block":
            spec.permissions.remember("blocklist", ruling.grants)
    if decision.answer in ("deny", "block"):
        raise RefusedError("The user denied it" + (f": {decision.reason}" if decision.reason else "."))
    return f"the user ({decision.answer})"
