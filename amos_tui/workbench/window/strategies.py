"""The compaction strategies that a user can choose, and previews of what they would do now."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from amos_tui.agent.compaction import commit_if_smaller, fold_algorithmically, revise
from amos_tui.agent.condensing import Writer, coverable, summarise
from amos_tui.agent.spec import RunSpec
from amos_tui.config.sections.context import ContextSettings, Strategy
from amos_tui.context.algorithmic import fold
from amos_tui.context.masking import mask_older, older
from amos_tui.context.revision import Revision
from amos_tui.context.stubs import drop_stale_state_messages
from amos_tui.context.summary import to_summarise
from amos_tui.context.timing import Trigger
from amos_tui.schema.errors import AmosError, BlockedError, StoreError
from amos_tui.schema.events.context import CompactionReport
from amos_tui.schema.events.conversation import RunStarted
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import events
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.memory import Memory

Reach = Literal["all", "plugins", "history"]
SUMMARY_TOKENS, ROLLOVER_TOKENS = 1024, 2048
_THINKING_TOKENS = 6000  # a reasoning model spends its output cap on thought first
_MOST_SOURCE_TOKENS = 60_000
_PROMPT_TOKENS = 500  # the writer's instructions and schema


@dataclass
class Compaction:
    """One attempt to compact with a given strategy, and its report."""

    _settings: ContextSettings
    _helpers: Helpers
    _memory: Memory
    session: Session
    spec: RunSpec
    trigger: Trigger
    strategy: Strategy | Literal["rollover"]
    focus: str = ""  # the user's words on what a summary should keep

    def __post_init__(self) -> None:
        total = self.spec.budget(self.session).total
        self._report = CompactionReport(
            strategy=self.strategy, trigger=self.trigger, before=total, after=total
        )
        self._evidence = self.session.root.last_evidence

    async def run(self, reach: Reach = "all") -> CompactionReport:
        skipped = ""
        if self.strategy == "context-compaction":
            skipped = await self._follow_policy(reach)
        elif reach == "plugins":
            skipped = await self._shrink_stores()
        elif self.strategy == "structured-summary":
            await self._summarise()
        elif self.strategy == "observation-masking":
            await self._mask()
        else:
            await fold_algorithmically(self.session, self.spec, self._revise().budget, self.trigger)
        return await self._conclude(skipped)

    async def roll_over(self, kept_turns: int) -> CompactionReport:
        revision, writer = self._revise(), self._writer(ROLLOVER_TOKENS)
        if covered := coverable(revision, older(revision, kept_turns, 0), writer):
            self._report = replace(self._report, helper_requested=True)
            await summarise(self.session, revision.budget, covered, writer, "rollover", self.trigger)
        return await self._conclude("")

    def preview(self) -> tuple[Revision, bool]:
        """Return the revision that compacting would make, without changing anything.

        The flag says that a model would write something of unknown size.
        """
        revision, state, turns = self._revise(), self.session.state, self._settings.keep_turns
        covered = []
        if self.strategy == "structured-summary":
            covered = coverable(revision, to_summarise(revision, turns), self._writer(SUMMARY_TOKENS))
        elif self.strategy == "context-compaction" and self._settings.history == "native":
            from amos_tui.agent.native import native_prefix

            covered = native_prefix(revision, state)
        for item in covered:
            revision.archive(item)
        if self.strategy == "algorithmic":
            fold(revision, state, thorough=True)
        elif self.strategy != "context-compaction" and not covered:
            mask_older(revision, state, turns)
        worth_it = revision.total < revision.before
        return revision if worth_it else self._revise(), bool(covered)

    def _revise(self) -> Revision:
        return revise(self.session, self.spec.budget(self.session))

    def _under_pressure(self) -> bool:
        budget = self.spec.budget(self.session)
        return budget.total > budget.threshold

    def _writer(self, tokens: int) -> Writer:
        helpers = self._helpers
        chosen = helpers.target("compactor")
        target = chosen or self.spec.route.target
        thinks = target.effort != "none"  # many do so unasked
        wanted = tokens + _THINKING_TOKENS if thinks else tokens
        cap = (chosen and chosen.output_cap) or min(wanted, target.window // 6)
        room = (target.window - 2 * cap - _PROMPT_TOKENS) * 3 // 4
        focus = self.focus and f"\nThe user asks of this summary: {self.focus}"

        async def ask(instructions: str, text: str, schema: Json) -> Json:
            return await helpers.ask(
                "compactor",
                instructions + focus,
                text,
                schema,
                session=self.session,
                or_main=True,
                max_tokens=cap,
            )

        return Writer(
            ask=ask,
            allowance=min(room, _MOST_SOURCE_TOKENS),
            seconds=self._settings.summary_seconds,
        )

    async def _mask(self) -> None:
        revision = self._revise()
        mask_older(revision, self.session.state, self._settings.keep_turns)
        await commit_if_smaller(self.session, revision, "observation-masking", self.trigger)

    async def _summarise(self) -> None:
        revision, writer = self._revise(), self._writer(SUMMARY_TOKENS)
        if covered := coverable(revision, to_summarise(revision, self._settings.keep_turns), writer):
            self._report = replace(self._report, helper_requested=True)
            try:
                await summarise(self.session, revision.budget, covered, writer, self.strategy, self.trigger)
            except AmosError as error:
                if isinstance(error, StoreError | BlockedError) or self._settings.summary_fallback == "error":
                    raise
                self._report = replace(self._report, fallback=str(error))
        if self._report.fallback or not covered or self._under_pressure():
            await self._mask()

    async def _shrink_stores(self) -> str:
        """Evict whiteboard entries and notes if the window is under pressure.

        Returns the reason to report if the request ends up no smaller.
        """
        if not self._under_pressure():
            return "not_needed"
        await self._memory.shrink()
        await self.session.append(*self.spec.due_state_messages(self.session))
        revision = self._revise()
        drop_stale_state_messages(revision)
        await commit_if_smaller(self.session, revision, "context-compaction", self.trigger)
        return "no_reduction"

    async def _follow_policy(self, reach: Reach) -> str:
        skipped = "disabled"
        if self._settings.plugins == "auto":
            skipped = "not_selected" if reach == "history" else await self._shrink_stores()
        if self._settings.history == "off":
            return "disabled" if reach == "history" else skipped
        if reach == "plugins" or not (self.trigger == "manual" or self._under_pressure()):
            return skipped
        return await self._condense_natively()

    async def _condense_natively(self) -> str:
        from amos_tui.agent.native import condense, native_prefix

        if self.trigger == "window" and await self._failed_in_this_turn():
            return "no_reduction"
        revision, state = self._revise(), self.session.state
        if not (prefix := native_prefix(revision, state)):
            return "protected" if state.window.items else "empty"
        self._report = replace(self._report, helper_requested=True)
        await condense(self.session, self.spec, revision, prefix, self.trigger)
        return "no_reduction"

    async def _failed_in_this_turn(self) -> bool:
        """Whether a compaction has already saved nothing in this turn.

        Within a turn the history to condense stays the same, so asking again would only be billed again.
        """
        kinds = (CompactionReport, RunStarted)
        latest = await self.session.store.read(events.latest, self.session.id, kinds, 1)
        return any(isinstance(last := entry.event, CompactionReport) and last.skipped for entry in latest)

    async def _conclude(self, skipped: str) -> CompactionReport:
        session = self.session
        after = self.spec.budget(session).total
        sources = tuple(f"e{number + 1}" for number in range(self._evidence, session.root.last_evidence))
        skipped = "" if after < self._report.before else skipped or "empty"
        report = replace(self._report, after=after, skipped=skipped, sources=sources)
        if report.helper_requested or not skipped:
            await session.append(report)
        return report
