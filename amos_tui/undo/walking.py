"""Listing a tree that undo has not seen before, as far as its limits allow.

Paths are bytes, relative to the workspace. A folder's path ends in a slash, and the workspace's own is empty.
"""

import os
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from amos_tui.schema.text import short_size
from amos_tui.tools.repository import repository_top
from amos_tui.undo import limits
from amos_tui.undo.git_objects import Blob, tracked_files
from amos_tui.undo.limits import Gap, TooLargeError

CLOCK_TICK_NS = 20_000_000  # a file can be written twice within this, and show one time


class Entry(Struct, array_like=True, gc=False):
    """One name in a folder, as `lstat` gave it, and where its content is to be had."""

    mode: int
    size: int
    mtime: int
    ctime: int
    links: int
    blob: bytes = b""  # git's object. Without one, and without a gap, we hold a copy
    repository: bytes = b""  # the folder from which to ask git for it
    gap: Gap | None = None
    recent: bool = False  # read so soon after a write that its times cannot rule out another

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def has_content(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


Entries = dict[bytes, Entry]


def entry_at(path: bytes) -> Entry | None:
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Entry(found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_nlink)


def listing(folder: bytes) -> Entries | None:
    """A folder's entries, or None if it cannot be read."""
    try:
        return {name: entry for name in os.listdir(folder) if (entry := entry_at(folder + name))}  # noqa: PTH208
    except OSError:
        return None


class StoppedError(Exception):
    """The session closed during the walk."""


@dataclass
class _Allowance:
    files: int
    size: int


class _SpentError(Exception):
    """An allowance is used up."""


class Walk:
    """One walk. `folders` gets the entries of each folder that it covers, outermost first."""

    def __init__(
        self, root: Path, skipped: set[bytes], watch: Callable[[bytes], None], stop: threading.Event
    ) -> None:
        self.folders: list[tuple[bytes, Entries]] = []
        self._workspace, self._root = root, os.fsencode(root) + b"/"
        self._skipped, self._watch, self._stop = skipped, watch, stop
        self._began = time.time_ns() - CLOCK_TICK_NS
        self._blobs: dict[bytes, Blob | None] = {}
        self._tracked_folders: set[bytes] = set()
        self._allowances = [_Allowance(*limits.WORKSPACE_COPIES)]
        self._paths = 0

    def whole_workspace(self) -> None:
        """Walk the workspace. Raises TooLargeError."""
        self._tracked_folders.add(b"")
        if repository_top(self._workspace) not in (None, self._workspace):
            self._ask_git(b"")
        try:
            if self._walk(b"", b""):
                raise TooLargeError("the workspace cannot be read")
        except _SpentError:
            files, size = limits.WORKSPACE_COPIES
            raise TooLargeError(
                f"the workspace has over {files:,} files, or {short_size(size)}, that git does not hold"
            ) from None

    def folder(self, path: bytes, repository: bytes = b"") -> Gap | None:
        """Walk one folder, given without its slash. If it is not covered, return why."""
        name, folder = path.rpartition(b"/")[2], path + b"/"
        if path in self._skipped:
            return "cache"
        if folder in self._tracked_folders:
            return self._walk(folder, repository)
        if gap := limits.gap_by_name(name):
            return gap
        if len(self._allowances) > 1 and not limits.is_output(name):  # it is part of a folder above
            return self._walk(folder, repository)
        own = _Allowance(*(limits.OUTPUT_COPIES if limits.is_output(name) else limits.FOLDER_COPIES))
        before = [(each.files, each.size) for each in self._allowances], len(self.folders), self._paths
        self._allowances.append(own)
        try:
            return self._walk(folder, repository)
        except _SpentError:
            for each, left in zip(self._allowances, before[0], strict=False):
                each.files, each.size = left
            del self.folders[before[1] :]
            self._paths = before[2]
            return limits.gap_by_size(path)
        finally:
            self._allowances.pop()

    def _walk(self, folder: bytes, repository: bytes) -> Gap | None:
        if self._stop.is_set():
            raise StoppedError
        self._watch(folder)
        if folder.count(b"/") > limits.MAX_DEPTH or (entries := listing(self._root + folder)) is None:
            return "precious"
        if b".git" in entries:
            self._ask_git(repository := folder)
        if folder not in self._tracked_folders and (gap := limits.gap_by_content(entries)):
            return gap
        self.folders.append((folder, entries))
        copies, size, below = int(folder not in self._tracked_folders), 0, []
        for name, entry in entries.items():
            if entry.is_folder:
                below.append((name, entry))
            elif entry.size > limits.size_limit(name):
                entry.gap = limits.gap_by_size(folder + name)
            # A file written since git was asked may no longer be as git said.
            elif (
                (blob := self._blobs.get(folder + name))
                and blob[1] in (-1, entry.size)
                and (entry.ctime < self._began)
            ):
                entry.blob, entry.repository = blob[0], repository
            else:
                copies, size = copies + 1, size + entry.size
        self._spend(copies, size)
        self._paths += len(entries)
        if self._paths > limits.MAX_PATHS:
            raise TooLargeError(f"the workspace has over {limits.MAX_PATHS:,} files and folders")
        # What git tracks comes first, so that the rest cannot use up its allowance.
        for name, entry in sorted(
            below, key=lambda pair: folder + pair[0] + b"/" not in self._tracked_folders
        ):
            entry.gap = self.folder(folder + name, repository)
        return None

    def _spend(self, files: int, size: int) -> None:
        for allowance in self._allowances:
            allowance.files -= files
            allowance.size -= size
        if any(allowance.files < 0 or allowance.size < 0 for allowance in self._allowances):
            raise _SpentError

    def _ask_git(self, folder: bytes) -> None:
        files = tracked_files(self._workspace / os.fsdecode(folder), self._workspace)
        self._blobs.update({folder + path: blob for path, blob in files.items()} if folder else files)
        for above in {path.rpartition(b"/")[0] for path in files}:
            while above and folder + above + b"/" not in self._tracked_folders:
                self._tracked_folders.add(folder + above + b"/")
                above = above.rpartition(b"/")[0]
