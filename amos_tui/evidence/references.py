"""Naming a record: `e12` in this session, `3fa9c1d2:e12` in another."""

import re

from amos_tui.schema.errors import UsageError
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.session.journal import Session
from amos_tui.store import evidence
from amos_tui.store.evidence import Scope

REFERENCE = re.compile(r"(?:([0-9a-f]{6,12}):)?e([0-9]{1,9})")
EVERY_RECORD = Scope()


class UnknownRecordError(UsageError):
    """No record in reach has this id."""


async def model_scope(session: Session) -> Scope:
    """The scope of all the records that the model may read. No argument of a tool widens it."""
    root = session.root
    shared = (
        await session.store.read(evidence.sessions_in, root.info.namespace) if root.info.namespace else []
    )
    return Scope(sessions=tuple({root.id, *shared}), public_only=True)


async def resolve(session: Session, name: str, scope: Scope = EVERY_RECORD) -> EvidenceRecord:
    """The record that an id names within `scope`. Raises UnknownRecordError."""
    named = REFERENCE.fullmatch(name.strip().strip("[]").lower())
    if not named:
        raise UnknownRecordError(f"{name[:80]!r} is not an evidence id. An id looks like e12.")
    found = await session.store.read(evidence.named, scope, named[1] or session.root.id, int(named[2]))
    if len(found) > 1:
        raise UnknownRecordError(f"Several sessions start with {named[1]}. Give more of the session's id.")
    if not found:
        raise UnknownRecordError(
            f"There is no evidence {named[0]}. List or search the records to find its id."
        )
    return found[0]
