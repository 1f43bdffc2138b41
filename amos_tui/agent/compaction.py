"""Compacting the window so that the next request fits."""

import time

from amos_tui.agent.spec import RunSpec
from amos_tui.context.algorithmic import fold
from amos_tui.context.budget import Budget
from amos_tui.context.revision import Revision
from amos_tui.context.timing import Trigger, fold_trigger
from amos_tui.evidence.capture import capture
from amos_tui.schema.errors import AmosError, LimitError, StoreError
from amos_tui.schema.evidence import Capture
from amos_tui.schema.text import plural, short_count
from amos_tui.session.journal import Session
from amos_tui.store import evidence

ARCHIVE_TOOL = "context"  # names the evidence records that hold folded conversation
_REASONS: dict[Trigger, str] = {
    "window": "to fit",
    "overflow": "as the request was too large",
    "cache expired": "as the cache had expired",
    "cost": "to save cost",
    "manual": "as asked",
}


async def make_room(session: Session, spec: RunSpec, trigger: Trigger | None = None) -> Budget:
    """Compact if it is due, at most once.

    Returns a budget that fits, or raises and names what is in the way.
    """
    budget = spec.budget(session)
    trigger = trigger or fold_trigger(
        session.state, budget, spec.route.target, spec.cache_prices(), time.time(), spec.folding
    )
    if trigger:
        for hooks in spec.hooks:
            await hooks.before_compaction(session)
        await spec.compactor(session, spec, spec.budget(session), trigger)
        budget = spec.budget(session)
    # Sizes that rest on a report can be wrong, and only another report fixes them. So the provider decides.
    if budget.total > budget.capacity and _plain_estimate(session, spec) > budget.capacity:
        parts = ", ".join(f"{name} {short_count(tokens)}" for name, tokens in list(budget.rows.items())[:5])
        raise LimitError(
            f"The request needs {short_count(budget.total)} tokens, and the window has room for "
            f"{short_count(budget.capacity)}. What could not be compacted: {parts}. Shorten the largest, switch it off "
            "(/context switch), release or drop it (/context items), or choose a model with a larger window."
        )
    return budget


def _plain_estimate(session: Session, spec: RunSpec) -> int:
    return spec.prefix(session).estimate + sum(item.estimate for item in session.state.window.items.values())


def revise(session: Session, budget: Budget) -> Revision:
    """Start a working copy of the window.

    Commit or archive it before any await: its archive's number is not reserved.
    """
    return Revision(session.state.window, budget, session.root.last_evidence + 1)


async def fold_algorithmically(session: Session, spec: RunSpec, budget: Budget, trigger: Trigger) -> None:
    revision = revise(session, budget)
    fold(revision, session.state, thorough=trigger == "manual")
    await commit_if_smaller(session, revision, "algorithmic", trigger)


async def commit_if_smaller(session: Session, revision: Revision, cause: str, trigger: Trigger) -> None:
    if revision.total < revision.before:
        await commit(session, revision, cause, headline(session, revision, "compacted", trigger))


def headline(session: Session, revision: Revision, verb: str, trigger: Trigger) -> str:
    """The one-line description of a compaction: how many items, why, and how many pins were kept."""
    pins = len(session.task.pinned)
    kept = f" · {plural(pins, 'pin')} kept" if pins else ""
    return f"{verb} {plural(len(revision.touched), 'item')} {_REASONS[trigger]}{kept}"


def archive_of(session: Session, revision: Revision) -> list[Capture]:
    """The evidence record of what the revision archived, as a list of one or none."""
    if not (text := revision.archive_text()):
        return []
    session.root.last_evidence = max(session.root.last_evidence, revision.archive_number)
    return [capture(session, ARCHIVE_TOOL, "compacted conversation", text, number=revision.archive_number)]


async def archive_first(session: Session, revision: Revision) -> None:
    """Store the archived history and read it back, before a model is trusted to condense it."""
    [archive] = archive_of(session, revision)
    await session.append(captures=[archive])
    if await session.store.read(evidence.content, session.root.id, archive.record.number) != archive.body:
        raise StoreError("The history could not be read back from evidence, so it stays in the window.")
    revision.forget_archive()


async def commit(session: Session, revision: Revision, cause: str, summary: str) -> None:
    """Apply a revision to the window.

    The archive and the edit are stored together, so nothing leaves the window without being kept.
    """
    if session.state.window.items != revision.original:
        raise AmosError("The window changed meanwhile, so nothing was compacted. Try again.")
    revision.release_thinking()
    await session.append(revision.edit(cause, summary), captures=archive_of(session, revision))
