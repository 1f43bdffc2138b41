"""A runtime whose loop belongs to a harness: we send a turn, watch it and can ask it to stop."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from amos_tui.addons.runtimes import history
from amos_tui.addons.runtimes.base import Request, Runtime
from amos_tui.addons.runtimes.conversation import Conversation
from amos_tui.addons.runtimes.gatekeeper import Gatekeeper
from amos_tui.addons.runtimes.observer import TurnObserver
from amos_tui.addons.runtimes.run import RESUME_HINT, HarnessRun
from amos_tui.addons.runtimes.tool_log import PREVIEW_TOKENS, ToolLog
from amos_tui.agent.intake import take_in
from amos_tui.agent.recovery import recover
from amos_tui.agent.spec import RunResult
from amos_tui.harness.driver import Driver, Turn
from amos_tui.harness.events import Ending, Gauged
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.calls import RUNTIME, RequestSent
from amos_tui.schema.events.conversation import RunStarted
from amos_tui.schema.events.runtimes import MessageKept, RunResumed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Activity, Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Target
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Json
from amos_tui.tasks.view import task_view
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.result_schema import ResultSchema, schema_instruction
from amos_tui.workbench.features.situation import PLAN_MODE
from amos_tui.workbench.runs import with_attachments_of

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench


class External(Runtime):
    """Runs turns through a harness's driver, and resumes or detaches from them."""

    def __init__(
        self, bench: "Workbench", conversation: Conversation, limits: Limits, schemas: ResultSchema
    ) -> None:
        super().__init__(bench)
        self._limits, self._schemas = limits, schemas
        self.conversation, self.session = conversation, bench.session
        self.name, self.summary = conversation.name, conversation.definition.summary
        self.capabilities = {"schema": "emulated", **conversation.definition.capabilities}
        self.gauge = Gauged()
        self.turn_run: HarnessRun | None = None  # of the turn under way

    async def _run(self, request: Request) -> RunResult:
        bench, session, conversation = self.bench, self.session, self.conversation
        self._refuse_caps()
        if conversation.unfinished:
            raise UsageError(f"The last turn of {self.name} was not seen to its end. {RESUME_HINT}")
        await recover(session)  # now, since the turn's text holds the task's unknown outcomes
        await session.refresh_task()
        held = bench.runs.held
        prompt = with_attachments_of(held, request.prompt)
        schema = self._schemas.schema if request.schema is None else request.schema
        session.channel.publish(Activity(label=f"starting {self.name}"))
        driver = await conversation.driver()
        await bench.tracker.catch_up()  # it may report a command only once that is running
        turn = Turn(
            text=self._text_of(prompt, schema),
            images=tuple(attachment.image for attachment in prompt.attachments if attachment.image),
            read_only=bench.permissions.mode == "plan",
            model=request.model or driver.setup.model,
            effort=request.effort or driver.setup.effort,
        )
        await self.open(turn)
        observer = self._observer(driver, estimate_text(turn.text), ())

        async def opening() -> None:
            said, captures = take_in(session, prompt, PREVIEW_TOKENS, steering=False)
            await observer.begin([self._started(), *said], captures)
            bench.runs.take_queued(held)

        return await self._observe(driver, observer, opening, partial(driver.run, turn, observer), schema)

    async def resume(self, *, stop: bool = False) -> RunResult:
        """Follow the unfinished turn to its end. It sends no input."""
        session, driver = self.session, await self.conversation.driver()
        if stop:
            await driver.stop()
        await recover(session)
        runs = await history.runs_of(session)
        run = next((run for run in reversed(runs) if run.runner == self.name), None)
        earlier = [logged.event for logged in await history.events_of(session, run)] if run else []
        observer = self._observer(driver, 0, earlier)
        observer.text = history.last_text(earlier)
        opening = partial(
            observer.begin, [self._started(), *([RunResumed(turn=run.turn)] if run else [])], ()
        )
        return await self._observe(
            driver, observer, opening, partial(driver.follow, observer), run.schema if run else None
        )

    async def open(self, turn: Turn | None) -> Driver:
        driver = await self.conversation.driver()
        try:
            with self.conversation.showing_faults():
                await driver.open(turn)
        except BaseException:
            await to_completion(self.conversation.release())
            raise
        return driver

    async def detach(self) -> None:
        if self.turn_run:
            self.turn_run.detaching = True
            await self.bench.runs.stop()
        self.bench.runs.require_idle("detach")
        await self.conversation.release()

    async def _observe(
        self,
        driver: Driver,
        observer: TurnObserver,
        opening: Callable[[], Awaitable[None]],
        turn: Callable[[], Coroutine[Any, Any, Ending]],
        schema: Json | None,
    ) -> RunResult:
        self.turn_run = HarnessRun(
            self.session, self._limits, self.conversation, driver, observer, opening, turn, schema
        )
        try:
            return await self.turn_run.execute()
        finally:
            self.turn_run = None

    def _refuse_caps(self) -> None:
        bench = self.bench
        caps = [f"{cap.label} a {cap.scope}" for cap in self._limits.caps() if cap.kind != "seconds"]
        if bench.launch.max_turns:
            caps.append("--max-turns")
        if caps:
            raise UsageError(
                f"{self.name} makes its own model calls, so AMOS cannot hold it to your cap ({', '.join(caps)}). "
                "Remove the cap, use one on time, or go back with /runtime use amos."
            )

    def _text_of(self, prompt: Prompt, schema: Json | None) -> str:
        """The text to send: the prompt with the task state, plan mode notice, attachments and schema.

        The pinned notes go with every prompt, since the harness may compact its history at any time.
        """
        parts = [f"<amos-task>\n{view}\n</amos-task>"] if (view := task_view(self.session.task)) else []
        if self.bench.permissions.mode == "plan":
            parts.append(PLAN_MODE)
        parts += [f"<amos-attachment>\n{a.name}\n{a.text}\n</amos-attachment>" for a in prompt.attachments]
        parts.append(prompt.text)
        if schema is not None:
            parts.append(schema_instruction(schema))
        return self.session.clean_text("\n\n".join(parts))

    def _started(self) -> RunStarted:
        return RunStarted(route=None, mode=self.bench.permissions.mode, runner=self.name)

    def _observer(self, driver: Driver, sent_tokens: int, earlier: Sequence[Event]) -> TurnObserver:
        known = driver.setup.target
        target = Target(
            connector=self.name,
            vendor=known.vendor if known else "custom",
            api=known.api if known else "chat",
            base_url=known.base_url if known else "",
            model=driver.setup.model or self.name,
            window=self.gauge.window or 0,
            window_source="reported" if self.gauge.window else "guessed",
        )
        tools = ToolLog(
            self.session,
            Gatekeeper(self.bench, self.name, target),
            [event for event in earlier if isinstance(event, ToolFinished)],
            warn_unasked=self.bench.permissions.mode != "auto",
        )
        request = RequestSent(target=target, purpose=RUNTIME, estimated_input_tokens=sent_tokens)
        kept = {event.id for event in earlier if isinstance(event, MessageKept)}
        return TurnObserver(self.session, request, tools, kept, self._gauged)

    def _gauged(self, new: Gauged) -> None:
        old = self.gauge
        self.gauge = Gauged(
            model=new.model or old.model, tokens=new.tokens or old.tokens, window=new.window or old.window
        )
        self.bench.channel.publish(Changed(topic="runner"))
