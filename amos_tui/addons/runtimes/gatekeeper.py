"""Permission checks for a harness's tool calls, with the same rules and dialog as our own."""

import asyncio
import json
import shlex
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import urlsplit

from msgspec.structs import replace

from amos_tui.agent.approval import ask_user, fingerprint, rule_on
from amos_tui.agent.compaction import fold_algorithmically
from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.harness.events import ToolUse
from amos_tui.schema.effects import Effect
from amos_tui.schema.errors import RefusedError, ToolError
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.models import Route, Target
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value
from amos_tui.tools.path_needs import file_path, to_read, to_write
from amos_tui.tools.shell.judge import judge
from amos_tui.tools.tool import Action, Need, Tool
from amos_tui.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

# A block on one of our tools also stops its counterpart.
_COUNTERPARTS = {
    "read": ("read_file",),
    "search": ("grep",),
    "edit": ("edit_file", "write_file"),
    "command": ("bash",),
    "fetch": ("web_fetch",),
}
_EFFECTS: dict[str, Effect] = {"edit": "write", "command": "unknown", "other": "unknown"}


class Judged(Value):
    """A harness's tool call, with the `ToolCall` and `Action` that the permission rules work on."""

    use: ToolUse
    call: ToolCall
    action: Action
    forbidden: str = ""  # why no approval could allow it

    @property
    def intent(self) -> ToolStarted:
        action = self.action
        same = fingerprint(self.call, action)
        return ToolStarted(
            call_id=self.use.id,
            tool=self.use.name,
            summary=action.summary,
            effect=action.effect,
            fingerprint=same,
        )


class Gatekeeper:
    """Works out what a harness's tool call needs, and allows or refuses it."""

    def __init__(self, bench: "Workbench", runtime: str, target: Target) -> None:
        self._bench, self._runtime, self._workspace = bench, runtime, bench.workspace
        self.unattended = not bench.launch.interactive
        self._spec = RunSpec(  # approvals read its permissions, workspace and interaction
            route=Route(target=target),
            instructions=[],
            toolbox=Toolbox((), set()),
            permissions=bench.permissions,
            workspace=bench.workspace,
            interaction=bench.interaction,
            caller=bench.caller,
            compactor=fold_algorithmically,
            max_steps=0,
        )

    async def judge(self, use: ToolUse) -> Judged:
        arguments = json.dumps(use.arguments, ensure_ascii=False, default=str)
        call = ToolCall(id=use.id, name=use.name, arguments=arguments)
        subject, effect = f"{self._runtime}/{use.name}", _EFFECTS.get(use.kind, "read")
        as_tool = Need(
            kind="tool",
            subject=subject,
            reason=f"uses {use.name}" + (" in the hosted sandbox" if use.remote else ""),
            grant=subject if use.remote or (use.kind == "other" and not use.paths) else None,
        )
        harmless = use.kind == "think" or (use.remote and use.kind in ("read", "search"))
        subject_matter = use.command or use.url or ", ".join(map(self._shown, use.paths))
        action = Action(
            summary=one_line(use.summary or subject_matter or arguments, 200),
            effect=effect,
            run=_runs_elsewhere,
            needs=() if harmless else (as_tool,),
            preview=use.diff or use.command,
            syntax="diff" if use.diff else "bash",
            remote=use.remote,
        )
        try:
            action = await asyncio.to_thread(self._in_detail, use, action)
        except (ToolError, OSError, ValueError) as error:
            return Judged(use=use, call=call, action=action, forbidden=str(error))
        if use.warning:
            beyond = Need(kind="tool", subject=subject, reason=use.warning)
            action = replace(action, effect="unknown", needs=(beyond, *action.needs))
        return Judged(use=use, call=call, action=action)

    async def allow(self, judged: Judged) -> str:
        """Apply the rules to a call, asking the user if need be, and return what allowed it.

        Raises RefusedError, or BlockedError if there is nobody to ask.
        """
        session, use = self._bench.session, judged.use
        if judged.forbidden:
            raise RefusedError(judged.forbidden)
        for name in (*_COUNTERPARTS.get(use.kind, ()), use.name):
            if name in self._bench.settings.get(ToolSettings).disabled:
                raise RefusedError(f"The user has disabled {name}.")
            tool = Tool(name=name, description="", parameters={}, prepare=_runs_elsewhere)
            ruling = rule_on(session, self._spec, tool, judged.call, judged.action)
        if ruling.answer == "allow":
            return ruling.why
        return await ask_user(session, self._spec, judged.call, judged.action, ruling)

    def _in_detail(self, use: ToolUse, action: Action) -> Action:
        """Refine `action` with what the call's command, paths or URL need.

        A call that gives too little detail is judged as an unknown tool.
        """
        workspace = self._workspace
        if use.remote:  # its paths are not ours, but the blocklist's commands still count
            return (
                replace(action, commands=judge(use.command, workspace).commands)
                if use.kind == "command"
                else action
            )
        if use.command:
            elsewhere = use.folder and workspace.resolve(use.folder) != workspace.root
            command = f"cd {shlex.quote(use.folder)} && {use.command}" if elsewhere else use.command
            found = judge(command, workspace)
            effect = "read" if found.read_only else action.effect
            return replace(action, effect=effect, needs=found.needs, commands=found.commands, preview=command)
        if use.kind == "search":  # as the command that would show the same lines, secrets included
            return replace(
                action,
                needs=judge(shlex.join(["grep", "-r", "pattern", *(use.paths or ".")]), workspace).needs,
            )
        if use.paths and use.kind in ("read", "edit"):
            needs_of = to_read if use.kind == "read" else to_write
            needs = [need for path in use.paths for need in needs_of(workspace, file_path(workspace, path))]
            return replace(action, needs=tuple(dict.fromkeys(needs)))
        if use.kind == "fetch" and (host := urlsplit(use.url).hostname):
            return replace(
                action, needs=(Need(kind="host", subject=host, reason=f"fetches from {host}", grant=host),)
            )
        return action

    def _shown(self, path: str) -> str:
        return path.removeprefix(f"{self._workspace.root}/")


async def _runs_elsewhere(*_: object) -> NoReturn:
    raise AssertionError("The harness runs its own tools.")
