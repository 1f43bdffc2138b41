"""One session that an editor has open: its workbench and its turns."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from acp import Client, RequestError, schema
from msgspec.structs import replace

from amos_tui.acp import commands
from amos_tui.acp.editor import Editor
from amos_tui.acp.failures import INVALID_PARAMS, explained
from amos_tui.acp.interaction import EditorInteraction
from amos_tui.acp.prompts import Block, command_in, prompt_of
from amos_tui.acp.updates import Updates
from amos_tui.agent.spec import RunResult
from amos_tui.commands.families.mode import MEANINGS
from amos_tui.commands.intents import CloseSession
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.errors import AmosError, SessionBusyError, UsageError
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench


class EditorSession:
    """A workbench, joined to one of the editor's threads.

    Each has a `Shared` of its own. A trusted project's settings are laid over the user's, and an editor's
    sessions may be in different projects.
    """

    id: str

    def __init__(self, launch: Launch, client: Client, *, has_forms: bool) -> None:
        self.bench = bench = new_workbench(launch, Nobody())
        self.editor = Editor(client, bench.secrets)
        self.updates = Updates(bench, self.editor)
        self._interaction = EditorInteraction(self.editor, self.updates, has_forms=has_forms)
        bench.interaction = self._interaction
        self._turns: set[asyncio.Task[schema.StopReason]] = set()  # the one that runs, and those that wait
        self._one_turn = asyncio.Lock()
        self._cleanup = AsyncExitStack()
        self.has_ended = False  # by a command, such as one that removes its worktree

    async def open(self, unused_id: str | None = None) -> None:
        """Open the launch's session. With `unused_id`, the new session takes that id."""
        bench, launch = self.bench, self.bench.launch
        async with AsyncExitStack() as cleanup:
            cleanup.callback(self.editor.close)
            cleanup.callback(bench.channel.subscribe(self.updates.follow))
            await cleanup.enter_async_context(bench)
            if unused_id:
                await bench.switch_session(replace(bench.session.info, id=unused_id))
                self.updates.notice("Nothing is stored for this thread, so it starts empty.")
            if bench.session.read_only:
                raise SessionBusyError(
                    f"Session {bench.session.id} is open in another AMOS. Close it there, and load it again."
                )
            if launch.session and launch.workspace not in (bench.workspace.root, bench.workspace.project):
                raise UsageError(f"That session works in {bench.workspace.root}. Open it from that folder.")
            self.id = launch.session or bench.session.id
            self._cleanup = cleanup.pop_all()

    async def close(self) -> None:
        self.cancel()
        await asyncio.gather(*self._turns, return_exceptions=True)
        await self._cleanup.aclose()

    async def replay(self) -> None:
        await self.updates.replay()
        self.updates.introduce()
        self.editor.start(self.id)
        await self.editor.caught_up()

    @property
    def modes(self) -> schema.SessionModeState:
        return schema.SessionModeState(
            current_mode_id=self.bench.permissions.mode,
            available_modes=[
                schema.SessionMode(id=mode, name=mode.capitalize(), description=meaning.capitalize())
                for mode, meaning in MEANINGS.items()
            ],
        )

    def set_mode(self, name: str) -> None:
        if not (mode := next((mode for mode in MEANINGS if mode == name), None)):
            raise RequestError(INVALID_PARAMS, f"There is no mode {name}. Choose {', '.join(MEANINGS)}.")
        self.bench.set_mode(mode)

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        """Run a turn, after any that is under way. All its updates are sent before this returns."""
        self._turns.add(turn := asyncio.create_task(explained(self._turn(blocks), self.bench.secrets.mask)))
        try:
            return await turn
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            return "cancelled"
        finally:
            self._turns.discard(turn)
            await self.editor.caught_up()

    def cancel(self) -> None:
        for turn in self._turns:
            if not turn.cancelling():  # a second one would cut short the record of how it ended
                turn.cancel()

    async def _turn(self, blocks: Sequence[Block]) -> schema.StopReason:
        line = command_in(self.bench, blocks)
        if line and self._one_turn.locked() and commands.interrupts(self.bench, line):
            self.updates.notice(commands.as_reply(await commands.run(self.bench, line)).text)
            return "end_turn"
        async with self._one_turn:
            runs = self.bench.runs
            self.updates.begin_turn()
            self._interaction.may_ask.set()
            try:
                result = await self._answer(blocks, line)
            finally:
                runs.take_queued(runs.messages)  # what a stopped turn left must not run after a later one
                self.updates.end_turn()
            if result.status == "cancelled":
                return "cancelled"
            if result.status == "failed":
                raise AmosError(result.reason or "The run failed.")
            if result.status != "done":
                self.updates.notice(result.reason)
            return "max_turn_requests" if result.status == "limit" else "end_turn"

    async def _answer(self, blocks: Sequence[Block], line: str | None) -> RunResult:
        bench = self.bench
        if not line:
            return await bench.runs.send(await asyncio.to_thread(prompt_of, bench, blocks))
        before = bench.session.id
        outcome = await commands.run(bench, line)
        self.updates.conclude((result := commands.as_reply(outcome)).text)
        if isinstance(outcome, CloseSession):
            self.has_ended = True
            self.updates.notice("This thread is closed. Start another in the editor to go on.")
        if bench.session.id != before:
            self.updates.notice(f"This thread now carries on in the session {bench.session.id}.")
        return (await bench.runs.send_queued() if result.status == "done" else None) or result
