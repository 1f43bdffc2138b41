"""The sub-runs of a session, with how each ended and what it cost."""

from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.state.spend import total
from amos_tui.store import events, sessions
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo

MOST_LISTED = 200


class SubAgent(Value):
    """One sub-run: a delegate, or a task of a routine."""

    info: SessionInfo
    status: str
    cost: str


async def sub_agents(parent: Session) -> list[SubAgent]:
    """The latest, newest first."""

    def read(db: Db, info: SessionInfo) -> SubAgent:
        log = [logged.event for logged in events.latest(db, info.id, (CallEnded, RunEnded))]
        spend = total(event for event in log if isinstance(event, CallEnded))
        status = log[-1].status if log and isinstance(log[-1], RunEnded) else "running"
        return SubAgent(info=info, status=status, cost=spend.label)

    return await parent.store.read(
        lambda db: [read(db, info) for info in sessions.sub_runs(db, parent.id)[: -MOST_LISTED - 1 : -1]]
    )
