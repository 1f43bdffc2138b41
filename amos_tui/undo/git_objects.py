"""Using git's objects as the copies of unchanged files, so that those need none of ours. It only reads."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from amos_tui.tools.git import names_programs, run_git

SECONDS = 120
_EXACT = ("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false")
Blob = tuple[bytes, int]  # an object's id, and its size if the file's may differ from it, or else -1


def tracked_files(folder: Path, workspace: Path) -> dict[bytes, Blob | None]:
    """Each path that git tracks below `folder`, with the object that holds its present content, if one does."""

    def git(*words: str, given: bytes = b"") -> bytes | None:
        return run_git(folder, *_EXACT, *words, workspace=workspace, given=given, seconds=SECONDS)

    def differing() -> bytes | None:
        # Comparing a file runs its filter, and a repository from an archive can name any program as one.
        if names_programs(folder, workspace):
            return None
        return git("diff-files", "--name-only", "--relative", "--ignore-submodules", "-z")

    with ThreadPoolExecutor(1) as beside:
        comparing = beside.submit(differing)
        listed = git("ls-files", "--stage", "-v", "-z") or b""
        converts = b".gitattributes\0" in listed or _may_convert(folder, workspace)
        files: dict[bytes, Blob | None] = {}
        for line in listed.split(b"\0")[:-1]:
            facts, _, path = line.partition(b"\t")
            # Any tag but H marks a file that git does not compare, and only a plain file's mode starts so.
            files[path] = (facts[9:-2], -1) if facts.startswith(b"H 100") else None
        if (changed := comparing.result()) is None:
            return dict.fromkeys(files)
    files.update((path, None) for path in changed.split(b"\0")[:-1])
    if converts:
        blobs = {path: blob[0] for path, blob in files.items() if blob}
        sizes = (
            git("cat-file", "--batch-check", "--buffer", given=b"\n".join(blobs.values())) or b""
        ).splitlines()
        files = dict.fromkeys(files)
        for (path, blob), line in zip(blobs.items(), sizes, strict=False):
            if (size := line.rpartition(b" ")[2]).isdigit():
                files[path] = blob, int(size)
    return files


def contents(folder: Path, workspace: Path, blobs: Iterable[tuple[bytes, int]]) -> Iterator[bytes | None]:
    """The content of each file, given its object and its size. None if git no longer has just those bytes."""
    wanted = list(blobs)
    for (_, size), body in zip(wanted, stored(folder, workspace, [blob for blob, _ in wanted]), strict=True):
        if body is not None and len(body) != size:
            body = body.replace(b"\n", b"\r\n")  # it may have been checked out under a setting that has gone
        yield body if body is not None and len(body) == size else None


def stored(folder: Path, workspace: Path, blobs: Sequence[bytes], most: int = 0) -> Iterator[bytes | None]:
    """Each object as git has it, or None if it has gone or is over `most` bytes."""
    asked = b"\n".join(blobs)
    output = run_git(
        folder, "cat-file", "--batch", "--buffer", workspace=workspace, given=asked, seconds=SECONDS
    )
    at = 0
    for _ in blobs:
        if not output:
            yield None
            continue
        header, at = output[at : (end := output.index(b"\n", at))].split(), end + 1
        if len(header) != 3:
            yield None
            continue
        start, at = at, at + int(header[2]) + 1
        yield None if 0 < most < int(header[2]) else output[start : at - 1]


def _may_convert(folder: Path, workspace: Path) -> bool:
    """Whether git may store a file otherwise than it is on disk: with other line ends, or as an LFS pointer."""
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "attributes")
    places = [
        top / name for top in (folder, *folder.parents) for name in (".gitattributes", ".git/info/attributes")
    ]
    settings = run_git(
        folder, "config", "--get-regexp", r"^core\.(autocrlf|attributesfile)$", workspace=workspace
    )
    return bool(settings) or any(map(os.path.exists, (usual, *places)))
