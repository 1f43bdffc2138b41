"""How the files differ from before this turn, from before the session, or from git's last commit."""

import asyncio
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from amos_tui.masking.file_values import masked_diff
from amos_tui.schema.changes import StepChange, Version
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import plural, short_size
from amos_tui.schema.values import Value
from amos_tui.store import file_changes
from amos_tui.tools.disk import MAX_FILE_BYTES
from amos_tui.tools.editing.diffs import Range, differences, hunk_text, hunks_of
from amos_tui.tools.git import names_programs, run_git
from amos_tui.tools.repository import repository_top
from amos_tui.tools.workspace import Workspace
from amos_tui.undo import git_objects
from amos_tui.undo.unwinding import by_path, without
from amos_tui.undo.versions import version_at
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.changes.rewind import points

Scope = Literal["turn", "session", "git", "worktree"]
TITLES: dict[Scope, str] = {
    "turn": "in this turn",
    "session": "in this session",
    "git": "since the last commit",
    "worktree": "in this worktree",
}
MOST_FILES = 20_000
_Pair = tuple[str, Version | None, Version | None, bool]  # and whether others have had a hand in it


class Hunk(Value):
    """One hunk of a file's diff."""

    ranges: tuple[Range, ...]
    text: str  # as in a unified diff, with secrets masked


class FileDiff(Value):
    """How one file differs."""

    path: str
    name: str  # as it is shown
    old: Version | None
    new: Version | None
    hunks: tuple[Hunk, ...] = ()
    note: str = ""  # what the hunks cannot say
    mixed: bool = False  # some of the difference is not the session's work

    @property
    def state(self) -> str:
        return "changed" if self.old and self.new else "new" if self.new else "deleted"

    @property
    def added(self) -> int:
        return sum(last - first for hunk in self.hunks for _, _, first, last in hunk.ranges)

    @property
    def removed(self) -> int:
        return sum(end - start for hunk in self.hunks for start, end, _, _ in hunk.ranges)

    @property
    def text(self) -> str:
        old, new = (
            f"{side}/{self.name}" if v else "/dev/null" for side, v in (("a", self.old), ("b", self.new))
        )
        return "\n".join(filter(None, [f"--- {old}", f"+++ {new}", self.note, *(h.text for h in self.hunks)]))


def scopes_of(workspace: Workspace) -> list[Scope]:
    return [scope for scope in TITLES if scope != "worktree" or workspace.worktree]


def usual_scope(workspace: Workspace) -> Scope:
    return "worktree" if workspace.worktree else "session"


def lines_of(version: Version | None) -> list[bytes]:
    """A version's lines, each with its line feed."""
    *whole, rest = ((version and version.content) or b"").split(b"\n")
    return [line + b"\n" for line in whole] + [rest] * bool(rest)


