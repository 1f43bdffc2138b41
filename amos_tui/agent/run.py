"""One run: from a prompt to an answer, through any number of steps."""

import asyncio
from secrets import token_hex

from msgspec.structs import replace

from amos_tui.agent.compaction import make_room
from amos_tui.agent.dispatch import Dispatcher
from amos_tui.agent.envelope import Envelope
from amos_tui.agent.image_limits import with_images_that_fit
from amos_tui.agent.intake import feedback, take_in
from amos_tui.agent.news import news
from amos_tui.agent.refused_history import leave_out_refused
from amos_tui.agent.spec import RunResult, RunSpec
from amos_tui.agent.stream import ReplyStream
from amos_tui.context.budget import Budget
from amos_tui.context.timing import Trigger
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import ProviderError
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.calls import MAIN, Phase, RequestSent
from amos_tui.schema.events.conversation import ModelReplied, Noticed, Rerouted, RunStarted
from amos_tui.schema.messages import Message, Prompt
from amos_tui.schema.models import ModelRequest, Reply
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.tokens import estimate_text
from amos_tui.session.journal import Session

WRAP_UP = "The step limit is reached. Without tools, say what is done and what is left."
OVERFLOW_SHRINK = 0.75


class Run(Envelope):
    """The agent loop. Chat turns, delegates, workers and a routine's tasks differ only in their `RunSpec`."""

    def __init__(self, session: Session, spec: RunSpec, prompt: Prompt) -> None:
        super().__init__(session, spec.hooks)
        self.spec, self._prompt = spec, prompt
        self._text = ""
        self._committed_to_route = False
        self._warned_of_cut = False

    async def start(self) -> None:
        spec = self.spec
        situation = {} if self.session.state.situation else spec.opening_situation(self.session)
        started = RunStarted(
            route=spec.route,
            mode=spec.permissions.mode,
            runner=spec.runner,
            situation=situation,
            unattended=spec.unattended,
        )
        await self._take_in(self._prompt, started)

    async def wind_down(self) -> None:
        self.result = replace(self.result, text=self._text)

    async def _take_in(self, prompt: Prompt, started: RunStarted | None = None) -> None:
        session = self.session
        room = self.spec.budget(session) if prompt.attachments else 0
        said, captures = take_in(session, prompt, room, steering=started is None)
        opening: list[Event] = [started, *news(session.state, self.spec.workspace)] if started else []
        await session.append(*opening, *self.spec.due_state_messages(session), *said, captures=captures)

    async def _steer(self, prompts: list[Prompt]) -> None:
        """Add the user's mid-run messages. They have left the queue, so a stop must not split them."""
        for prompt in prompts:
            await self._take_in(prompt)

    async def work(self) -> RunResult:
        """Ask the model and run its calls, until it answers or a limit is reached."""
        session, spec = self.session, self.spec
        for _ in range(spec.max_steps):
            reply = await self._ask_model("generation")
            if calls := list(session.state.awaited_calls.values()):
                await Dispatcher(session, spec, spec.budget(session), self.blocked).run(calls)
                advice = [await hooks.after_step(session) for hooks in spec.hooks]
            elif reply.stop == "pause":
                advice = ["Carry on."]
            elif ending := _unfinished(reply):
                return ending
            else:
                advice = [await hooks.review_answer(session, self._text) for hooks in spec.hooks]
                if not any(advice):
                    for hooks in spec.hooks:
                        self._text = hooks.final_text(self._text)
                    return RunResult(status="done")
            notices = [feedback("\n".join(filter(None, advice)))] if any(advice) else []
            if notices := news(session.state, spec.workspace) + notices:
                await session.append(*notices)
            if steering := spec.take_steering():
                await to_completion(self._steer(steering))
        await session.append(feedback(WRAP_UP))
        await self._ask_model("wrap-up")
        return RunResult(status="limit", reason=f"Reached the limit of {plural(spec.max_steps, 'step')}.")

    async def _ask_model(self, phase: Phase) -> Reply:
        """Call the model and commit its reply.

        An overflow, a refused part of the history and an empty reply each get one more try. An outage moves on to
        the fallbacks.
        """
        session, spec = self.session, self.spec
        trigger: Trigger | None = None
        was_empty = False
        while True:
            budget = await make_room(session, spec, trigger)
            # A pin can arrive during any await. A state message that stays due must not fill the disk.
            stored = None
            while (due := spec.due_state_messages(session)) and due != stored:
                await session.append(*due)
                stored, budget = due, spec.budget(session)
            stream = ReplyStream(session)
            try:
                reply = await self._call(phase, budget, stream)
                if was_empty or reply.stop != "end" or reply.message.calls or reply.message.text.strip():
                    break
                was_empty = True
                await session.append(Noticed(text="The reply was empty. Trying once more.", level="warning"))
            except asyncio.CancelledError:
                await to_completion(stream.save())  # it may have ended, with only its ledger entry pending
                raise
            except ProviderError as error:
                if await leave_out_refused(session, spec, error):
                    continue
                if error.failure == "overflow" and not trigger:
                    trigger = "overflow"
                    await self._shrink_window(budget, error)
                elif error.failure == "outage" and self._has_fallback(stream):
                    await self._fall_back(error)
                else:
                    raise
        self._committed_to_route = True
        await self._commit_reply(reply, stream, budget, keep_calls=phase != "wrap-up")
        return reply

    def _has_fallback(self, stream: ReplyStream) -> bool:
        return bool(self.spec.route.fallbacks) and not (self._committed_to_route or stream.spoke)

    async def _call(self, phase: Phase, budget: Budget, stream: ReplyStream) -> Reply:
        session, prefix = self.session, self.spec.prefix(self.session)
        history = [item.message for item in session.state.window.items.values()]
        messages, left_out = with_images_that_fit(history, self.spec.route.target)
        if left_out:
            await session.append(Noticed(text=left_out, level="warning"))
        request = ModelRequest(
            instructions=prefix.text,
            tools=prefix.tools,
            messages=messages,
            allow_calls=phase != "wrap-up",
            cache_key=session.id,
        )
        intent = RequestSent(
            target=self.spec.route.target,
            purpose=MAIN,
            phase=phase,
            estimated_input_tokens=budget.total,
            head_estimate=prefix.estimate,
        )
        return await self.spec.caller.call(
            session, intent, request, stream, lambda: self._has_fallback(stream)
        )

    async def _commit_reply(
        self, reply: Reply, stream: ReplyStream, budget: Budget, keep_calls: bool
    ) -> None:
        message = self._with_unique_ids(reply.message)
        if message.calls and (not keep_calls or reply.stop in ("length", "refusal")):
            message = replace(
                message, calls=(), native=None
            )  # a call from a reply that was cut short never runs
        thought = (stream.usage.reasoning or estimate_text(stream.reasoning)) if message.native else 0
        events: list[Event] = [
            ModelReplied(message=message, reasoning=stream.reasoning, reasoning_tokens=thought)
        ]
        reported, window = stream.usage.input, self.session.state.window
        if reported and not self._warned_of_cut and window.looks_cut(reported, budget.total):
            self._warned_of_cut = True
            text = (
                f"The server may have cut the prompt: about {budget.total:,} tokens were sent, and it counted "
                f"{reported:,}. Check its context length (OLLAMA_CONTEXT_LENGTH, or -c for llama.cpp), and give "
                "the same figure to --context-window. Or its chat template leaves out the tools. "
                "/context request shows what was sent."
            )
            events.append(Noticed(text=text, level="warning"))
        self.session.note_written_by_model(message)
        await self.session.append(*events)
        self._text = self.session.clean_text(message.text)

    def _with_unique_ids(self, message: Message) -> Message:
        """Give each call a unique id. Some servers give none, and some give the same one every time."""
        if not message.calls:
            return message
        window = self.session.state.window
        taken = {""} | {window.items[i].message.call_id for ids in window.steps.values() for i in ids}
        calls = []
        for call in message.calls:
            call_id = f"call_{token_hex(8)}" if call.id in taken else call.id
            calls.append(replace(call, id=call_id, name=call.name or "unnamed"))
            taken.add(call_id)
        return replace(message, calls=tuple(calls))

    async def _shrink_window(self, budget: Budget, error: ProviderError) -> None:
        """Lower the window size after an overflow, since the provider knows better than our figure.

        Raises `error` if nothing could be folded anyway.
        """
        route, window = self.spec.route, self.session.state.window
        if len(window.items) <= 1:
            raise error
        smaller = max(int(budget.total * OVERFLOW_SHRINK), int((budget.total - window.total) * 1.5))
        self.spec.route = replace(
            route, target=replace(route.target, window=min(smaller, route.target.window))
        )
        await self.session.append(Noticed(text=f"Compacting, to try once more: {error}", level="warning"))

    async def _fall_back(self, error: ProviderError) -> None:
        route = self.spec.route
        target, *rest = route.fallbacks
        reason = f"fallback: {route.target.model} was unavailable" + (
            f" ({one_line(error.said, 80)})" if error.said else ""
        )
        self.spec.route = replace(
            route, target=target, source="fallback", reason=reason, fallbacks=tuple(rest)
        )
        await self.session.append(Rerouted(route=self.spec.route))


def _unfinished(reply: Reply) -> RunResult | None:
    if reply.stop == "length":
        return RunResult(
            status="limit", reason="The reply hit the output cap. Say “go on”, or raise max_output_tokens."
        )
    if reply.stop == "refusal":
        return RunResult(
            status="failed", reason=f"The model refused to answer. {one_line(reply.why, 1000)}".strip()
        )
    if not reply.message.text.strip():
        return RunResult(
            status="failed", reason="The model sent an empty reply. Try again, or try another model."
        )
    return None
