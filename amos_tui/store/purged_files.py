"""Finding undo's copies of files that hold a purged record: the text that it read, or that it wrote."""

import re
from collections.abc import Iterator, Sequence

from amos_tui.schema.evidence import EvidenceRecord, call_text
from amos_tui.store import evidence, file_changes
from amos_tui.store.database import Db
from amos_tui.store.file_copies import FileCopies

MOST_LINES = 40  # of one record, the longest
LEAST_BYTES = 8  # less could be anyone's words


def forget_copies_of(db: Db, session: str, records: Sequence[EvidenceRecord]) -> None:
    """Unlink each copy that holds at least half of a record's lines. The records must still have their content."""
    distinct = {(record.tool, record.arguments): record for record in records}.values()
    texts = {
        tuple(sorted(set(lines), key=len)[-MOST_LINES:])
        for record in distinct
        for lines in _texts(db, record)
    }
    texts = {lines for lines in texts if sum(map(len, lines)) >= LEAST_BYTES}
    copies = FileCopies(db)
    for copy in file_changes.copies_in(db, session) if texts else ():
        body = copies.get(copy) or b""
        if any(
            2 * sum(len(line) for line in lines if line in body) >= sum(map(len, lines)) for lines in texts
        ):
            file_changes.forget_copy(db, session, copy)


def _texts(db: Db, record: EvidenceRecord) -> Iterator[list[bytes]]:
    if record.effect == "read":
        shown = evidence.unchecked_content(db, record.session, record.number)
        yield _lines(re.sub(rb"(?m)^\d+\t", b"", shown) if record.tool == "read_file" else shown)
    else:
        said = f"{record.summary}\n{call_text(record)}".encode()
        for made in file_changes.last_step(db, record.session, record.seq):
            before, after = (
                _lines((version and version.content) or b"")
                for version in (made.change.before, made.change.after)
            )
            added = set(after) - set(before)
            yield [line for line in added if line in said] or [
                p for p in _lines(said) if any(p in line for line in added)
            ]


def _lines(text: bytes) -> list[bytes]:
    return [line for line in map(bytes.strip, text.splitlines()) if len(line) >= 4]
