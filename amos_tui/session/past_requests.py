"""Every request that a session has sent."""

from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.models import Usage, WireRequest
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.store import events, requests
from amos_tui.store.database import Db


class PastRequest(Value):
    """One request that was sent, with how it ended and its usage."""

    number: int  # from 1
    at: float
    sent: RequestSent
    status: str
    usage: Usage
    previous: int | None  # the number of the one before it with the same purpose

    @property
    def cached(self) -> str:
        read, whole = self.usage.cache_read, self.usage.input
        return "unknown" if read is None or not whole else f"{read / whole:.0%}"


async def past_requests(session: Session) -> list[PastRequest]:
    def read(db: Db) -> list[PastRequest]:
        log = events.latest(db, session.id, (RequestSent, CallEnded))
        ends = {
            e.request: e
            for entry in log
            if isinstance(e := entry.event, CallEnded) and e.session == session.id
        }
        found: list[PastRequest] = []
        latest: dict[str, int] = {}
        for entry in log:
            if isinstance(sent := entry.event, RequestSent) and sent.manifest:
                end = ends.get(entry.seq)
                status, usage = (end.status, end.usage) if end else ("no end recorded", Usage())
                number, previous = len(found) + 1, latest.get(sent.purpose)
                found.append(
                    PastRequest(
                        number=number, at=entry.at, sent=sent, status=status, usage=usage, previous=previous
                    )
                )
                latest[sent.purpose] = number
        return found

    return await session.store.read(read)


def number_before(db: Db, session: str, seq: int) -> int | None:
    """The number of the request that led to the step at `seq`, unless an external agent built that."""
    sent = [
        e
        for each in events.between(db, session, 0, seq, RequestSent)
        if isinstance(e := each.event, RequestSent)
    ]
    return sum(bool(each.manifest) for each in sent) if sent and sent[-1].manifest else None


async def wire_of(session: Session, request: PastRequest) -> WireRequest:
    """Rebuild the body of a past request from the store."""
    assert request.sent.manifest
    return await session.store.read(requests.rebuild, session.id, request.sent.manifest)
