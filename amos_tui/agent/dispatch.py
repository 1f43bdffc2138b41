"""Running the tool calls of one reply: reads and sub-agents in parallel, and everything else in order."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from amos_tui.agent.approval import ask_user, fingerprint, rule_on
from amos_tui.agent.masks_in_calls import advice_on, mask_in
from amos_tui.agent.receipts import Receipt
from amos_tui.agent.recorder import NOBODY_TO_ASK, ActionRecorder, never_started
from amos_tui.agent.spec import RunSpec
from amos_tui.context.budget import Budget, range_limit, result_limit, room_for_results
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import BadCallError, BlockedError, RefusedError, StoreError, ToolError
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.live import Activity
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import BAD_CALL
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Action, ToolContext

MAX_PARALLEL = 8


@dataclass
class _OpenCall:
    call: ToolCall
    recorder: ActionRecorder
    task: "asyncio.Task[None] | None" = None  # None if it never starts


class Dispatcher:
    """Authorizes, runs and records the tool calls of one reply.

    If it is cancelled, the calls that had started get their results here, and the rest from `settle`.
    """

    def __init__(self, session: Session, spec: RunSpec, budget: Budget, blocked: dict[str, str]) -> None:
        self.session, self.spec = session, spec
        self.blocked = blocked  # as in `Envelope`
        self._budget, self._limits = budget, (result_limit(spec.route.target), range_limit(budget))
        self._open: list[_OpenCall] = []

    async def run(self, calls: Sequence[ToolCall]) -> None:
        if by_model := [call for call in calls if call.id in self.session.state.awaited_calls]:
            self._limits = room_for_results(
                self.session.state.window, self._budget, self._limits[0], len(by_model)
            )
        try:
            for call in calls:
                async with AsyncExitStack() as turn:
                    await self._begin(self.spec.toolbox.understand(call) if by_model else call, turn)
            await self._finish_open()
        except BaseException:
            await to_completion(self._abandon_open())
            raise

    async def _begin(self, call: ToolCall, turn: AsyncExitStack) -> None:
        name, summary = self.spec.toolbox.label(call.name), one_line(call.arguments, 80)
        intent = ToolStarted(call_id=call.id, tool=name, summary=summary, effect="read")
        opened = _OpenCall(call, recorder := ActionRecorder(self.session, intent, call.arguments))
        action = None
        try:
            action = await self._authorize(call, recorder, turn)
        except RefusedError as refusal:
            if refusal.advice and self.spec.unattended:
                self.blocked[f"{name} {recorder.intent.summary}"] = refusal.advice
            recorder.result = never_started("denied", str(refusal))
        except BlockedError as error:
            self.blocked[f"{name} {recorder.intent.summary}"] = error.advice
            recorder.result = never_started("denied", str(error))
        except BadCallError as error:
            recorder.result = never_started("failed", str(error), BAD_CALL)
        except (ToolError, OSError) as error:
            mask = mask_in(call)
            recorder.result = never_started("failed", str(error) + (f"\n{advice_on(mask)}" if mask else ""))
        self._open.append(opened)  # from here on, a cancellation knows that it has not started
        if action:
            await recorder.begin(action)
            self.session.channel.publish(Activity(label=f"running {name}"))
            opened.task = asyncio.create_task(recorder.run(action))
            if action.effect != "read" or action.alone:
                await self._finish_open()
            while (
                len(running := [o.task for o in self._open if o.task and not o.task.done()]) >= MAX_PARALLEL
            ):
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

    async def _authorize(self, call: ToolCall, recorder: ActionRecorder, turn: AsyncExitStack) -> Action:
        """Prepare the call and get it allowed, filling in its intent as that becomes known."""
        session, spec = self.session, self.spec
        tool = spec.toolbox.find(call.name)
        spec.workspace.require_present()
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
            range_tokens=self._limits[1],
            capacity=self._budget.capacity,
            by_model=call.id in session.state.awaited_calls,
            permissions=spec.permissions,
        )
        action = await tool.prepare(arguments, context)
        if spec.write_turn and action.effect != "read":
            await self._finish_open()
            if spec.write_turn.locked():
                session.channel.publish(Activity(label="waiting for its turn to write"))
            await turn.enter_async_context(spec.write_turn)
            action = await tool.prepare(arguments, context)  # for the files as the others have left them
        if missing := {name for name, _ in action.steps} - spec.toolbox.tools.keys():
            raise RefusedError(f"It needs {min(missing)}, which is switched off.")
        recorder.intent = replace(
            recorder.intent,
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
                raise RefusedError(reason, hooks.refusal_advice)
        allowed_by = (
            ruling.why if ruling.answer == "allow" else await ask_user(session, spec, call, action, ruling)
        )
        spec.workspace.require_present()
        recorder.intent = replace(recorder.intent, approval=allowed_by)
        return action

    async def _finish_open(self) -> None:
        """Commit the open calls' results in the order of the calls, which some providers insist on."""
        while self._open:
            if task := self._open[0].task:
                await asyncio.wait([task])
            opened = self._open.pop(0)
            await self._store(receipt := self._receipt(opened.recorder))
            for hooks in self.spec.hooks:
                await hooks.after_tool(self.session, opened.call, receipt.event, receipt.captured.body)

    async def _abandon_open(self) -> None:
        abandoned, self._open = self._open, []
        tasks = [opened.task for opened in abandoned if opened.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for opened in abandoned:
            await opened.recorder.find_changes()
            await self._receipt(opened.recorder).commit()

    def _receipt(self, recorder: ActionRecorder) -> Receipt:
        if recorder.result.outcome.detail == NOBODY_TO_ASK:
            self.blocked[f"{recorder.intent.tool} {recorder.intent.summary}"] = recorder.advice
        return recorder.receipt(self._limits[recorder.result.requested_range])

    async def _store(self, receipt: Receipt) -> None:
        """Commit a receipt, asking the user whether to retry if the store fails.

        The tool has run, so pausing is better than losing its result.
        """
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
