"""Removing a record from everywhere that AMOS copied it."""

import re
from collections.abc import Collection

from amos_tui.schema.events.tools import FILE_TOOLS, USER_SHELL
from amos_tui.schema.evidence import DATA_OF, EvidenceRecord, passage_name, reference, title
from amos_tui.schema.values import Value
from amos_tui.store import calls, erasing, evidence, sessions, texts
from amos_tui.store.codec import encode
from amos_tui.store.database import Db
from amos_tui.store.evidence import SELECT, from_row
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
    if record.tool == "attachment":
        others = _select(db, "session = :session", _key(record))
        record = next((source for source in others if _relays(db, record, source)), record)
    # Two writes can report the same words, and two refusals do. Only the same call is then a copy.
    reports_only = record.tool in FILE_TOOLS or record.outcome.completion == "not_started"
    same_content = _select(
        db, f"blob = (SELECT blob FROM evidence WHERE {_RECORD}) AND size > 0", _key(record)
    )
    twins = _select(db, "number = :number AND at = :at", _key(record) | {"at": record.at})
    twins += (twin for twin in same_content if not reports_only or twin.arguments == record.arguments)
    twins.sort(key=lambda twin: (twin.at, twin.number))
    records = {twin: title(twin) == title(record) for twin in twins}
    passages = {(passage_name(twin, viewer), viewer) for twin in twins for viewer in (twin.session, "")}
    attachments = _select(db, "tool = 'attachment'", {})
    for attached in attachments:
        if not passages.isdisjoint([(attached.summary, attached.session), (attached.summary, "")]):
            records[attached] = False
    for twin in (twin for twin in twins if twin.tool == USER_SHELL):
        relays = (each for each in attachments if each.session == twin.session and _relays(db, each, twin))
        records |= dict.fromkeys(relays, records[twin])
    for twin in twins:  # a call's output and its data are committed together
        together = _select(db, "session = :session AND seq = :seq", _key(twin) | {"seq": twin.seq})
        pair = [each for each in together if each.arguments == twin.arguments]
        if any(each.summary.startswith(DATA_OF) for each in pair):
            records |= dict.fromkeys(pair, records[twin])
    holders = {twin.session for twin in records}
    names = {reference(twin, "").encode() for twin in records}
    quoting = db.execute(  # a namespace lets other sessions quote it
        f"SELECT coalesce(parent, s.id), {texts.COLUMNS} FROM sessions s CROSS JOIN events ON session = s.id"
        f" {texts.JOIN} WHERE kind = 'tool_finished'"
        " AND coalesce(parent, s.id) IN (SELECT id FROM sessions WHERE namespace != '')"
    )
    holders.update(
        session for session, *stored in quoting if not names.isdisjoint(_CITED.findall(texts.unpack(*stored)))
    )
    return Purge(records=records, sessions=sorted(holders))


def carry_out(db: Db, purge: Purge) -> None:
    """Remove the planned records' content and every copy of it. Run it through `stopping.erase`."""
    probes = (
        evidence.start_of_content(db, record.session, record.number, PROBE_LENGTH)
        for record in purge.records
        if record.tool not in FILE_TOOLS
    )
    starts = {start.decode(errors="ignore") for start in probes if len(start) >= SHORTEST_PROBE}
    for session in purge.sessions:
        _scrub_session(db, session, purge, starts)
        forget_copies_of(db, session, [record for record in purge.records if record.session == session])
    for record, with_call in purge.records.items():
        evidence.drop_content(db, _RECORD, _key(record))
        if with_call:
            calls.change(db, record.session, record.number, summary=PURGED)
            if record.outcome.completion == "unknown":
                _scrub_tasks(db, record)


def _relays(db: Db, relay: EvidenceRecord, source: EvidenceRecord) -> bool:
    """Whether a record is the attachment by which the output of the user's own command reached the model."""
    if relay.summary != source.summary:
        return False
    return f"\n[{source.id}]".encode() in evidence.start_of_content(db, relay.session, relay.number, 100)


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
            evidence.replace_content(db, record, body)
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
    if db.execute(query, (old, new)).rowcount:
        erasing.rewrite_later(db, ["task_revisions"])


def _select(db: Db, where: str, values: dict[str, object]) -> list[EvidenceRecord]:
    return [from_row(row) for row in db.execute(f"{SELECT} WHERE {where}", values)]


def _key(record: EvidenceRecord) -> dict[str, object]:
    return {"session": record.session, "number": record.number}
