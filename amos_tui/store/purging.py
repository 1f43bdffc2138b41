"""Removing a record from everywhere that AMOS copied it."""

import re
from collections.abc import Collection
from typing import Literal

from amos_tui.schema.events.tools import FILE_TOOLS, USER_SHELL
from amos_tui.schema.evidence import DATA_OF, EvidenceRecord, passage_name, reference, title
from amos_tui.schema.values import Value
from amos_tui.store import blobs, evidence, sessions
from amos_tui.store.codec import encode
from amos_tui.store.database import Db
from amos_tui.store.evidence import COLUMNS, from_row
from amos_tui.store.purged_files import forget_copies_of
from amos_tui.store.scrubbing import PROBE_LENGTH, PURGED, Scrubber, replacer

SHORTEST_PROBE = 24  # a shorter start could be anyone's words
_CITED = re.compile(rb"\[([0-9a-f]+:e\d+)\]")
_RECORD = "session = :session AND number = :number"


class Purge(Value):
    """The plan of a purge: the records and sessions that it changes."""

    records: dict[EvidenceRecord, bool]  # each that loses its content, and whether its call goes too
    sessions: list[str]  # those that hold a copy


def plan(db: Db, record: EvidenceRecord) -> Purge:
    """Find what purging a record removes.

    That is the record, its copies in forks, others with the same content, and passages attached from any of
    them.
    """
    record = next(iter(_relayed(db, record, "source")), record)
    # Two writes can report the same words, and two refusals do. Only the same call is then a copy.
    reports_only = record.tool in FILE_TOOLS or record.outcome.completion == "not_started"
    same_content = f"blob = (SELECT blob FROM evidence WHERE {_RECORD}) AND size > 0"
    same_content += " AND arguments = :arguments" * reports_only
    given = _key(record) | {"at": record.at, "arguments": record.arguments}
    twins = _select(db, f"({same_content}) OR (number = :number AND at = :at)", given)
    records = {twin: title(twin) == title(record) for twin in twins}
    passages = {(passage_name(twin, viewer), viewer) for twin in twins for viewer in (twin.session, "")}
    for attached in _select(db, "tool = 'attachment'", {}):
        if not passages.isdisjoint([(attached.summary, attached.session), (attached.summary, "")]):
            records[attached] = False
    for twin in (twin for twin in twins if twin.tool == USER_SHELL):
        records |= dict.fromkeys(_relayed(db, twin, "relay"), records[twin])
    for twin in twins:  # a call's output and its data are committed together
        same_call = "session = :session AND seq = :seq AND arguments = :arguments"
        pair = _select(db, same_call, _key(twin) | {"seq": twin.seq, "arguments": twin.arguments})
        if any(each.summary.startswith(DATA_OF) for each in pair):
            records |= dict.fromkeys(pair, records[twin])
    holders = {twin.session for twin in records}
    names = {reference(twin, "").encode() for twin in records}
    quoting = db.execute(  # a namespace lets other sessions quote it
        "SELECT coalesce(parent, s.id), payload FROM sessions s JOIN events ON session = s.id"
        " WHERE kind = 'tool_finished' AND coalesce(parent, s.id) IN (SELECT id FROM sessions WHERE namespace != '')"
    )
    holders.update(session for session, payload in quoting if not names.isdisjoint(_CITED.findall(payload)))
    return Purge(records=records, sessions=sorted(holders))


def carry_out(db: Db, purge: Purge) -> None:
    """Remove the planned records' content and every copy of it. Follow it with `blobs.wipe`."""
    query = (
        f"SELECT CAST(substr(body, 1, {PROBE_LENGTH}) AS BLOB) FROM evidence JOIN blobs ON blobs.id = blob"
    )
    rows = (
        row
        for record in purge.records
        if record.tool not in FILE_TOOLS
        for row in db.execute(f"{query} WHERE {_RECORD}", _key(record))
    )
    starts = {start.decode(errors="ignore") for (start,) in rows if len(start or b"") >= SHORTEST_PROBE}
    for session in purge.sessions:
        _scrub_session(db, session, purge, starts)
        forget_copies_of(db, session, [record for record in purge.records if record.session == session])
    for record, with_call in purge.records.items():
        evidence.drop_content(db, _RECORD, _key(record))
        if with_call:
            db.execute(
                f"UPDATE evidence SET summary = :text WHERE {_RECORD}", _key(record) | {"text": PURGED}
            )
            if record.outcome.completion == "unknown":
                _scrub_tasks(db, record)
    blobs.collect_garbage(db)


