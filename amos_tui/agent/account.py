"""Enforcing the caps of one session, including its helpers and sub-runs."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, get_args

from msgspec.structs import replace

from amos_tui.config.sections import connectors
from amos_tui.config.sections.limits import LimitSettings
from amos_tui.config.settings import Settings
from amos_tui.routing.amounts import amount_label, parse_amount, parse_price
from amos_tui.routing.caps import Cap, CapUsage, Price, affordable_output, need, usage_of_cap
from amos_tui.routing.ledger import by_purpose, in_words, read_ledger
from amos_tui.schema.errors import BlockedError, LimitError, UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.events.conversation import RunEnded, RunStarted
from amos_tui.schema.events.limits import CapSet, Measure, Scope
from amos_tui.schema.live import Activity, Changed
from amos_tui.schema.models import Target
from amos_tui.schema.ports import Interaction, Question
from amos_tui.schema.text import plural
from amos_tui.session.journal import Session
from amos_tui.state.spend import Spend
from amos_tui.store import events

Amounts = dict[tuple[Scope, Measure], float | None]
REQUESTS_OFFERED = 2  # the least that an offered raise leaves room for
STOP, FREE, SEND_ANYWAY = "Stop", "It is free", "Use it anyway, uncounted by the cap"


def configured_caps(settings: Settings) -> Amounts:
    limits = settings.get(LimitSettings)
    return {
        (scope, kind): getattr(getattr(limits, scope), kind)
        for scope in get_args(Scope)
        for kind in get_args(Measure)
    }


class Account:
    """Tracks a session's usage against its caps, and asks the user when one is reached.

    A run's caps cover the current operation, which may also be a compaction or a routine.
    """

    def __init__(
        self,
        root: Session,
        configured: Callable[[], Amounts],
        price: Price,
        give_price: Callable[[Target, connectors.Price], None],
        user: Interaction,
    ) -> None:
        self.root, self.configured, self._price, self._user = root, configured, price, user
        self._give_price = give_price
        self._remembered: Amounts = {}  # from the log: they can tighten the settings, never loosen them
        self.chosen: Amounts = {}  # in this launch
        # The seq after which the calls of the latest operation that made any are logged.
        self.latest_operation = 0
        self.in_operation = False  # of the workbench's; a run outside one is an operation by itself
        self._unpriced_allowed: set[str] = set()
        self._asking = asyncio.Lock()
        self._changed, self._room = asyncio.Event(), asyncio.Event()
        self.begin_operation()
        root.channel.subscribe(self._follow)

    async def load(self) -> None:
        for logged in await self.root.store.read(events.latest, self.root.id, (CapSet,)):
            assert isinstance(logged.event, CapSet)
            self._remembered[logged.event.scope, logged.event.kind] = logged.event.amount

    def begin_operation(self) -> None:
        self._spend, self._began, self._first_seq = Spend(), time.monotonic(), self.root.state.seq
        self._raised: Amounts = {}
        self._inherited: Amounts = {}
        self._how_to_raise: dict[Measure, str] = {}
        self._earlier_seconds = 0.0
        self._under_way: list[tuple[str, RequestSent]] = []
        self._stopped: LimitError | None = None
        self._room.set()

    def carry_on(
        self, spend: Spend, seconds: float, caps: Amounts, raised: Amounts, how_to_raise: dict[Measure, str]
    ) -> None:
        """Continue an earlier operation: its spend and time count, and its caps hold too.

        The user has just `raised` some, whatever gave them. `how_to_raise` is the advice at one of its caps.
        """
        self._raised, self._how_to_raise = raised, how_to_raise
        self._spend, self._earlier_seconds, self._inherited = spend, seconds, caps
        self._caps_changed()

    def caps(self) -> list[Cap]:
        """The caps in force, from the settings, the session's log and the user's choices in this launch."""
        amounts = _tightened(self.configured(), self._remembered) | self.chosen
        amounts = _tightened(amounts, self._inherited) | self._raised
        return [
            Cap(scope=scope, kind=kind, amount=amount) for (scope, kind), amount in amounts.items() if amount
        ]

    async def set_cap(self, scope: Scope, kind: Measure, amount: float | None) -> None:
        await self.root.append(CapSet(scope=scope, kind=kind, amount=amount))
        self.chosen[scope, kind] = amount
        self._raised.pop((scope, kind), None)
        self._inherited.pop((scope, kind), None)
        self._caps_changed()

    async def forget_cap(self, scope: Scope, kind: Measure) -> None:
        """Remove the session's own cap, so that the settings decide."""
        if self._remembered.pop((scope, kind), None) or self.chosen.get((scope, kind)):
            await self.set_cap(scope, kind, None)
        self.chosen.pop((scope, kind), None)
        self._caps_changed()

    async def cap_usage(self, *, running: bool = True) -> list[CapUsage]:
        caps = self.caps()
        seconds = {"run": time.monotonic() - self._began if running else 0.0, "session": 0.0}
        if any((cap.scope, cap.kind) == ("session", "seconds") for cap in caps):
            ends = await self.root.store.read(events.latest, self.root.id, (RunEnded,))
            past = (
                end.event.seconds or 0
                for end in ends
                if isinstance(end.event, RunEnded) and end.seq <= self._first_seq
            )
            seconds["session"] = sum(past) + seconds["run"]
        seconds["run"] += self._earlier_seconds
        spends = {"run": self._spend, "session": self.root.state.spend}
        return [
            CapUsage(cap=cap, spent=seconds[cap.scope])
            if cap.kind == "seconds"
            else usage_of_cap(cap, spends[cap.scope], (sent for _, sent in self._under_way), self._price)
            for cap in caps
        ]

    async def fit(self, intent: RequestSent) -> RequestSent:
        """Return `intent` once it fits the caps, with a lower output cap if little is left."""
        while True:
            async with self._asking:
                cap_usage = await self.cap_usage()
                output, fitted = affordable_output(intent, cap_usage, self._price), intent
                if any(each.cap.kind in ("cost", "tokens") for each in cap_usage):  # or the reply has no end
                    fitted = replace(intent, target=replace(intent.target, output_cap=output))
                if await self._fits(fitted, cap_usage):
                    return fitted
            await self._room.wait()

    async def reserve(self, session: Session, sent: RequestSent) -> None:
        """Hold room under the caps for a request until it ends. Asks the user if it does not fit."""
        while True:
            async with self._asking:
                if await self._fits(sent, await self.cap_usage()):
                    return self._under_way.append((session.id, sent))
            await self._room.wait()

    async def watch_clock(self) -> NoReturn:
        """Watch the caps on time. Raises LimitError when one is reached and the user does not raise it."""
        while True:
            self._changed.clear()
            async with self._asking:
                timers = [each for each in await self.cap_usage() if each.cap.kind == "seconds"]
                nearest = min(timers, key=lambda each: each.left, default=None)
                if nearest and nearest.left <= 0:
                    await self._offer_raise(nearest, 0)
                    continue
            with suppress(TimeoutError):
                async with asyncio.timeout(nearest.left if nearest else None):
                    await self._changed.wait()

    async def _fits(self, sent: RequestSent, cap_usage: list[CapUsage]) -> bool:
        """Whether the request fits every cap.

        If not, it is worth checking again once `_room` is set: the user has changed something, or a call under
        way has ended and so given back what it held and did not use.
        """
        for each in cap_usage:
            needed = need(each.cap.kind, sent, self._price)
            if needed is None and sent.target.owner not in self._unpriced_allowed:
                await self._offer_unpriced(each.cap, sent.target)
                return False
            if needed is not None and needed > each.left:
                if self._under_way and each.cap.kind != "calls":
                    self._room.clear()
                else:
                    await self._offer_raise(each, needed)
                return False
        return True

    async def _offer_unpriced(self, cap: Cap, target: Target) -> None:
        problem = f"The price of {target.model} is unknown, so the cap of {cap.label} cannot be kept."
        advice = "Give its price with /model price INPUT OUTPUT or /model price free, or cap tokens instead."
        detail = "Type its USD for a million tokens in and out.\nFor example: 2.5 / 10"
        question = Question(text=problem, detail=detail, options=(STOP, FREE, SEND_ANYWAY))
        while (answer := await self._ask(question, advice)) != SEND_ANYWAY:
            try:
                return self._give_price(target, parse_price("free" if answer == FREE else answer))
            except UsageError as error:
                question = replace(question, detail=str(error))
        return self._unpriced_allowed.add(target.owner)

    async def _offer_raise(self, reached: CapUsage, needed: float) -> None:
        cap = reached.cap
        more = ""
        if cap.kind in ("cost", "tokens"):
            more = f", and the next request may take up to {amount_label(cap.kind, needed)}"
        problem = f"Reached the {cap.scope}'s cap of {cap.label}: {reached.label}{more}."
        offer = cap.amount * 2
        while offer <= reached.spent + reached.held + needed * REQUESTS_OFFERED:
            offer *= 2
        option = f"Raise it to {amount_label(cap.kind, offer)}"
        if cap.scope == "run":
            option += " for this run"
        since = self._first_seq if cap.scope == "run" else 0
        entries = await self.root.store.read(read_ledger, self.root.id, since)
        groups = by_purpose(entries).items()
        detail = "\n".join(
            f"{in_words(purpose)}: {plural(spend.calls, 'call')}, {spend.label}" for purpose, spend in groups
        )
        advice = (cap.scope == "run" and self._how_to_raise.get(cap.kind)) or (
            f"Raise it with /spend cap {cap.scope} {cap.kind} AMOUNT, or the option or setting that gave it."
        )
        question = Question(text=problem, detail=detail, options=(STOP, option))
        while (answer := await self._ask(question, advice)) != option:
            try:
                offer = parse_amount(cap.kind, answer)
                break
            except UsageError as error:
                question = replace(question, detail=f"{detail}\n{error}")
        if cap.scope == "session":
            await self.set_cap(cap.scope, cap.kind, offer)
        else:
            self._raised[cap.scope, cap.kind] = offer
            self._caps_changed()

    async def _ask(self, question: Question, advice: str) -> str:
        """Ask the user at a cap, and raise LimitError unless they go on.

        One stop answers for the whole operation.
        """
        if not self._stopped:
            self.root.channel.publish(Activity(label="paused at a cap"))
            with suppress(BlockedError):
                if (answer := await self._user.ask(question)) and answer.capitalize() != STOP:
                    return answer
            self._stopped = LimitError(f"{question.text} {advice}")
        raise self._stopped

    def _caps_changed(self) -> None:
        self._stopped = None
        self._changed.set()
        self._room.set()
        self.root.channel.publish(Changed(topic="caps"))

    def _follow(self, signal: object) -> None:
        event = signal.event if isinstance(signal, Logged) else None
        if isinstance(event, RunStarted) and not self.in_operation:
            self.begin_operation()
        elif isinstance(event, CallEnded):
            self._spend.add(event)
            self.latest_operation = self._first_seq
            for index, (session, sent) in enumerate(self._under_way):
                if (session, sent.target) == (event.session, event.target):
                    del self._under_way[index]
                    self._room.set()
                    break


def _tightened(amounts: Amounts, by: Amounts) -> Amounts:
    return amounts | {
        key: min(filter(None, [cap, amounts.get(key)]), default=None) for key, cap in by.items()
    }
