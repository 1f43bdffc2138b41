"""The workspace as undo last saw it, and what has changed since.

A command gives no warning of what it will overwrite, so every file's content must be at hand beforehand:
in git's objects, or else in a temporary copy. Only what then changes goes into the store.
"""

import os
import stat
import threading
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from amos_tui.masking.secret_files import is_secret_path
from amos_tui.schema.changes import FileChange, Version
from amos_tui.store.baseline_file import BaselineFile
from amos_tui.undo import git_objects, limits
from amos_tui.undo.landmarks import Landmarks
from amos_tui.undo.versions import content_at, kind_of
from amos_tui.undo.walking import CLOCK_TICK_NS, Entries, Entry, StoppedError, Walk, entry_at, listing
from amos_tui.undo.watching import Watcher

_DECODER = msgpack.Decoder(Entries)
_SAVE_NS = 50_000_000  # an editor that saves by renaming has done so within this


class Baseline:
    """Follows one workspace. Every method blocks, and all must be called from one thread."""

    def __init__(self, root: Path, private: Collection[Path], file: Path, stop: threading.Event) -> None:
        self.landmarks = Landmarks(root)
        self.new_repositories: list[Path] = []  # each `.git` that the last comparison found to be new
        self._workspace, self._root, self._stop = root, os.fsencode(root) + b"/", stop
        self._skipped = {
            os.fsencode(p.relative_to(root)) for p in (*private, file.parents[2]) if p.is_relative_to(root)
        }
        self._file = BaselineFile(file, lambda path: is_secret_path(os.fsdecode(path)))
        self._watcher: Watcher | None = None  # without one, this is what a crash left behind
        self._changes: list[FileChange] = []
        self._in_git: dict[bytes, list[tuple[int, Entry]]] = {}  # changes whose old content git must supply
        self._wanted = self._linked = self._outdated = False
        self._created_bytes = 0

    def take(self) -> None:
        """Start afresh from the workspace as it is now. Raises TooLargeError."""
        self._watcher = self._watcher or Watcher(self._workspace)
        self._wanted = self._outdated = False
        self._file.clear()
        self.landmarks.clear()
        (walk := self._new_walk()).whole_workspace()
        self._adopt(walk)
        self._file.commit()

    def compare(self, *, wanted: bool) -> list[FileChange]:
        """Bring the baseline up to date and, if `wanted`, return the changes. Call `commit` once they are safe."""
        self._wanted, self._linked, self._created_bytes, self.new_repositories = wanted, False, 0, []
        touched = self._watcher.touched() if self._watcher else None
        for folder in sorted(touched or ()):
            self._compare_folder(folder, touched and touched[folder])
        if touched is None or self._linked:  # a write through one hard link is not reported for the others
            self._compare_folder(b"", None)
        self._fill_from_git()
        changes, self._changes = self._changes, []
        return [change for change in changes if change.before != change.after or _unknown(change.after)]

    def commit(self) -> None:
        if self._outdated and self._watcher:  # a repository has gone, and with it our copies
            self.take()
        self._file.commit()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._file.close()

    def _compare_folder(self, folder: bytes, names: Iterable[bytes] | None) -> None:
        """Compare the given names in a folder, or with None everything in and below it."""
        if (stored := self._file.entries(folder)) is None:
            return
        known, now = _DECODER.decode(stored), Entries()
        try:
            if names is None:
                if self._watcher:
                    self._watcher.watch(folder)
                if (listed := listing(self._root + folder)) is None:
                    return
                now, names = listed, known.keys() | listed.keys()
            else:
                now = {name: entry for name in names if (entry := entry_at(self._root + folder + name))}
        except PermissionError:  # it is compared when it can be read again
            return
        for name in sorted(names):
            if entry := self._compare_entry(folder, name, known.pop(name, None), now.get(name)):
                known[name] = entry
        if (encoded := msgpack.encode(known)) != stored:
            self._file.set_entries(folder, encoded)

    def _compare_entry(
        self, folder: bytes, name: bytes, old: Entry | None, new: Entry | None
    ) -> Entry | None:
        """Note how one name has changed, and return its entry from now on."""
        path = folder + name
        if old and new and old.is_folder and new.is_folder:
            if old.mode != new.mode and not old.gap:
                self._note(path, old, new, b"")
            self._compare_folder(path + b"/", None)
            return replace(old, mode=new.mode)
        if old and new and not old.recent and _stamp(old) == _stamp(new):
            return old
        if old and (not new or old.is_folder or new.is_folder):
            self._forget(path, old)
            old = None
        if not new:
            return None
        self._linked |= new.links > 1 and bool(old) and not (old and _stamp(old) == _stamp(new))
        if name == b".git":
            self.new_repositories.append(self._workspace / os.fsdecode(path))
        if new.is_folder:
            new.gap = (walk := self._new_walk()).folder(path)
            self._note(path, None, new, b"")
            self._adopt(walk)
        else:
            new.gap = limits.gap_by_size(path) if new.size > limits.size_limit(name) else None
            if old and not (old.gap or new.gap) and _stamp(old)[1:3] == _stamp(new)[1:3] and self._shut(path):
                kept = replace(old, mode=new.mode, ctime=new.ctime)  # only its permissions have changed
                self._note(path, old, kept, None if old.blob else self._file.copy(path))
                return kept
            self._note(path, old, new, body := self._read(path, new))
            self._file.set_copy(path, body)
        if not new.gap:
            self.landmarks.drop(path)
        self.landmarks.note(folder, name, new, ours=self._wanted and not old)
        return new

    def _adopt(self, walk: Walk) -> None:
        """Add the folders of a walk, all of which are new."""
        for folder, entries in walk.folders:
            if self._stop.is_set():
                raise StoppedError
            for name, entry in entries.items():
                if entry.blob and not self._wanted:
                    continue
                body = b"" if entry.is_folder else self._read(folder + name, entry)
                if not (entry.blob or entry.is_folder):
                    self._file.set_copy(folder + name, body)
                self._note(folder + name, None, entry, body)
            if b".git" in entries:
                self.new_repositories.append(self._workspace / os.fsdecode(folder) / ".git")
            self.landmarks.note_all(folder, entries, ours=self._wanted)
            self._file.set_entries(folder, msgpack.encode(entries))

    def _forget(self, path: bytes, old: Entry) -> None:
        if old.is_folder and (stored := self._file.entries(path + b"/")) is not None:
            for name, entry in _DECODER.decode(stored).items():
                self._forget(path + b"/" + name, entry)
            self._file.set_entries(path + b"/", None)
        self._note(path, old, None, None)
        self._file.set_copy(path, None)
        self.landmarks.drop(path)
        self._outdated |= path.rpartition(b"/")[2] == b".git"

    def _read(self, path: bytes, entry: Entry) -> bytes | None:
        if entry.gap or not entry.has_content:
            return None
        coarse = entry.ctime % 10**9 == 0  # some file systems keep whole seconds, or two
        entry.recent = time.time_ns() - entry.ctime < (2 * 10**9 if coarse else CLOCK_TICK_NS)
        if (body := content_at(self._root + path, entry.mode)) is None:
            entry.gap = "precious"
        return body

    def _shut(self, path: bytes) -> bool:
        return not os.access(self._root + path, os.R_OK, follow_symlinks=False)

    def _note(self, path: bytes, old: Entry | None, new: Entry | None, body: bytes | None) -> None:
        """Add a change to the list, if one is wanted. `body` is the new content. The old copy must still be there."""
        if not self._wanted:
            return
        old, new = (entry if entry and _is_recorded(entry) else None for entry in (old, new))
        if new and not old and body:
            self._created_bytes += len(body)
            body = body if self._created_bytes <= limits.MAX_CREATED_BYTES else None
        before = after = None
        if old:
            held = None if old.gap or old.blob else b"" if old.is_folder else self._file.copy(path)
            before = _version(old, held)
            if old.blob:
                self._in_git.setdefault(old.repository, []).append((len(self._changes), old))
        if new:
            after = _version(new, None if new.gap else body)
        written = new and stat.S_ISREG(new.mode) and new.size and abs(new.ctime - new.mtime) < _SAVE_NS
        at = 0 if not new else new.ctime if not self._watcher else new.mtime if written else 0
        self._changes.append(
            FileChange(path=os.fsdecode(self._root + path), before=before, after=after, at=at)
        )

    def _fill_from_git(self) -> None:
        waiting, self._in_git = self._in_git, {}
        for repository, changes in waiting.items():
            folder, blobs = self._workspace / os.fsdecode(repository), ((e.blob, e.size) for _, e in changes)
            for (index, old), body in zip(
                changes, git_objects.contents(folder, self._workspace, blobs), strict=True
            ):
                self._changes[index] = replace(self._changes[index], before=_version(old, body))
                self._outdated |= body is None

    def _new_walk(self) -> Walk:
        watch = self._watcher.watch if self._watcher else lambda folder: None
        return Walk(self._workspace, self._skipped, watch, self._stop)


def _stamp(entry: Entry) -> tuple[int, int, int, int]:
    return entry.mode, entry.size, entry.mtime, entry.ctime


def _is_recorded(entry: Entry) -> bool:
    """Whether its coming and going is a change: not a socket's or a pipe's, nor a cache's or a build's."""
    return (entry.is_folder or entry.has_content) and entry.gap in (None, "precious")


def _unknown(version: Version | None) -> bool:
    return version is not None and version.content is None


def _version(entry: Entry, content: bytes | None) -> Version:
    kind = kind_of(entry.mode)
    return Version(
        kind=kind, content=content, permissions=None if kind == "link" else stat.S_IMODE(entry.mode)
    )
