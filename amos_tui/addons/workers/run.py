"""One start or resume of a worker, on the one agent loop."""

import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial

from msgspec.structs import replace

from amos_tui.addons.workers import citations, drafts, receipt_text, retrieval, summary
from amos_tui.addons.workers import last_prefix as last_prefix
from amos_tui.addons.workers.actions import left_undone
from amos_tui.addons.workers.answer_checks import AnswerChecks
from amos_tui.addons.workers.audio import transcribed
from amos_tui.addons.workers.evidence import GivenChunks, Item
from amos_tui.addons.workers.evidence_block import evidence_block, partly_supplied
from amos_tui.addons.workers.follow_up import look_back
from amos_tui.addons.workers.gaps import NotReadyError
from amos_tui.addons.workers.gate import Gate
from amos_tui.addons.workers.history import WorkerSessionState
from amos_tui.addons.workers.host import Host, WorkerResult
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.prompt import instructions
from amos_tui.addons.workers.receipt import ReceiptBuilder
from amos_tui.addons.workers.tools import knowledge
from amos_tui.addons.workers.tools.context import Invoke, WorkerToolContext
from amos_tui.addons.workers.tools.sources import SourceTools
from amos_tui.addons.workers.tools.wiring import open_toolbox
from amos_tui.addons.workers.tracing import Spans
from amos_tui.addons.workers.writes import Writes
from amos_tui.agent.run import Run
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import ModelReplied, Noticed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.workers import WorkerEnded, WorkerStarted
from amos_tui.schema.live import Announcement
from amos_tui.schema.messages import Prompt
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.store import workers

NO_INPUT = "Begin."
log = logging.getLogger(__name__)


