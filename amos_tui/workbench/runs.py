"""One operation at a time, and the messages that wait for it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from amos_tui.agent.envelope import STOPPED
from amos_tui.agent.run import Run
from amos_tui.agent.spec import RunResult
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import STORE_OPERATION, Activity, Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.values import Json, Value
from amos_tui.workbench.feature import RunRequest

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

T = TypeVar("T")


class Queued(Value):
    """A prompt that waits in the queue."""

    prompt: Prompt
    steers: bool  # joins the current run at its next step, rather than waiting for its end


def with_attachments_of(held: list[Queued], prompt: Prompt) -> Prompt:
    extra = tuple(attachment for queued in held for attachment in queued.prompt.attachments)
    return replace(prompt, attachments=extra + prompt.attachments)


class Runs:
    """Runs a workbench's operations one at a time, and queues the prompts that arrive meanwhile."""

    def __init__(self, bench: "Workbench") -> None:
        self._bench = bench
        self.queue: list[Queued] = []
        self.activity: str | None = None  # the name of the operation under way
        self.steerable = False  # the operation under way takes messages between its steps
        self.completed = True  # the last operation was neither stopped nor raised
        self._task: asyncio.Task[object] | None = None

    @property
    def busy(self) -> bool:
        return self.activity is not None

    @property
    def operation(self) -> object | None:
        """An identity for the operation that the caller is part of, or None if it is part of none."""
        return self._task if self._task is asyncio.current_task() else None

    @property
    def messages(self) -> list[Queued]:
        """The part of the queue that the user wrote."""
        return [queued for queued in self.queue if queued.prompt.text]

    @property
    def held(self) -> list[Queued]:
        """The queued entries with no text, such as a command's output. They go with the next prompt."""
        return [queued for queued in self.queue if not queued.prompt.text]

    def require_idle(self, to: str) -> None:
        if self.busy:
            advice = (
                "Wait for it." if self.activity == STORE_OPERATION else "Wait for it, or stop it with Esc."
            )
            raise UsageError(f"Cannot {to} during {self.activity}. {advice}")

    async def operate(self, name: str, work: Callable[[], Awaitable[T]]) -> T | None:
        """Run `work` as the one operation, named like "a compaction". None if `stop` cancelled it."""
        self.require_idle(f"start {name}")

        async def operation() -> T:
            return await work()

        self._task = task = asyncio.create_task(operation())
        self._set_activity(name)
        try:
            return await task
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
            return None
        finally:
            self.completed = task.done() and not task.cancelled() and not task.exception()
            self._task, self.steerable = None, False
            self._set_activity(None)

    async def run_store_operation(self, doing: Activity, work: Callable[[], Awaitable[T]]) -> T | None:
        """Run `work` on the store as an operation.

        It is usually over at once, so its end rings no bell. Beside another operation it simply runs. Returns
        None if it was stopped.
        """

        beside = self.busy

        async def do() -> T:
            if not beside:
                self._bench.channel.publish(doing)
            return await work()

        return await (do() if beside else self.operate(STORE_OPERATION, do))

    async def send(self, prompt: Prompt) -> RunResult:
        """Run the prompt, and then what was queued meanwhile, for as long as all goes well."""
        result = await self._run(prompt)
        return await self.send_queued() or result if result.status == "done" else result

    async def send_queued(self) -> RunResult | None:
        """Run the waiting messages until one fails: first those meant to steer, then the rest, each in the
        order written. None if there was none, or an operation is under way."""
        result = None
        while self.messages and not self.busy and (result is None or result.status == "done"):
            (prompt,) = self.take_queued([min(self.messages, key=lambda queued: not queued.steers)])
            result = await self._run(prompt)
        return result

    async def _run(self, prompt: Prompt) -> RunResult:
        async def work() -> RunResult:
            await self._bench.safeguard()  # first, since trusting a project can change the runner
            return await self._bench.runner()(prompt)

        return await self.operate("a run", work) or STOPPED

    async def run_agent(self, prompt: Prompt, schema: Json | None = None) -> RunResult:
        """Answer a prompt with our own loop."""
        bench = self._bench
        held = self.held
        prompt = with_attachments_of(held, prompt)
        take_steering = self.accept_steering()
        spec = await bench.prepare_run(RunRequest(prompt=prompt, schema=schema))
        spec.take_steering = take_steering
        self.take_queued(held)
        result = await Run(bench.session, spec, prompt).execute()
        await bench.finish_turn(result)
        return result

    def accept_steering(self) -> Callable[[], list[Prompt]]:
        """Accept mid-run messages for the rest of this operation.

        Returns the function that its run calls between steps to take them.
        """
        self.steerable = self.busy
        self._bench.channel.publish(Changed(topic="queue"))
        return lambda: self.take_queued([queued for queued in self.queue if queued.steers])

    def enqueue(self, prompt: Prompt, *, steers: bool = True) -> None:
        self.queue.append(Queued(prompt=prompt, steers=steers))
        self._bench.channel.publish(Changed(topic="queue"))

    def take_queued(self, taken: list[Queued]) -> list[Prompt]:
        if taken:
            self.queue = [queued for queued in self.queue if not any(queued is other for other in taken)]
            self._bench.channel.publish(Changed(topic="queue"))
        return [queued.prompt for queued in taken]

    async def stop(self) -> None:
        """Cancel the current operation, and wait until it has recorded how it ended."""
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])

    def _set_activity(self, name: str | None) -> None:
        self.activity = name
        self._bench.channel.publish(Changed(topic="busy"))
