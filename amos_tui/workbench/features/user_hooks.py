"""The hooks in `hooks/*.py`. One can refuse a call, show a line, or pass text to the model."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from functools import cached_property

from amos_tui.agent.spec import Hooks, RunResult, RunSpec
from amos_tui.config.sections.hooks import HookSettings
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.tools.custom.child import Child, CodeFile
from amos_tui.tools.tool import Action
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest

POINTS = ("before_tool", "after_tool", "before_compaction", "after_run")
HOOK_SECONDS = 30
MAX_OUTPUT_BYTES = 1_000_000
MAX_NOTE_CHARACTERS, MAX_STEP_CHARACTERS = 4000, 8000  # for the model: from one call of a hook, and from all


class UserHooks(Extension, Hooks):
    """Loads the hook files, and calls each hook in a child process."""

    @cached_property
    def files(self) -> dict[CodeFile, list[str]]:
        """Each hook file, with the points that it hooks into."""
        return {}

    @cached_property
    def _steps(self) -> dict[str, tuple[tuple[str, Json], ...]]:
        """The simpler calls that a running call stands for, by its id."""
        return {}

    @cached_property
    def _notes(self) -> dict[str, list[str]]:
        """What `after_tool` hooks have for the model in this step, by the id of each running session."""
        return {}

    refusal_advice = "One of your hooks refused it, which no mode changes."
    _broken: Sequence[str] = ()  # the faults of files that may hold a `before_tool`

    async def load(self) -> Iterable[str]:
        self.files, problems = await asyncio.to_thread(self._read)
        return problems

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self.files or self._broken:
            spec.hooks.append(self)

    @asynccontextmanager
    async def around_run(self, session: Session) -> AsyncIterator[None]:
        self._notes[session.id] = []
        try:
            yield
        finally:
            for note in self._notes.pop(session.id):
                self._show_unsent(note)

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        """Run the `before_tool` hooks, and return the first refusal.

        A call that stands for simpler ones reaches a hook as those, so no hook need know of patches.
        """
        if self._broken:
            return f"A hook of the user's cannot be loaded, so no call runs until it is mended: {self._broken[0]}"
        steps = action.steps or ((call.name, call.parsed() or {}),)
        if action.steps:
            self._steps[call.id] = steps
        for tool, arguments in steps:
            event = {"tool": tool, "arguments": arguments, "summary": action.summary, "effect": action.effect}
            for file in self._hooked("before_tool"):
                if reason := await self._call(file, "before_tool", session, event):
                    return f"The user's hook {file.path.name} refused it: {reason}"
        return None

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        for tool, arguments in self._steps.pop(call.id, None) or ((call.name, call.parsed() or {}),):
            event = {
                "tool": tool,
                "arguments": arguments,
                "summary": finished.summary,
                "effect": finished.effect,
                "status": finished.outcome.status,
                "completion": finished.outcome.completion,
                "output": content[:MAX_OUTPUT_BYTES].decode(errors="replace"),
            }
            await self._notify("after_tool", session, event)

    async def after_step(self, session: Session) -> str | None:
        """The step's notes. They wait until now, since nothing may come between a reply's calls and results."""
        notes, self._notes[session.id] = self._notes[session.id], []
        text = _cut("\n\n".join(dict.fromkeys(notes)), MAX_STEP_CHARACTERS)
        if text and (session.parent or not self.bench.launch.interactive):  # no transcript shows it
            self.announce(f"AMOS told the model: {text}")
        return text or None

    async def before_compaction(self, session: Session) -> None:
        await self._notify("before_compaction", session, {})

    async def after_run(self, session: Session, result: RunResult) -> None:
        await self._notify(
            "after_run", session, {"status": result.status, "text": result.text, "reason": result.reason}
        )

    async def _notify(self, point: str, session: Session, event: Json) -> None:
        for file in self._hooked(point):
            if line := await self._call(file, point, session, event):
                self.announce(f"{file.path.name}: {one_line(session.clean_text(line), 500)}")

    def _keep_note(self, file: CodeFile, session: Session, event: Json, text: str) -> None:
        text = _cut(session.clean_text(text), MAX_NOTE_CHARACTERS)  # masked first: a cut could split a secret
        call = one_line(session.clean_text(f"{event['tool']} {event['summary']}"))
        note = f"The user's hook {file.path.name} says, after {call}:\n{text}"
        if session.id in self._notes:
            self._notes[session.id].append(note)
        else:
            self._show_unsent(note)

    def _show_unsent(self, note: str) -> None:
        self.announce(f"No model was there to be told this. {note}")

    async def _call(self, file: CodeFile, point: str, session: Session, event: Json) -> str:
        given = event | {"session": session.root.id, "sub_run": session.parent is not None}
        secrets, wanted = self.bench.secrets, self.bench.settings.get(HookSettings).pass_env
        passed = {name: setting for name, setting in secrets.child_environment().items() if name in wanted}
        child = Child(file, self.bench.workspace.root, secrets.bare_environment() | passed)
        reply = await child.ask({"job": "call", "function": point, "given": given}, HOOK_SECONDS)
        if "error" in reply and point == "before_tool":  # it may be what forbids this call
            return f"it failed, so no call runs until it is mended. {reply['error']}"
        if "error" in reply:
            self.announce(f"The hook {point} failed, which changes nothing. {reply['error']}", "warning")
        sent = str(reply.get("send", "")).strip()
        if sent and point == "after_tool":
            self._keep_note(file, session, event, sent)
            return ""
        return sent or str(reply.get("text", ""))

    def _hooked(self, point: str) -> list[CodeFile]:
        return [file for file, points in self.files.items() if point in points]

    def _read(self) -> tuple[dict[CodeFile, list[str]], list[str]]:
        files, problems = self.code_files("hooks")
        hooked, broken = {}, list(problems)
        for file in files:
            try:
                if not (points := [name for name in file.functions() if name in POINTS]):
                    raise ConfigError(f"{file.path} defines none of {', '.join(POINTS)}")
                hooked[file] = points
            except ConfigError as error:
                broken += [str(error)] * ("def before_tool" in file.text)
                problems.append(f"{error}. Its hooks do not run.")
        self._broken = broken
        return hooked, problems


def _cut(text: str, most: int) -> str:
    return (
        text if len(text) <= most else f"{text[:most]}\n[… {len(text) - most:,} more characters are left out]"
    )
