"""The files of a tree, without what its `.gitignore` files leave out."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amos_tui.schema.errors import ToolError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_ALTERNATIVES = 256
MAX_IGNORE_BYTES, MOST_IGNORE_LINES, LONGEST_PATTERN = 1_000_000, 20_000, 4096
NEVER_LISTED = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv"}
_Rules = tuple[tuple[int, "GitIgnoreSpec"], ...]  # each with the length of its folder's path, innermost first


def walk(top: Path, root: Path, max_depth: int | None = None) -> Iterator[os.DirEntry[str]]:
    """Files and folders in order of name. Links are listed, not followed. The rules from `root` down apply."""
    rules: _Rules = ()
    for parent in reversed(top.parents):
        if parent.is_relative_to(root):
            rules = _with_rules_of(str(parent), rules)
    if _ignored(f"{top}/", rules):
        rules = ()  # it was asked for by name
    yield from _walk(str(top), rules, max_depth)


def matcher(pattern: str) -> Callable[[str], bool]:
    """As in .gitignore, where a pattern without a slash matches at any depth, plus `{a,b}`."""
    patterns = [pattern]
    while found := re.search(r"\{([^{}]*)\}", patterns[0]):
        first = patterns.pop(0)
        patterns += [first[: found.start()] + choice + first[found.end() :] for choice in found[1].split(",")]
        if len(patterns) > MAX_ALTERNATIVES:
            raise ToolError(f"The pattern has over {MAX_ALTERNATIVES} alternatives.")
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(["*", *patterns] if pattern.startswith("!") else patterns).match_file
    except (ValueError, re.error) as error:
        raise ToolError(f"{pattern!r} is not a valid glob.") from error


def _walk(folder: str, rules: _Rules, depth: int | None) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
    except OSError:
        return  # unreadable, or removed meanwhile
    if any(entry.name == ".gitignore" for entry in entries):
        rules = _with_rules_of(folder, rules)
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name in NEVER_LISTED or (rules and _ignored(entry.path + "/" * is_folder, rules)):
            continue
        yield entry
        if is_folder and depth != 1:
            yield from _walk(entry.path, rules, depth and depth - 1)


def _with_rules_of(folder: str, rules: _Rules) -> _Rules:
    path = Path(folder, ".gitignore")
    try:
        if not path.is_file():
            return rules
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(MAX_IGNORE_BYTES).split("\n")[:MOST_IGNORE_LINES]
    except OSError:
        return rules
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):  # like git, pass over only the line that is wrong
            patterns += GitIgnoreSpec.from_lines([line] if len(line) <= LONGEST_PATTERN else []).patterns
    return ((len(folder.rstrip("/")) + 1, GitIgnoreSpec(patterns)), *rules)


def _ignored(path: str, rules: _Rules) -> bool:
    for start, spec in rules:
        if (verdict := spec.check_file(path[start:]).include) is not None:
            return verdict
    return False
