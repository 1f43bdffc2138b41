"""Native compaction: when the provider may condense history, and when its result is accepted."""

from collections.abc import Sequence

from amos_tui.agent.compaction import archive_first, commit, headline
from amos_tui.agent.spec import RunSpec
from amos_tui.agent.vendor_compaction import compact_natively
from amos_tui.context.index import extend_index
from amos_tui.context.masking import older
from amos_tui.context.revision import Revision
from amos_tui.context.stubs import drop_stale_state_messages
from amos_tui.context.timing import Trigger
from amos_tui.providers.native_compaction import supports
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import Activity
from amos_tui.schema.models import ModelRequest, Target
from amos_tui.schema.window import Item
from amos_tui.session.journal import Session
from amos_tui.state.session import SessionState
from amos_tui.state.window import NATIVE_ID

KEPT_TURNS = 2  # finished ones


def require_support(target: Target) -> None:
    if not supports(target):
        raise UsageError(
            f"{target.connector} cannot condense history: only OpenAI's Responses API and Anthropic can. "
            "Use /context policy auto off, or /context strategy algorithmic."
        )


def native_prefix(revision: Revision, state: SessionState) -> list[Item]:
    """The items that the provider may condense: an unbroken start of the history.

    It ends on an answer, since providers refuse an unfinished turn.
    """
    old = {item.id for item in older(revision, KEPT_TURNS + state.running, 0)}
    prefix: list[Item] = []
    for item in revision.ordered():
        if item.id in old:
            prefix.append(item)
        elif item.kind not in ("briefing", "index"):
            break
    while prefix and prefix[-1].kind != "answer":
        prefix.pop()
    return prefix


async def condense(
    session: Session, spec: RunSpec, revision: Revision, prefix: Sequence[Item], trigger: Trigger
) -> None:
    """Have the provider condense `prefix`. The window changes only if the result is smaller and fits."""
    target, head = spec.route.target, spec.prefix(session)
    require_support(target)
    size = session.state.window.size_of_prefix(head.estimate) + sum(map(revision.size, prefix))
    drop_stale_state_messages(revision)
    freed = revision.total
    for item in prefix:
        revision.archive(item)
    await archive_first(session, revision)
    session.channel.publish(Activity(label="compacting at the provider"))
    request = ModelRequest(
        instructions=head.text, tools=head.tools, messages=[item.message for item in prefix]
    )
    done = await compact_natively(spec.caller, session, target, request, size)
    estimate = round(done.tokens / session.state.window.ratio)  # it is the provider's own count
    revision.put(Item(id=NATIVE_ID, kind="summary", message=done.message, estimate=estimate, folded=True))
    extend_index(revision, prefix)
    if revision.total < freed and revision.total <= revision.budget.capacity:
        await commit(
            session, revision, "context-compaction", headline(session, revision, "condensed", trigger)
        )
