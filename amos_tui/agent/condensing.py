"""The compactions in which a model writes a summary: the strategy, and rollover."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from amos_tui.agent.compaction import archive_first, commit, headline, revise
from amos_tui.context import summary
from amos_tui.context.budget import Budget
from amos_tui.context.index import extend_index
from amos_tui.context.revision import Revision
from amos_tui.context.stubs import drop_stale_state_messages
from amos_tui.context.timing import Trigger
from amos_tui.schema.errors import AmosError, LimitError
from amos_tui.schema.live import Activity
from amos_tui.schema.values import Json, Value
from amos_tui.schema.window import Item
from amos_tui.session.journal import Session

LEAST_SAVING = 32


class Writer(Value):
    """The model that writes a summary, with its limits."""

    ask: Callable[[str, str, Json], Awaitable[Json]]  # instructions, text and schema
    allowance: int  # tokens of source that it can read, with room left for a repair
    seconds: float


def coverable(revision: Revision, items: Sequence[Item], writer: Writer) -> list[Item]:
    """The oldest of `items` that one summary can cover. Empty if a summary would save too little."""
    covered = summary.within(items, writer.allowance)
    return (
        covered if len(covered) > 1 and summary.weight(revision, covered) >= summary.WORTH_SUMMARISING else []
    )


async def summarise(
    session: Session, budget: Budget, covered: Sequence[Item], writer: Writer, cause: str, trigger: Trigger
) -> None:
    """Replace `covered` with a summary that a model writes. If it raises, the window is unchanged."""
    revision = revise(session, budget)
    drop_stale_state_messages(revision)
    for item in covered:
        revision.archive(item)
    await archive_first(session, revision)
    session.channel.publish(Activity(label="summarising"))
    source = await asyncio.to_thread(summary.source_text, covered, writer.allowance)
    try:
        async with asyncio.timeout(writer.seconds):
            answer = await writer.ask(summary.INSTRUCTIONS, source, summary.SCHEMA)
    except TimeoutError:
        raise LimitError(
            f"No summary came in {writer.seconds:g} s. Raise context.summary_seconds, or set a faster compactor."
        ) from None
    summary.put_summary(revision, covered, summary.written(answer, covered))
    if any(item.kind == "user" for item in covered):
        extend_index(revision, covered)
    if revision.before - revision.total < LEAST_SAVING:
        raise AmosError("The summary is no smaller than what it covers, so nothing changed.")
    await commit(session, revision, cause, headline(session, revision, "summarised", trigger))
