"""The driver for any agent that speaks the Agent Client Protocol over stdio."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from amos_tui import __version__
from amos_tui.addons.runtimes.drivers.acp_updates import Asked, Inbox, UpdateReader
from amos_tui.addons.runtimes.drivers.child import START_SECONDS, StderrTail
from amos_tui.harness.driver import Driver, HarnessError, Observer, Setup, Turn, lacks
from amos_tui.harness.events import REFUSED, STOPPED, Ending, Gauged

AUTH_REQUIRED = -32000
_ENDINGS = {
    "end_turn": Ending(),
    "cancelled": STOPPED,
    "refusal": REFUSED,
    "max_tokens": Ending(status="limit", reason="The agent reached its token limit."),
    "max_turn_requests": Ending(status="limit", reason="The agent reached its limit of steps."),
}


class AcpDriver(Driver):
    """Runs an ACP agent as a child process, and holds one session with it."""

    _agent: acp.Agent
    _offers: schema.AgentCapabilities

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._inbox, self._stderr_tail = Inbox(), StderrTail()
        self._cleanup = contextlib.AsyncExitStack()
        self._process: asyncio.subprocess.Process | None = None
        self._entered = False
        self._reader: UpdateReader | None = None  # set once the prompt is being sent
        self._options: dict[str, schema.SessionConfigOptionSelect] = {}  # by category, with initial values
        self._chosen: dict[str, str] = {}

    async def open(self, turn: Turn | None) -> None:
        async with self._talking(START_SECONDS):
            await self._start()
            if not self._entered:
                await self._enter_session()
            if turn:
                await self._choose("model", turn.model)
                await self._choose("thought_level", turn.effort)
        accepts = self._offers.prompt_capabilities
        if turn and turn.images and not (accepts and accepts.image):
            raise HarnessError(lacks(self.setup.name, "images"))

    async def run(self, turn: Turn, observer: Observer) -> Ending:
        reader = UpdateReader(observer, self.link)
        await observer.report(Gauged(model=self._chosen.get("model")))
        blocks: list[Any] = [
            schema.ImageContentBlock(data=i.data, mime_type=i.media_type) for i in turn.images
        ]
        blocks.append(schema.TextContentBlock(text=turn.text))
        queue = self._inbox.queue = asyncio.Queue()
        prompt = asyncio.ensure_future(self._agent.prompt(session_id=self.link.handle["id"], prompt=blocks))
        prompt.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            await asyncio.sleep(0)  # so that no cancellation overtakes the prompt
            self._reader = reader
            while (message := await queue.get()) is not None:
                await (reader.answer(message) if isinstance(message, Asked) else reader.read(message))
            async with self._talking():
                ending = _ENDINGS[(await prompt).stop_reason]
        finally:
            self._inbox.queue = self._reader = None
            prompt.cancel()
        return ending

    async def stop(self) -> bool:
        if reader := self._reader:
            reader.stopping = True
            async with self._talking():
                await self._agent.cancel(session_id=self.link.handle["id"])
        return reader is not None

    async def delete(self) -> bool:
        async with self._talking(START_SECONDS):
            await self._start()
            if (sessions := self._offers.session_capabilities) and sessions.delete:
                await self._agent.delete_session(session_id=self.link.handle["id"])
                return True
        return False

    async def close(self) -> None:
        self._process, self._entered = None, False
        with contextlib.suppress(ConnectionError):
            await self._cleanup.aclose()

    async def _start(self) -> None:
        if self._process and self._process.returncode is None:
            return
        await self.close()
        setup = self.setup
        if not setup.command:
            raise HarnessError(
                f'Say how to start it: add command = ["PROGRAM", …] to [runtimes.{setup.name}].'
            )
        spawn = acp.spawn_agent_process(
            cast(acp.Client, self._inbox),  # it offers the agent no files and no terminal
            *setup.command,
            env=setup.environment,
            cwd=setup.workspace,
            transport_kwargs={"stderr": asyncio.subprocess.PIPE},
        )
        try:
            self._agent, self._process = await self._cleanup.enter_async_context(spawn)
        except OSError as error:
            raise HarnessError(
                f"Cannot start {setup.command[0]}: {error.strerror}. Check `command` in [runtimes.{setup.name}]."
            ) from None
        self._cleanup.callback(asyncio.create_task(self._read_stderr(self._process)).cancel)
        hello = await self._agent.initialize(
            protocol_version=acp.PROTOCOL_VERSION,
            client_info=schema.Implementation(name="amos", version=__version__),
        )
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise HarnessError(
                f"{setup.name} speaks version {hello.protocol_version} of ACP, and AMOS {acp.PROTOCOL_VERSION}."
            )
        self._offers = hello.agent_capabilities or schema.AgentCapabilities()

    async def _enter_session(self) -> None:
        folder, known = str(self.setup.workspace), self.link.handle.get("id")
        entered: schema.NewSessionResponse | schema.ResumeSessionResponse | schema.LoadSessionResponse | None
        if not known:
            entered = await self._agent.new_session(cwd=folder)
            await self.link.save(id=entered.session_id)
        elif (sessions := self._offers.session_capabilities) and sessions.resume:
            entered = await self._agent.resume_session(session_id=known, cwd=folder)
        elif self._offers.load_session:
            entered = await self._agent.load_session(cwd=folder, session_id=known)  # its replay is dropped
        else:
            raise HarnessError(f"{lacks(self.setup.name, 'restore')} /runtime new starts a fresh one.")
        self._options = {
            option.category: option
            for option in (entered and entered.config_options) or ()
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category
        }
        self._chosen = {category: option.current_value for category, option in self._options.items()}
        self._entered = True

    async def _choose(self, category: str, wanted: str | None) -> None:
        if not (option := self._options.get(category)):
            if wanted:
                what = category.replace("_", " ")
                raise HarnessError(
                    f"{self.setup.name} offers no choice of {what}. Set it in the agent itself."
                )
        elif (wanted := wanted or option.current_value) != self._chosen[category]:
            await self._agent.set_config_option(
                config_id=option.id, session_id=self.link.handle["id"], value=wanted
            )
            self._chosen[category] = wanted

    async def _read_stderr(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        while chunk := await process.stderr.read(2**16):
            self._stderr_tail.add(chunk.decode(errors="replace"))

    @contextlib.asynccontextmanager
    async def _talking(self, seconds: float | None = None) -> AsyncIterator[None]:
        name = self.setup.name
        try:
            async with asyncio.timeout(seconds):
                yield
        except acp.RequestError as error:
            hint = " Sign in with the agent's own command, or name its key in `pass_env`."
            detail = f" ({error.data})" if error.data else ""
            raise HarnessError(
                f"{name} answered: {error}{detail}." + hint * (error.code == AUTH_REQUIRED)
            ) from None
        except ValidationError:
            raise self._stderr_tail.lost(name, "its answer is not ACP") from None
        except TimeoutError:
            raise HarnessError(
                f"{name} gave no answer in {seconds} s. Check that its `command` starts it in ACP mode."
            ) from None
        except ConnectionError:
            code = None
            if self._process:
                with contextlib.suppress(TimeoutError):
                    code = await asyncio.wait_for(self._process.wait(), 1)
            raise self._stderr_tail.lost(name, "it hung up" if code is None else f"exit {code}") from None