def totals(files: Sequence[FileDiff]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{plural(len(files), 'file')}, {plural(added, 'line')} added, {removed:,} removed"


async def compare(bench: Workbench, scope: Scope) -> list[FileDiff]:
    """The files that differ, in order of name. Within a session, your own edits are left out where they can be."""
    session = bench.session
    if session.live_jobs:
        await bench.tracker.catch_up()
    if scope == "git":
        pairs = _against_git(bench.workspace.root)
    elif scope == "worktree":
        pairs = await _against_project(bench.workspace)
    else:
        first = next((point.seq for point in await points(session)), 0) if scope == "turn" else 0
        pairs = _against_history(await session.store.read(file_changes.between, session.id, first))
    return await asyncio.to_thread(_diffs, bench, pairs)


def diffs_of(bench: Workbench, changes: Sequence[StepChange]) -> list[FileDiff]:
    """How the files differ from before these changes. It blocks."""
    return _diffs(bench, _against_history(changes))


def _diffs(bench: Workbench, pairs: Iterator[_Pair]) -> list[FileDiff]:
    return [_diff(bench, *pair) for pair in pairs if _differs(*pair[1:3])]


def _against_history(changes: Sequence[StepChange]) -> Iterator[_Pair]:
    for path, history in sorted(by_path(changes).items()):
        if own := [made for made in history if not made.outside]:
            then, note = without(own, now := version_at(path), forcing=True)
            unknown = any(
                v and v.content is None for made in own for v in (made.change.before, made.change.after)
            )
            first = own[0].change.before
            yield (
                path,
                Version(content=None) if unknown and (first or now) else then,
                now,
                note == "overwritten",
            )


async def _against_project(workspace: Workspace) -> Iterator[_Pair]:
    """All that a merge would bring into the project, committed or not."""
    from amos_tui.project.worktrees.carried import carried_files
    from amos_tui.project.worktrees.git import commit_of, git

    if not (tree := workspace.worktree):
        raise UsageError("This session is not in a worktree. /worktree NAME opens one.")
    parted = await git(tree.top, "merge-base", "HEAD", await commit_of(tree.project, "HEAD"))
    carried = {str(tree.top / name) for name in await carried_files(tree.project)}
    return (pair for pair in _against_git(tree.top, parted.strip()) if pair[0] not in carried)


def _against_git(root: Path, commit: str = "HEAD") -> Iterator[_Pair]:
    def git(*words: str, given: bytes = b"") -> bytes | None:
        return run_git(root, *words, given=given, seconds=git_objects.SECONDS)

    if not repository_top(root):
        raise UsageError("This is not a git repository. Compare with the turn or the session instead.")
    if names_programs(root, root):
        raise UsageError("This repository's settings name programs that comparing would run. Use !git diff.")
    base = (
        git("rev-parse", "--verify", f"{commit}^{{tree}}")
        or git("hash-object", "-t", "tree", "--stdin")
        or b""
    )
    raw = git("diff-index", "--raw", "--relative", "--ignore-submodules", "-z", base.decode().strip(), "--")
    others = git("ls-files", "--others", "--exclude-standard", "-z")
    if raw is None or others is None:
        raise UsageError("git could not compare the files. !git status may say why.")
    fields = raw.split(b"\0")[:-1]
    facts: dict[bytes, list[bytes] | None] = dict.fromkeys(others.split(b"\0")[:-1])
    facts |= {name: fact[1:].split() for fact, name in zip(fields[::2], fields[1::2], strict=True)}
    if len(facts) > MOST_FILES:
        raise UsageError(f"Over {MOST_FILES:,} files differ from git's. Is a folder missing from .gitignore?")
    committed = {name: fact for name, fact in facts.items() if fact and int(fact[0], 8)}
    blobs = [fact[2] for fact in committed.values()]
    bodies = dict(zip(committed, git_objects.stored(root, root, blobs, MAX_FILE_BYTES), strict=True))
    for name in sorted(facts):
        now = version_at(path := str(root / os.fsdecode(name)))
        yield (
            path,
            _committed(int(committed[name][0], 8), bodies[name], now) if name in committed else None,
            now,
            False,
        )


def _committed(mode: int, body: bytes | None, now: Version | None) -> Version:
    """A file of the last commit, as checking it out here would give it. Git keeps one bit of its permissions."""
    if stat.S_ISLNK(mode):
        return Version(kind="link", content=body)
    if (
        body
        and b"\r\n" not in body
        and now
        and now.content
        and now.content.count(b"\r\n") == now.content.count(b"\n") > 0
    ):
        body = body.replace(b"\n", b"\r\n")
    permissions = now.permissions if now and now.kind == "file" else None
    same = permissions is not None and not (permissions ^ mode) & stat.S_IXUSR
    return Version(content=body, permissions=permissions if same else stat.S_IMODE(mode))


def _differs(old: Version | None, new: Version | None) -> bool:
    versions = [version for version in (old, new) if version]
    if old and new and old.permissions is None and (old.kind, old.content) == (new.kind, new.content):
        return False
    unknown = any(version.content is None for version in versions)
    return (old != new or unknown) and any(version.kind != "folder" for version in versions)


def _diff(bench: Workbench, path: str, old: Version | None, new: Version | None, mixed: bool) -> FileDiff:
    notes, hunks = ["It includes edits that AMOS did not make."] * mixed, list[Hunk]()
    contents = [version.content for version in (old, new) if version]
    if old and new and old.kind != new.kind:
        notes.append(f"It was a {old.kind}, and is now a {new.kind}.")
    elif (
        old and new and None not in (old.permissions, new.permissions) and old.permissions != new.permissions
    ):
        notes.append(f"Its mode was {old.permissions:o}, and is now {new.permissions:o}.")
    elif any(version and version.kind == "link" for version in (old, new)):
        notes.append("It is a link.")
    if None in contents:
        notes.append("Undo has no copy of it, so it cannot be compared.")
    elif any(b"\0" in content for content in contents if content):
        notes.append(
            f"It is not text: {' → '.join(short_size(len(content or b'')) for content in contents)}."
        )
    else:
        before, after = lines_of(old), lines_of(new)
        texts = [
            bench.secrets.mask(b"".join(side).decode("utf-8-sig", "replace")).split("\n")[: len(side)]
            for side in (before, after)
        ]
        for ranges in hunks_of(differences(before, after)):
            text = hunk_text(texts[0], texts[1], ranges)
            text = bench.session.clean_text(
                masked_diff(text) if bench.workspace.is_secret(Path(path)) else text
            )
            hunks.append(Hunk(ranges=tuple(ranges), text=text))
    name = bench.session.clean_text(bench.workspace.show(Path(path)))
    return FileDiff(
        path=path, name=name, old=old, new=new, hunks=tuple(hunks), note=" ".join(notes), mixed=mixed
    )