def _relayed(db: Db, record: EvidenceRecord, wanted: Literal["source", "relay"]) -> list[EvidenceRecord]:
    """Given a user command's record or the attachment that relays it, find the other.

    The output of the user's own command reaches the model as an attachment, which is a second record.
    """
    given = "relay" if wanted == "source" else "source"
    pairs = f"""id IN (SELECT {wanted}.id FROM evidence {given}
        CROSS JOIN evidence {wanted} USING (session, summary) JOIN blobs ON blobs.id = relay.blob
        WHERE {given}.session = :session AND {given}.number = :number AND relay.tool = 'attachment'
        AND instr(substr(body, 1, 100), char(10) || '[e' || source.number || ']'))"""
    return _select(db, pairs, _key(record))


def _scrub_session(db: Db, session: str, purge: Purge, starts: set[str]) -> None:
    logs = [session, *(info.id for info in sessions.sub_runs(db, session))]
    numbers = {
        record.number: with_call for record, with_call in purge.records.items() if record.session == session
    }
    quoted = {reference(record, viewer) for record in purge.records for viewer in (session, "")}
    while True:  # a folded conversation that held a copy may itself have been quoted, and folded again
        scrubbers = [Scrubber(db, log, numbers, quoted) for log in logs]
        copies = {text: stand_in for scrubber in scrubbers for text, stand_in in scrubber.copies.items()}
        if (rewritten := _rewrite_archives(db, session, copies, numbers)) <= quoted:
            break
        quoted |= rewritten
    for scrubber in scrubbers:
        scrubber.drop_request_parts(starts)
        scrubber.rewrite_events()


def _rewrite_archives(db: Db, session: str, copies: dict[str, str], purged: Collection[int]) -> set[str]:
    """Replace `copies` in the records that hold folded conversation.

    Returns the ids of those that changed.
    """
    changed, without_copies = set(), replacer({old.encode(): new.encode() for old, new in copies.items()})
    for record in _select(
        db, "session = :session AND tool = 'context' AND blob IS NOT NULL", {"session": session}
    ):
        if record.number in purged:
            continue
        body = without_copies(before := evidence.content(db, session, record.number) or b"")
        if body != before:
            evidence.drop_content(db, _RECORD, _key(record))
            update = f"UPDATE evidence SET blob = :blob, size = :size WHERE {_RECORD}"
            db.execute(update, _key(record) | {"blob": blobs.put(db, body), "size": len(body)})
            db.execute(
                f"INSERT INTO unindexed_evidence SELECT id FROM evidence WHERE {_RECORD}", _key(record)
            )
            changed.add(record.id)
    return changed


def _scrub_tasks(db: Db, record: EvidenceRecord) -> None:
    """Remove a record's summary from the task revisions.

    An action with an unknown outcome repeats that summary in every later revision.
    """
    old, new = (
        encode({"id": record.id, "tool": record.tool, "summary": s})[1:-1] for s in (record.summary, PURGED)
    )
    query = "UPDATE task_revisions SET state = CAST(replace(state, ?1, ?2) AS BLOB) WHERE instr(state, ?1)"
    db.execute(query, (old, new))


def _select(db: Db, where: str, values: dict[str, object]) -> list[EvidenceRecord]:
    return [from_row(row) for row in db.execute(f"SELECT {COLUMNS} FROM evidence WHERE {where}", values)]


def _key(record: EvidenceRecord) -> dict[str, object]:
    return {"session": record.session, "number": record.number}
