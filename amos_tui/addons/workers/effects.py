"""What a call of each of a worker's tools can do, for the gate and for the receipt."""

from collections.abc import Iterable
from typing import Literal

from amos_tui.addons.workers.format.shape import Definition
from amos_tui.addons.workers.tools.wiring import Wire, wire_name
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.outcomes import BAD_CALL
from amos_tui.schema.values import Value

Kind = Literal["read", "effect", "both", "neither"]  # reads outside content, has a side effect
INVOKE, SHELL = "invoke_agent", "shell.execute"
_NAMES: dict[Kind, str] = {
    "read": "fetch_url web.fetch_json query_csv web.research web.browse mcp:brave:web_search "
    "gmail.list_messages list_reminders bluesky.search_posts",
    "effect": "twilio.send_sms twilio.send_whatsapp telegram.send_message discord.send_message slack.send_message "
    "email.send gmail.send calendar.create_event sheets.append_row github.create_issue bluesky.create_post "
    "create_agent update_agent",
    "neither": "ask_user memory.save memory.recall memory.forget memory.reflect brain_remember brain_lookup "
    "save_skill use_skill update_instructions request_capability image.generate code.execute create_reminder",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_CHANGE_NOTHING = ("list_agents", "capability.execute")  # though the format gates them


class Role(Value):
    """What the gate and the receipt need to know about one of a worker's tools."""

    name: str  # as the file has it
    builtin: bool
    watched: bool  # AMOS knows which files a call writes
    target: str = ""
    credential: str = ""
    missing: bool = False
    promised: bool = False  # the file says that its result is delivered through this tool
    posts: bool = False  # it is a webhook that is not called with GET

    def delivers(self, effect: str) -> bool:
        """Whether a call is known to send or save something, so that the run has failed if it fails."""
        known = _KINDS.get(self.name) == "effect" or self.name == "create_reminder"
        return self.promised or known or (effect == "write" and self.name != SHELL)

    def kind(self, effect: str) -> Kind:
        posts = self.name == "web.fetch_json" and effect != "read"
        return _KINDS.get(self.name, "both") if self.builtin and not posts else "both"

    def acted(self, event: ToolFinished) -> bool:
        """Whether the call was an attempt at an external effect."""
        if self.name in _CHANGE_NOTHING or event.outcome.detail == BAD_CALL:
            return False
        if event.effect == "read" and event.outcome.completion != "not_started" and self.name != INVOKE:
            return False
        return self.kind(event.effect) in ("effect", "both") or self.name == "create_reminder"


def roles_of(wires: Iterable[Wire], definition: Definition) -> dict[str, Role]:
    """Each tool's role, by the name that is sent to the model."""
    return {
        wire_name(wire.name): Role(
            name=wire.name,
            builtin=wire.reference.kind == "builtin",
            watched=wire.watched,
            target=wire.target,
            credential=" ".join(wire.variables),
            missing=bool(wire.gap),
            promised=any(delivery.via == wire.name for delivery in definition.connectivity.delivers),
            posts=wire.reference.kind == "webhook" and wire.reference.method != "GET",
        )
        for wire in wires
    }