class WorkerRun:
    """Runs a plan that is ready: gathers its evidence, opens its tools, and saves its receipt."""

    def __init__(
        self, host: Host, plan: Plan, worker_state: WorkerSessionState | None, invoke: Invoke
    ) -> None:
        if not plan.ready:
            raise NotReadyError(plan.worker.title, plan.gaps)
        self.host, self.plan, self.session, self.worker_state = host, plan, host.session, worker_state
        self.receipt_builder = ReceiptBuilder.open(
            plan, host.session, worker_state.paused if worker_state else None
        )
        self._held_to_schema = False
        self.given = GivenChunks(host.session, plan.bound)
        self.answer_checks = AnswerChecks(host, plan, self.receipt_builder, self.given)
        self.worker_context = WorkerToolContext(
            host, plan.worker, self.receipt_builder.details, self.answer_checks.take_question, invoke
        )

    async def execute(self, prompt: Prompt) -> WorkerResult:
        host, plan, session = self.host, self.plan, self.session
        assert plan.route
        async with AsyncExitStack() as held:
            held.callback(session.channel.subscribe(self._follow))
            held.enter_context(Spans(host, self.receipt_builder.receipt))
            for name in plan.bound:
                await self.answer_checks.approve_read(name)
            spec = await host.base(prompt, plan.route)
            plan.route = spec.route  # its server may have told us its window by now
            # A missing key stops the run here, before anything is stored.
            await spec.caller.models.provider(spec.route.target)
            heard = [await transcribed(host, spec.caller, plan, name, audio) for name, audio in plan.audio]
            prompt = replace(prompt, text="\n\n".join(filter(str.strip, [prompt.text, *heard])) or NO_INPUT)
            query = (
                prompt.text
                if plan.run_inputs.input in prompt.text
                else f"{plan.run_inputs.input}\n{prompt.text}"
            )
            await self.given.load()
            earlier = await look_back(session, self.given)
            items = await retrieval.gather(host, plan, query, earlier)
            approve = partial(self.answer_checks.approve_read, by_tool=True)
            source_tools = SourceTools(
                plan.bound, self.given, approve, self.receipt_builder.note_reads
            ).offered()
            spec.toolbox = await open_toolbox(self.worker_context, source_tools, plan.tools, self.given, held)
            started = await self._record_start(prompt, items)
            block = evidence_block(plan.bound, items, earlier.outdated) if items or source_tools else ""
            await self._configure(spec, block, armed=bool(block or self.given.numbers or prompt.attachments))
            await last_prefix.keep(
                session,
                started,
                last_prefix.LastPrefix(instructions=spec.instructions, tools=spec.toolbox.offered()),
            )
            run = Run(session, spec, prompt)
            try:
                with run.catching(before_start=True):  # a worker that fails its checks still gets a receipt
                    for phase in ("bind", "pre-run"):
                        await self.answer_checks.judge(phase)
                        await drafts.keep(session, self.receipt_builder)
                    await run.execute()
            finally:
                result = await to_completion(self._end(run.result))
        return result

    def _follow(self, signal: object) -> None:
        if isinstance(signal, Logged):
            action, event = self.receipt_builder.follow(signal), signal.event
            if isinstance(event, ModelReplied) and event.message.text.strip():
                self.answer_checks.said.append(event.message.text)
            elif isinstance(event, ToolFinished):
                self.host.listener.on_tool(event, self.session.clean(action)[0] if action else None)

    async def _record_start(self, prompt: Prompt, items: Sequence[Item]) -> WorkerStarted:
        plan, session, worker_state = self.plan, self.session, self.worker_state
        worker, store = plan.worker, session.store
        chunks, captures = self.given.record(items)
        self.receipt_builder.note_reads(items)
        started = WorkerStarted(
            run_id=self.receipt_builder.receipt["runId"],
            worker=worker.key,
            path=worker.place or None,
            version=worker_state.started.version
            if worker_state
            else await store.write(workers.record_version, worker.key, worker.text, "as opened"),
            input=plan.run_inputs.input,
            chunks=chunks,
            summary=summary.opening(plan, items, resumed=bool(worker_state and worker_state.question)),
        )
        gaps = [gap for gap in plan.gaps if gap.code != "trigger_off"]  # a trigger may be what started it
        notes = [gap.message for gap in gaps if not worker_state or gap.subject.startswith("source:")]
        notes += partly_supplied(plan.bound, items).values()
        pins = {name: bound.state.revision for name, bound in plan.bound.items()}
        kept = {"order": session.clean(replace(plan.run_inputs, input=""))[0], "pins": pins}
        await store.write(workers.put, worker.key, "order", started.run_id, kept)
        session.in_instructions = {item.number for item in items}
        await session.append(
            started, *(Noticed(text=note, level="warning") for note in notes), captures=captures
        )
        if not session.info.title:
            await session.update_info(title=one_line(f"{worker.definition.name}: {prompt.text}", 60))
        return started

    async def _configure(self, spec: RunSpec, evidence: str, armed: bool) -> None:
        """Add the worker's instructions, hooks and limits to `spec`.

        It is changed in place, since the user's hooks hold a reference to it.
        """
        host, plan, store, receipt = self.host, self.plan, self.session.store, self.receipt_builder.receipt
        remembered = await knowledge.facts(store, plan.worker), await knowledge.pages(store, plan.worker)
        gate = Gate(host, spec, plan.worker.definition.blueprint.gate, self.receipt_builder)
        await gate.arm(armed)
        self._held_to_schema = bool(spec.instructions)  # by the user, with --schema
        self.answer_checks.last_only |= self._held_to_schema
        spec.instructions[:0] = instructions(plan, evidence, receipt["startedAt"], *remembered)
        spec.interaction, spec.runner = gate, "worker"
        spec.max_steps = host.max_steps or host.settings.get(WorkerSettings).max_steps
        spec.hooks += [Writes(plan, receipt), gate, self.answer_checks]
        spec.state_messages = {}  # the user's notes are not the worker's
        if host.depth:
            spec.take_steering = list  # mid-run messages go to the invoking worker
        host.listener.on_spec(spec)

    async def _end(self, ran: RunResult) -> WorkerResult:
        answer_checks, session = self.answer_checks, self.session
        question = answer_checks.question if answer_checks.paused else None
        result = replace(
            ran,
            text="" if answer_checks.rejected else ran.text if self._held_to_schema else answer_checks.output,
        )
        receipt = self.receipt_builder.close(result, answer_checks.cited, paused=bool(question))
        receipt |= session.clean(receipt)[0]
        try:
            await session.store.write(workers.save_receipt, self.plan.worker.key, receipt)
            if self.host.receipts:
                await self.host.receipts.save(receipt)
        except Exception as error:  # noqa: BLE001 (the work is done, whatever a host's store raises)
            self._unsaved(receipt, error)
        try:
            await session.append(
                WorkerEnded(receipt=receipt, summary=receipt_text.closing(receipt), question=question)
            )
        except StoreError as error:
            self._unsaved(receipt, error)
        if result.status == "done" and (undone := left_undone(receipt)):
            result = replace(result, status="failed", reason=undone)
        cited = [] if answer_checks.last_only else citations.by_file(receipt.get("citations", ()))
        ended = WorkerResult(
            status=result.status,
            text=result.text,
            reason=result.reason,
            footnotes="\n- ".join(["Sources:", *cited]) if cited else "",
            receipt=receipt,
            question=question,
        )
        self.host.listener.on_end(ended)
        return ended

    def _unsaved(self, receipt: Json, error: Exception) -> None:
        log.error("a receipt was not saved", exc_info=error)
        receipt["metadata"]["receiptPersistence"] = "failed"
        text = f"The receipt was not saved ({error}). The work is done, so don't run it again for that."
        self.session.channel.publish(Announcement(text=text, level="warning"))
