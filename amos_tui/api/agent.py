"""The ordinary agent, for a host program: a workbench with no screen."""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from os.path import isdir, isfile
from pathlib import Path
from typing import Self, cast

from amos_tui.agent.envelope import STOPPED
from amos_tui.agent.schema_check import check_schema
from amos_tui.agent.spec import RunResult
from amos_tui.api.callbacks import Callbacks, OnEvent
from amos_tui.api.host_program import HostProgram, check_tools
from amos_tui.api.options import Options
from amos_tui.api.turns import AgentResult, Turn
from amos_tui.commands.registry import execute, is_command
from amos_tui.commands.results import Result
from amos_tui.headless.results import as_data
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import SessionBusyError, UsageError
from amos_tui.schema.live import Announcement
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.values import Json
from amos_tui.session.finding import find_info
from amos_tui.wiring import features, load_commands, new_workbench
from amos_tui.workbench.attachments import MAX_ATTACHMENTS, Mention, attach
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.result_schema import ResultSchema
from amos_tui.workbench.features.task import Tasks

Files = Sequence[str | PathLike[str]]


@dataclass(eq=False)
class Agent(Options):
    """One session of the agent. Use it in `async with`. It takes one prompt at a time.

    Each has a `Shared` of its own, since the model and a trusted project's settings differ among agents.
    """

    def __post_init__(self) -> None:
        self._opened: Workbench | None = None
        self._closed = True
        self._turn: Turn | None = None  # the one that the session's events go to
        self._work: set[asyncio.Task[Result]] = set()  # that turn's, and commands beside it
        self._unheard: list[Announcement] = []  # from outside any turn, kept for the next

    async def __aenter__(self) -> Self:
        if not self._closed:
            raise UsageError("This agent is open already.")
        launch = self.launch()
        await asyncio.to_thread(check_tools, self.tools)
        interaction = Callbacks(self.approve, self.ask)
        bench = await asyncio.to_thread(new_workbench, launch, interaction, make_features=self._features)
        async with AsyncExitStack() as cleanup:
            cleanup.callback(bench.channel.subscribe(self._follow))
            await cleanup.enter_async_context(bench.shared)
            if launch.session and self.workspace is not None:  # before `trust` or a pin can apply to it
                folder = (await find_info(bench.store, launch.session)).workspace
                if folder != str(launch.workspace):
                    raise UsageError(f"That session works in {folder}. Give that folder, or none.")
            await cleanup.enter_async_context(bench)
            if bench.session.read_only:
                raise SessionBusyError(f"Session {bench.session.id} is open elsewhere. Close it there first.")
            self._opened, self._closed, self._cleanup = bench, False, cleanup.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        self._closed = True
        self.abort()
        await to_completion(self._close())

    @property
    def session_id(self) -> str | None:
        """The id that resumes this session, also after it is closed. None while nothing is stored."""
        return self._opened.session.id if self._opened and self._opened.session.state.seq else None

    @property
    def folder(self) -> Path:
        """Where it works, which for a worktree or a resumed session is not the `workspace` that was given."""
        return self._bench.workspace.root

    async def run(
        self, prompt: str, *, files: Files = (), schema: Json | None = None, on_event: OnEvent | None = None
    ) -> AgentResult:
        """Send a prompt, and return how its run ended. The prompt is only text: `/`, `!` and `@` mean nothing.

        Raises an AmosError if the run cannot begin. After that, a failure is returned as a result.
        """
        bench = self._bench
        if self._turn:
            raise UsageError("This agent is busy. Wait for it, call abort(), or open another.")
        if not (isinstance(prompt, str) and prompt.strip()):
            raise UsageError("The prompt must be text, and not empty.")

        async def send() -> RunResult:
            if schema is not None:
                await asyncio.to_thread(check_schema, schema)
            if files:
                await bench.safeguard()  # first, since a project's rules can forbid one
            attachments = await asyncio.to_thread(_attached, bench, files)
            schemas = bench.feature(ResultSchema)
            schemas.schema = schema
            try:
                return await bench.runs.send(Prompt(text=prompt, attachments=attachments))
            finally:
                schemas.schema = None

        return await self._take_turn(send, on_event, answers_json=schema is not None)

    @asynccontextmanager
    async def stream(
        self, prompt: str, *, files: Files = (), schema: Json | None = None
    ) -> AsyncIterator[AsyncIterator[Json]]:
        """Like `run`, but give its events to iterate over. Leaving the block stops the run."""
        queue = asyncio.Queue[Json | None]()
        running = asyncio.create_task(self.run(prompt, files=files, schema=schema, on_event=queue.put_nowait))
        running.add_done_callback(lambda _: queue.put_nowait(None))

        async def events() -> AsyncIterator[Json]:
            while event := await queue.get():
                yield event
            await running

        try:
            await asyncio.sleep(0)  # lets it begin, so that `abort` finds it
            yield events()
        finally:
            running.cancel()
            await to_completion(asyncio.wait([running]))
        if not running.cancelled():
            running.result()

    async def command(self, line: str, *, on_event: OnEvent | None = None) -> AgentResult:
        """Run a slash command, as `amos run` does. Never pass it text from a model or a tool."""
        bench = self._bench
        if not is_command(line):
            raise UsageError(f"{line!r} is not a slash command. run() sends a prompt.")
        return await self._take_turn(lambda: _execute(bench, line), on_event)

    async def pin(self, text: str) -> None:
        """Keep a note in every request from the next on, word for word. It works during a run too."""
        await self._bench.feature(Tasks).add_new([("constraint", text.strip())])

    async def capabilities(self) -> Json:
        """What the model supports and what is switched on. It calls no model, and holds no key or content."""
        return cast(Json, as_data(await _execute(self._bench, "/preset inspect")))

    def abort(self) -> None:
        """Stop what is running, which then returns as `cancelled`. Call it on the agent's event loop."""
        for work in self._work:
            _stop(work)

    @property
    def _bench(self) -> Workbench:
        if self._closed or not self._opened:
            raise UsageError("This agent is not open. Use it inside `async with`.")
        return self._opened

    def _features(self, bench: Workbench) -> list[Feature]:
        host = HostProgram(
            bench, self.tools, self.instructions, approves=bool(self.approve), answers=bool(self.ask)
        )
        return [*features(bench), host]

    def _follow(self, signal: object) -> None:
        if self._turn:
            self._turn.follow(signal)
        elif isinstance(signal, Announcement):
            self._unheard.append(signal)

    async def _take_turn(
        self, work: Callable[[], Awaitable[Result]], on_event: OnEvent | None, *, answers_json: bool = False
    ) -> AgentResult:
        if inspect.iscoroutinefunction(on_event):
            raise UsageError("on_event must be a plain function. To await between events, use stream().")
        turn = Turn(self._bench.secrets, on_event)
        self._turn = self._turn or turn  # a command beside a run hears none of that run's events
        unheard, self._unheard = self._unheard, []
        for announcement in unheard:
            turn.follow(announcement)
        self._work.add(task := asyncio.ensure_future(work()))
        try:
            result = turn.result(await asyncio.shield(task))
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                _stop(task)
                await to_completion(asyncio.wait([task]))
                turn.end(STOPPED, self.session_id)
                raise
            result = STOPPED
        finally:
            self._work.discard(task)
            self._turn = None if self._turn is turn else self._turn
        answer = json.loads(result.text) if answers_json and result.status == "done" else None
        return turn.end(result, self.session_id, answer)

    async def _close(self) -> None:
        await asyncio.gather(*self._work, return_exceptions=True)
        await self._cleanup.aclose()


async def _execute(bench: Workbench, line: str) -> Result:
    await asyncio.to_thread(load_commands)  # the first time, importing them would hold up the host's loop
    return await execute(bench, line)


def _attached(bench: Workbench, files: Files) -> tuple[Attachment, ...]:
    if isinstance(files, str | PathLike) or len(names := {fspath(f): f for f in files}) > MAX_ATTACHMENTS:
        raise UsageError(f"files takes a list of up to {MAX_ATTACHMENTS} paths.")
    mentions = [Mention(given=name, path=bench.workspace.resolve(name)) for name in names]
    for mention in mentions:
        if not (isfile(mention.path) or isdir(mention.path)):  # noqa: PTH112, PTH113 (Path raises for a long name)
            raise UsageError(f"There is no file {mention.given} to attach.")
    return tuple(attach(bench, mention) for mention in mentions)


def _stop(work: asyncio.Task[Result]) -> None:
    if not work.cancelling():  # a second one would cut short the record of how it ended
        work.cancel()
