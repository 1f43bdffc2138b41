"""A local file or folder as a source. It is only ever read."""

import asyncio
import json
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from heapq import nlargest
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from amos_tui.addons.workers.format.contracts import Requirement, SourceKind
from amos_tui.addons.workers.format.file import read_json
from amos_tui.addons.workers.sources.reading import (
    is_table,
    last_number,
    media_type,
    read_document,
    titles_of,
    type_fits,
)
from amos_tui.addons.workers.sources.source import Chunk, SourceState
from amos_tui.addons.workers.sources.tables import Table, as_table, csv_line
from amos_tui.documents.extract import plain_text, sheets
from amos_tui.documents.limits import DocumentError, check_size
from amos_tui.masking.secret_files import is_secret_file_name
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.text import plural, short_size, well_formed
from amos_tui.schema.values import Json
from amos_tui.store import source_index, source_search
from amos_tui.store.database import Db, Store
from amos_tui.store.source_index import Entry, IndexedFile, Passage
from amos_tui.tools.workspace import Workspace

MAX_ENTRIES = 50_000
MAX_FOLDER_BYTES = 1_000_000_000
MAX_DEPTH = 20
BATCH_BYTES = 4_000_000  # each is one write, so the journal never waits for long
SKIPPED = {"build", "coverage", "dist", "node_modules", "__pycache__"}
CAPABILITIES = ("read", "search", "cite", "sync", "version")
Listing = dict[str, tuple[str, os.stat_result]]  # by relative name: the full path, and its status
Read = tuple[IndexedFile, list[Entry]]


