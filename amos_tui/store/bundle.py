"""One session as a file that another AMOS imports: a ZIP of JSON lines and blobs.

It holds no settings, grants, keys, copies of files or `!!` commands.
"""

import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from amos_tui.schema.errors import StoreError, UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.evidence import MAX_RECORD_BYTES, Capture, EvidenceRecord
from amos_tui.schema.jsontext import from_json
from amos_tui.schema.memory import Entry
from amos_tui.schema.tasks import TaskState
from amos_tui.schema.text import short_size
from amos_tui.schema.values import Json
from amos_tui.store import blobs, events, evidence, memory, sessions, tasks, texts
from amos_tui.store.codec import decode, decode_event, encode
from amos_tui.store.database import Db
from amos_tui.store.sessions import SessionInfo

FORMAT = 1
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_ENTRY_BYTES = 2 * MAX_RECORD_BYTES  # one blob, or one line
# RuntimeError is how zipfile reports a password or an unknown kind of compression.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, sqlite3.IntegrityError, StoreError),
    *(KeyError, ValueError, TypeError, EOFError, OverflowError, RuntimeError),
)
_KEPT_OF_PRIVATE = ("call_id", "tool", "effect", "outcome", "private", "starts_job", "ends_job")
Mask = Callable[[bytes], bytes]


def write(db: Db, info: SessionInfo, task: TaskState, file: IO[bytes], mask: Mask) -> None:
    """Export a session to `file`. It is masked again, for secrets that became known after it was stored."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def lines(name: str, rows: Iterable[object]) -> None:
            with archive.open(name, "w", force_zip64=True) as entry:
                entry.writelines(mask(encode(row)) + b"\n" for row in rows)

        def select(query: str) -> Iterator[Any]:
            return db.execute(query, {"id": info.id})

        lines("session.json", [{"amos_session": FORMAT, "info": info, "task": task}])
        stored = events.payloads(db, info.id)
        private = evidence.private_numbers(db, info.id)
        lines(
            "events.jsonl",
            ([at, kind, version, _public(kind, body, private)] for _, at, kind, version, body in stored),
        )
        records = select(
            f"SELECT blob, {evidence.COLUMNS} FROM evidence {texts.JOIN}"
            " WHERE session = :id AND blob AND NOT private ORDER BY number"
        )
        lines("evidence.jsonl", ([row[0], evidence.from_row(row[1:])] for row in records))
        lines(
            "requests.jsonl",
            select("SELECT hex(digest), hex(parent), blob FROM request_parts WHERE session = :id"),
        )
        lines("memory.jsonl", (entry for entry in memory.visible(db, info) if entry.scope != "persistent"))
        for (blob,) in select(
            "SELECT id FROM blobs WHERE id IN (SELECT blob FROM evidence WHERE session = :id AND NOT private"
            " UNION SELECT blob FROM request_parts WHERE session = :id)"
        ):
            archive.writestr(f"blobs/{blob}", mask(blobs.get(db, blob)))


def _public(kind: str, payload: bytes, private: set[int]) -> object:
    """An event's fields. One of a `!!` command keeps its place in the log, and nothing of what it was."""
    if kind in (ToolStarted.KIND, ToolFinished.KIND) and (private or b'"private":true' in payload):
        fields = decode(Json, payload)
        if fields.get("private") or fields.get("evidence") in private:
            kept = {name: fields[name] for name in _KEPT_OF_PRIVATE if name in fields}
            return kept | {"summary": "a private command", "text": ""}
    return msgspec.Raw(payload)


def read(db: Db, path: Path, place: SessionInfo, mask: Mask, check: Callable[[Logged], None]) -> SessionInfo:
    """Import the file at `path` as the new session `place`. `check` sees each event, and may raise."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [entry.file_size for entry in archive.infolist()]
            blob_sizes = [
                entry.file_size for entry in archive.infolist() if entry.filename.startswith("blobs/")
            ]
            if sum(sizes) > MAX_UNPACKED_BYTES or max(blob_sizes, default=0) > MAX_ENTRY_BYTES:
                raise UsageError(
                    f"{path} unpacks to more than a session may: {short_size(MAX_UNPACKED_BYTES)}."
                )
            return _store(db, archive, place, mask, check)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise UsageError(
            f"{path} is not a whole AMOS session file ({error}). Nothing was imported."
        ) from error


def _store(
    db: Db, archive: zipfile.ZipFile, place: SessionInfo, mask: Mask, check: Callable[[Logged], None]
) -> SessionInfo:
    def lines(name: str) -> Iterator[Any]:
        with archive.open(name) as entry:
            while line := entry.readline(MAX_ENTRY_BYTES):
                yield from_json(mask(line))

    (head,) = lines("session.json")
    if head["amos_session"] != FORMAT:
        raise UsageError("That file was exported by a newer AMOS. Upgrade AMOS to import it.")
    source = decode(SessionInfo, encode(head["info"]))
    info = replace(place, title=source.title, created=source.created, turns=source.turns)
    sessions.save(db, info)
    tasks.insert(db, info.id, decode(TaskState, encode(head["task"])), "imported")
    for seq, (at, kind, version, payload) in enumerate(lines("events.jsonl"), 1):
        check(logged := Logged(seq=seq, at=float(at), event=decode_event(kind, version, encode(payload))))
        events.insert(db, info.id, logged, encode(logged.event))
    for blob, fields in lines("evidence.jsonl"):
        record = replace(decode(EvidenceRecord, encode(fields)), session=info.id)
        body = mask(archive.read(f"blobs/{blob}"))
        evidence.insert(db, Capture(record=record, body=body, digest=sha256(body).digest()), record.seq)
    for fields in lines("memory.jsonl"):
        if (
            entry := decode(Entry, encode(fields))
        ).scope != "persistent":  # a file writes only its own session
            memory.put(db, info, entry)
    parents: dict[str, str] = {}
    for digest, parent, blob in lines("requests.jsonl"):
        parents[digest] = parent
        stored = blob and blobs.put(db, mask(archive.read(f"blobs/{blob}")))
        row = (info.id, bytes.fromhex(digest), bytes.fromhex(parent) or None, stored)
        db.execute("INSERT INTO request_parts VALUES (?, ?, ?, ?)", row)
    _refuse_cycles(parents)
    return info


def _refuse_cycles(parents: dict[str, str]) -> None:
    """Raise if the links between request parts form a cycle, since rebuilding a request would never end."""
    ended: set[str] = set()
    for link in parents:
        walked = set()
        while link in parents and link not in ended:
            if link in walked:
                raise ValueError("its requests refer to themselves")
            walked.add(link)
            link = parents[link]
        ended |= walked
