"""Running the calls of one reply. Reads go side by side, and everything else in order."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from amos_tui.agent.approval import RefusedError, ask_user, fingerprint, rule_on
from amos_tui.agent.receipts import Receipt
from amos_tui.agent.spec import RunSpec
from amos_tui.context.budget import Budget, deliberate_limit, result_limit, room_for_results
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import AmosError, BadCallError, BlockedError, StoreError, ToolError
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import BAD_CALL, Outcome, Status
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.session.journal import Session
from amos_tui.store import file_changes
from amos_tui.store.database import Db
from amos_tui.tools.tool import Action, ToolContext, ToolResult

MAX_PARALLEL_READS = 8
log = logging.getLogger(__name__)


@dataclass
class _Job:
    call: ToolCall
    intent: ToolStarted
    action: Action | None = None
    task: "asyncio.Task[ToolResult] | None" = None
    refusal: ToolResult | None = None  # its result, if it never starts
    began: float = field(default_factory=time.monotonic)
    seconds: float | None = None


class Dispatcher:
    """If it is cancelled, the calls that had started get their results here, and the rest from `settle`."""

    def __init__(self, session: Session, spec: RunSpec, budget: Budget, blocked: list[str]) -> None:
        self.session, self.spec = session, spec
        self.blocked = blocked  # gathers the calls that needed a person, when there was none
        self._budget, self._limits = budget, (result_limit(spec.route.target), deliberate_limit(budget))
        self._open: list[_Job] = []

    async def run(self, calls: Sequence[ToolCall]) -> None:
        if by_model := [call for call in calls if call.id in self.session.state.awaited_calls]:
            self._limits = room_for_results(
                self.session.state.window, self._budget, self._limits[0], len(by_model)
            )
        try:
            for call in calls:
                await self._begin(self.spec.toolbox.understand(call) if by_model else call)
            await self._finish_open()
        except BaseException:
            await to_completion(self._abandon_open())
            raise

    async def _begin(self, call: ToolCall) -> None:
        name, summary = self.spec.toolbox.label(call.name), one_line(call.arguments, 80)
        job = _Job(call, ToolStarted(call_id=call.id, tool=name, summary=summary, effect="read"))
        try:
            action = await self._authorize(job)
        except RefusedError as refusal:
            job.refusal = _never_started("denied", str(refusal))
        except BlockedError as error:
            self.blocked.append(f"{name} {job.intent.summary}")
            job.refusal = _never_started("denied", str(error))
        except BadCallError as error:
            job.refusal = _never_started("failed", str(error), BAD_CALL)
        except (ToolError, OSError) as error:
            job.refusal = _never_started("failed", str(error))
        if job.refusal:
            self._open.append(job)
            return

        def keep_files(db: Db, seq: int) -> None:
            at = self.session.root.state.seq if self.session.parent else seq
            for change in action.changes:
                file_changes.insert(db, self.session.root.id, at, change)

        self._open.append(job)  # from here on, a cancellation knows that it has not started
        await self.session.append(job.intent, also=keep_files, durable=action.effect != "read")
        self.session.channel.publish(Activity(label=f"running {name}"))
        job.task = asyncio.create_task(self._execute(job, action))
        if action.effect != "read" or action.alone or len(self._open) >= MAX_PARALLEL_READS:
            await self._finish_open()

    async def _authorize(self, job: _Job) -> Action:
        session, spec, call = self.session, self.spec, job.call
        tool = spec.toolbox.find(call.name)
        if (arguments := call.parsed()) is None:
            raise BadCallError(
                "The arguments are not a complete JSON object, so nothing ran. Send the call again."
            )
        context = ToolContext(
            session=session,
            workspace=spec.workspace,
            interaction=spec.interaction,
            call_id=call.id,
            result_tokens=self._limits[0],
            deliberate_tokens=self._limits[1],
            capacity=self._budget.capacity,
            by_model=call.id in session.state.awaited_calls,
        )
        job.action = action = await tool.prepare(arguments, context)
        if missing := {name for name, _ in action.steps} - spec.toolbox.tools.keys():
            raise RefusedError(f"It needs {min(missing)}, which is switched off.")
        job.intent = replace(
            job.intent,
            summary=action.summary,
            effect=action.effect,
            fingerprint=fingerprint(call, action),
            sub_run=action.sub_run,
        )
        if action.effect != "read" or action.needs or action.alone:
            await self._finish_open()
        ruling = rule_on(session, spec, tool, call, action)
        for hooks in spec.hooks:
            if reason := await hooks.before_tool(session, call, action):
                raise RefusedError(reason)
        allowed_by = (
            ruling.why if ruling.answer == "allow" else await ask_user(session, spec, call, action, ruling)
        )
        job.intent = replace(job.intent, approval=allowed_by)
        return action

    async def _execute(self, job: _Job, action: Action) -> ToolResult:
        job.began = time.monotonic()
        try:
            return await action.run()
        except BlockedError as error:
            self.blocked.append(f"{job.intent.tool} {action.summary}")
            return ToolResult(content=str(error), outcome=Outcome(status="failed", detail="nobody to ask"))
        except (AmosError, OSError) as error:
            return ToolResult(content=str(error), outcome=Outcome(status="failed"))
        finally:
            job.seconds = time.monotonic() - job.began

    async def _finish_open(self) -> None:
        """Results are committed in the order of the calls, which some providers insist on."""
        while self._open:
            job = self._open[0]
            if job.task:
                await asyncio.wait([job.task])
            receipt = self._receipt(self._open.pop(0))
            await self._store(receipt)
            for hooks in self.spec.hooks:
                await hooks.after_tool(self.session, job.call, receipt.event, receipt.captured.body)

    async def _abandon_open(self) -> None:
        jobs, self._open = self._open, []
        tasks = [job.task for job in jobs if job.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for job in jobs:
            await self._receipt(job).commit()

    def _receipt(self, job: _Job) -> Receipt:
        result = job.refusal or _result_of(job)
        self.session.secrets.add_env_files(self.spec.workspace.root)  # the tool may have written one
        log.info("tool: %s, %s", result.outcome.status, result.outcome.completion)
        limit = self._limits[result.deliberate]
        return Receipt(
            self.session, job.intent, result, arguments=job.call.arguments, limit=limit, seconds=job.seconds
        )

    async def _store(self, receipt: Receipt) -> None:
        """The tool has run, so hold its result and pause rather than lose it."""
        while True:
            try:
                return await receipt.commit()
            except StoreError as error:
                text = f"{receipt.event.tool} has run, but its result is not saved yet. Don't run it again."
                question = Question(
                    text=text, detail=str(error), options=("Try again", "Stop"), free_text=False
                )
                try:
                    answer = await self.spec.interaction.ask(question)
                except BlockedError:
                    answer = "Stop"
                if answer == "Stop":
                    raise


def _never_started(status: Status, message: str, detail: str = "") -> ToolResult:
    return ToolResult(
        content=message, outcome=Outcome(status=status, completion="not_started", detail=detail)
    )


def _result_of(job: _Job) -> ToolResult:
    """For a job whose task, if it had one, has ended."""
    if job.task is None or job.seconds is None:
        return _never_started("cancelled", "The run was stopped first.")
    assert job.action
    doubt = Outcome(completion="settled" if job.action.effect == "read" else "unknown")
    if job.task.cancelled():
        so_far = job.action.partial() if job.action.partial else ToolResult(content="")
        return replace(so_far, outcome=replace(doubt, status="cancelled"))
    if fault := job.task.exception():  # a bug in the tool: it is logged and shown, and the session goes on
        log.error("tool raised", exc_info=fault)
        return ToolResult(content=f"{type(fault).__name__}: {fault}", outcome=replace(doubt, status="failed"))
    return job.task.result()