class LocalSource:
    """A source that indexes a file or folder in the store, and reads chunks from that index."""

    def __init__(
        self, path: Path, requirement: Requirement, store: Store, secrets: Secrets, workspace: Workspace
    ) -> None:
        self.path, self._requirement = path, requirement
        self._store, self._secrets, self._workspace = store, secrets, workspace
        self._accepted = requirement.accepts.file_types
        self._root = 0
        self._listing: Listing = {}
        self._files: dict[str, IndexedFile] = {}  # by name, in that order

    async def describe(self) -> SourceState:
        """Update the index, and return the source's state. In a folder, only changed files are read."""
        try:
            is_folder = self.path.is_dir()
            state = self._outline(is_folder)
            typed = is_folder or not self._accepted or type_fits(state.name, state.media_type, self._accepted)
            listing = await asyncio.to_thread(self._list, is_folder, is_folder == self._wants_folder)
        except OSError as error:
            raise DocumentError(f"Cannot read {error.filename}: {error.strerror}.") from error
        if state.kind != self._requirement.kind or not typed:
            return state  # preflight says what is wrong
        files = sorted(
            (await self._index(listing, reread=not is_folder)).values(), key=lambda file: file.name
        )
        self._listing, self._files = listing, {file.name: file for file in files}
        problems = [file.problem for file in files if file.problem]
        if not (files := [file for file in files if not file.problem]):
            raise DocumentError(
                problems[0] if problems else f"{self.path} holds no file that the worker accepts."
            )
        listed = "".join(f"{file.name}\0{file.hash}\0" for file in files)
        verified = self._requirement.mode == "on-run" or state.kind == "klypix"
        modified = max(status.st_mtime for _, status in listing.values())
        return replace(
            state,
            revision=sha256(listed.encode()).hexdigest() if is_folder else files[0].hash,
            structure=tuple(dict.fromkeys(line for file in files for line in file.structure.splitlines())),
            data=await asyncio.to_thread(self._json) if self._requirement.structure.json_schema else None,
            current_at=time.time() if verified else modified,
            modified_at=modified,
            chunks=sum(file.chunks for file in files),
            files=len(files) if is_folder else None,
            warnings=tuple(
                f"{plural(len(problems), 'file')} gave no text. {first}" for first in problems[:1]
            ),
        )

    async def read(self, query: str, limit: int) -> Sequence[Chunk]:
        return await self.search(query, limit)

    async def search(
        self, query: str, limit: int, under: str = "", characters: int = sys.maxsize
    ) -> list[Chunk]:
        """The chunks that best match `query`, of the files whose names start with `under`."""

        def best(db: Db) -> list[Passage]:
            scores = source_search.scores(db, self._root, well_formed(query), under)
            return source_index.passages(
                db, nlargest(limit, sorted(scores), key=scores.__getitem__), characters
            )

        return self._chunks(await self._store.read(best))

    async def beginning(self, characters: int) -> list[Chunk]:
        return self._chunks(await self._store.read(source_index.in_order, self._root, characters))

    async def chunks_of(self, name: str, start: int, characters: int) -> list[Chunk]:
        return self._chunks(await self._store.read(source_index.of_file, self._root, name, start, characters))

    async def chunk_named(self, name: str, chunk_id: str) -> Chunk | None:
        """The chunk of a file that has this id, if it still has one."""
        for place, location in enumerate(await self._store.read(source_index.locations, self._root, name)):
            if self._id(name, place, location, self.revision_of(name)) == chunk_id:
                return next(iter(await self.chunks_of(name, place, 1)), None)
        return None

    async def place_of(self, name: str, number: int) -> int:
        """The place of a file's first chunk that reaches the line, row or page `number`."""
        locations = await self._store.read(source_index.locations, self._root, name)
        reaching = (at for at, where in enumerate(locations) if (last_number(where) or at + 1) >= number)
        return next(reaching, len(locations))

    @property
    def names(self) -> list[str]:
        return list(self._files)

    def revision_of(self, name: str) -> str:
        return self._files[name].hash if name in self._files else ""

    def chunks_in(self, name: str) -> int:
        return self._files[name].chunks

    def about(self, name: str) -> str:
        """A file's line in a listing."""
        file = self._files[name]
        return "gave no text" if file.problem else plural(file.chunks, "chunk")

    def require_text(self, name: str) -> None:
        if self._files[name].problem:
            raise DocumentError(self._files[name].problem.replace(f"{self.path}{os.sep}", ""))

    def table(self, name: str, sheet: str) -> tuple[str, Table]:
        """A sheet's name and its whole table, masked as the index is. It blocks, and raises DocumentError."""
        if not is_table(name):
            raise DocumentError(f"{name} is no CSV or Excel file.")
        data = read_bytes(Path(self._listing[name][0]))
        if sha256(data).hexdigest() != self.revision_of(name):
            raise DocumentError(f"{name} has changed since this run began. Tell the user to run it again.")
        filled = {title: rows for title, rows in sheets(data, name).items() if any(map(any, rows))}
        named = [title for title in filled if sheet.strip().casefold() in ("", title.casefold())]
        if len(named := list(filled) if len(filled) == 1 else named) != 1:
            raise DocumentError(f"Give the sheet, one of: {', '.join(filled)}.")
        rows = filled[named[0]]
        if (
            self._secrets.mask(whole := "\n".join(map(csv_line, rows))) != whole
        ):  # or a filter could spell one out
            rows = [list(map(self._secrets.mask, row)) for row in rows]
        if not (table := as_table(rows)):
            raise DocumentError(f"The sheet {named[0]} is empty.")
        return named[0], table

    def _chunks(self, passages: Iterable[Passage]) -> list[Chunk]:
        return [
            Chunk(
                content=found.content,
                name=found.name,
                location=found.location,
                revision=found.hash,
                id=self._id(found.name, found.place, found.location, found.hash),
                place=found.place,
            )
            for found in passages
        ]

    def _id(self, name: str, place: int, location: Json, revision: str) -> str:
        parts = [card] if (card := location.get("key")) else [name, str(place)]
        return sha256("\0".join([self._requirement.id, *parts, revision]).encode()).hexdigest()

    @property
    def _wants_folder(self) -> bool:
        return self._requirement.kind in ("folder", "workspace")

    def _json(self) -> object:
        try:
            return read_json(plain_text(read_bytes(self.path), self.path.name))
        except (ValueError, DocumentError):
            return None

    def _outline(self, is_folder: bool) -> SourceState:
        wanted, name = self._requirement.kind, well_formed(self.path.name)
        if is_folder:
            kind: SourceKind = wanted if self._wants_folder else "folder"
            return SourceState(kind=kind, revision="", capabilities=(*CAPABILITIES, "list"))
        kind = "klypix" if wanted == "klypix" and name.lower().endswith(".klypix") else "file"
        return SourceState(
            kind=kind, revision="", capabilities=CAPABILITIES, name=name, media_type=media_type(name)
        )

    def _list(self, is_folder: bool, wanted: bool) -> Listing:
        if self._workspace.is_private(self.path):
            raise DocumentError(f"{self.path} is among AMOS's own keys, settings and store.")
        if not is_folder:
            return {well_formed(self.path.name): (str(self.path), self.path.stat())}
        entries = list(islice(self._walk(self.path, 0), MAX_ENTRIES + 1)) if wanted else []
        if len(entries) > MAX_ENTRIES:
            raise DocumentError(f"{self.path} holds over {MAX_ENTRIES:,} entries. Bind a smaller folder.")
        listing = {
            well_formed(entry.path.removeprefix(f"{self.path}{os.sep}")): (entry.path, entry.stat())
            for entry in entries
            if entry.is_file(follow_symlinks=False)
            and (not self._accepted or type_fits(entry.name, media_type(entry.name), self._accepted))
        }
        if sum(status.st_size for _, status in listing.values()) > MAX_FOLDER_BYTES:
            raise DocumentError(
                f"{self.path} holds over {short_size(MAX_FOLDER_BYTES)}. Bind a smaller folder."
            )
        return listing

    def _walk(self, folder: Path, depth: int) -> Iterator[os.DirEntry[str]]:
        """Yield the entries below `folder`.

        Links are not followed, and secrets, Office's lock files and AMOS's own files are left out.
        """
        if depth > MAX_DEPTH:
            raise DocumentError(f"{self.path} nests deeper than {MAX_DEPTH} folders. Bind a smaller folder.")
        near_private = folder in self._workspace.private
        with os.scandir(folder) as entries:
            for entry in entries:
                if (
                    entry.name.startswith((".", "~$"))
                    or entry.name in SKIPPED
                    or is_secret_file_name(entry.name)
                ):
                    continue
                is_folder = entry.is_dir(follow_symlinks=False)
                if not ((is_folder or near_private) and self._workspace.is_private(Path(entry.path))):
                    yield entry
                    yield from self._walk(Path(entry.path), depth + 1) if is_folder else ()

    async def _index(self, listing: Listing, reread: bool) -> dict[str, IndexedFile]:
        store = self._store
        self._root = await store.write(source_index.open_root, self.path, json.dumps(self._accepted))
        known = await store.read(source_index.files, self._root)
        if gone := known.keys() - listing.keys():
            await store.write(source_index.remove_files, self._root, gone)
        files = {name: file for name, file in known.items() if name in listing}
        due = (
            n for n, (_, now) in listing.items() if reread or n not in files or files[n].stamp != _stamp(now)
        )

        def next_batch() -> list[Read]:
            batch, size = [], 0
            while size < BATCH_BYTES and (name := next(due, None)):
                batch += self._read_file(name, *listing[name], known.get(name))
                size += listing[name][1].st_size
            return batch

        batch = await asyncio.to_thread(next_batch)
        while batch:
            files |= {file.name: file for file, _ in batch}
            _, batch = await asyncio.gather(  # SQLite indexes one batch while the next is read
                store.write(source_index.put_files, self._root, batch), asyncio.to_thread(next_batch)
            )
        return files

    def _read_file(
        self, name: str, path: str, status: os.stat_result, known: IndexedFile | None
    ) -> list[Read]:
        """Read and chunk one file for the index. Returns an empty list if the index is up to date."""
        file = IndexedFile(name=name, stamp=_stamp(status))
        try:
            data = read_bytes(Path(path))
            file = replace(file, hash=sha256(data).hexdigest())
            if known and (known.hash, known.stamp) == (file.hash, file.stamp):
                return []
            document = read_document(data, name)
        except DocumentError as error:
            return [(replace(file, problem=well_formed(str(error))), [])]
        texts = [self._secrets.mask(well_formed(text)) for _, text in document.chunks]
        chunks = list(
            map(Entry.of, (location for location, _ in document.chunks), texts, titles_of(name, texts))
        )
        lines = (" ".join(self._secrets.mask(well_formed(line)).split()) for line in document.structure)
        return [(replace(file, structure="\n".join(lines), chunks=len(chunks)), chunks)]


def read_bytes(path: Path) -> bytes:
    """Read a file that the user named. Raises DocumentError."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise DocumentError(f"{path} is not a file.")
        check_size(status.st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise DocumentError(f"Cannot read {path}: {error.strerror}.") from error


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
