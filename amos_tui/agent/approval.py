"""Getting permission for a tool call, from the rules or from the user."""

import json
import shlex
from hashlib import sha256

from msgspec.structs import replace

from amos_tui.agent.masks_in_calls import refuse_masks
from amos_tui.agent.spec import RunSpec
from amos_tui.schema.errors import BlockedError, RefusedError
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.ports import Approval, Mode
from amos_tui.session.journal import Session
from amos_tui.tools.permissions import Ruling
from amos_tui.tools.tool import Action, Need, Tool

UNCONFINED = "runs outside the sandbox, with your rights"


def describe(call: ToolCall, action: Action) -> str:
    return action.preview or json.dumps(call.parsed(), indent=2, sort_keys=True, ensure_ascii=False)


def fingerprint(call: ToolCall, action: Action) -> str:
    """A hash of what a call would do. Spacing, a timeout or a description does not change it."""
    what = " ".join(f"{call.name} {action.summary} {describe(call, action)}".split())
    return sha256(what.encode(errors="replace")).hexdigest()[:24]


def rule_on(session: Session, spec: RunSpec, tool: Tool, call: ToolCall, action: Action) -> Ruling:
    """Judge a call against the permissions. Raises RefusedError if it is denied."""
    refuse_masks(tool, call, action)
    if action.effect != "read":
        same = fingerprint(call, action)
        if earlier := next((a for a in session.task.unresolved if a.fingerprint == same), None):
            reason = f"repeats {earlier.id}, whose outcome is unknown: it may run twice"
            action = replace(
                action, needs=(Need(kind="repeat", subject=earlier.id, reason=reason), *action.needs)
            )
    ruling = spec.permissions.judge(tool, action, spec.workspace.root)
    if ruling.answer == "deny":
        raise RefusedError(ruling.why, ruling.advice)
    return ruling


async def ask_user(session: Session, spec: RunSpec, call: ToolCall, action: Action, ruling: Ruling) -> str:
    """Ask the user to approve a call, and return what allowed it.

    Raises RefusedError if they deny it, or BlockedError if nobody is there.
    """
    session.channel.publish(Activity(label="waiting for your approval"))
    approval = Approval(
        tool=spec.toolbox.label(call.name),
        summary=action.summary,
        folder=str(spec.workspace.root),
        reasons=tuple(map(session.clean_text, _reasons(action, ruling))),
        preview=session.secrets.mask(describe(call, action)),
        syntax=action.syntax if action.preview else "json",
        grants=ruling.grants,
        pins=tuple(note.text for note in session.task.pinned),
        purpose=session.clean_text(action.purpose) or _said_with(session, call),
        asker=session.info.title if session.parent else "",
        only_edits=all(need.kind == "edit" for need in ruling.needs),
        may_repeat=any(need.kind == "repeat" for need in ruling.needs),
    )
    try:
        decision = await spec.interaction.approve(approval)
    except BlockedError as error:
        by_rule = any(need.kind == "rule" for need in ruling.needs)
        advice = "No mode lifts an ask rule." if by_rule else _how_to_allow(approval, spec.permissions.mode)
        raise BlockedError(str(error), advice) from None
    match decision.answer:
        case "session":
            spec.permissions.session_grants.update(ruling.grants)
        case "edits":
            spec.permissions.session_grants.add(f"write:{spec.workspace.root}")
        case "always":
            spec.permissions.remember("project", ruling.grants, spec.workspace.root)
        case "block":
            spec.permissions.remember("blocklist", ruling.grants, spec.workspace.root)
    if decision.answer in ("deny", "block"):
        raise RefusedError("The user denied it" + (f": {decision.reason}" if decision.reason else "."))
    return f"the user ({decision.answer})"


def _reasons(action: Action, ruling: Ruling) -> list[str]:
    """Why the user is asked. Where the sandbox is the reason, what else the command needs goes without saying."""
    needs = (need for need in ruling.needs if need.kind in ("repeat", "rule") or not action.warnings)
    outside = [UNCONFINED] * (bool(action.warnings) or any(need.kind == "command" for need in action.needs))
    return [*(need.reason for need in needs), *action.warnings, *outside]


def _how_to_allow(approval: Approval, mode: Mode) -> str:
    if approval.may_repeat:
        return "Check what the first try did, and record that with /context task confirm."
    ways = [
        f"/tool allowlist add {shlex.quote(grant)}"
        for grant in approval.grants[:1]
        if len(approval.grants) == 1
    ]
    ways += ["--mode edit"] * (mode == "ask" and approval.only_edits)
    ways += ["--mode auto"] * (mode != "auto")
    if mode == "ask" and approval.tool == "bash":
        ways.insert(0, "--mode edit, which runs commands in the sandbox")
    return f"To allow it beforehand, use {', or '.join(ways)}." if ways else "Only a person can approve it."


def _said_with(session: Session, call: ToolCall) -> str:
    """The last paragraph of the reply that made the call."""
    replies = (item.message for item in reversed(session.state.window.items.values()) if item.message.calls)
    reply = next(replies, None)
    made_it = reply and any(each.id == call.id for each in reply.calls)
    return reply.text.strip().rpartition("\n\n")[2] if reply and made_it else ""
