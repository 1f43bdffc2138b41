"""The files of a tree, without what git's ignore rules leave out."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from amos_tui.schema.errors import ToolError
from amos_tui.tools.repository import exclude_files, repository_top

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# `[[]` is a valid glob, but `re` warns about pathspec's translation of it, and the warning would land in a result.
warnings.filterwarnings("ignore", category=FutureWarning, module="pathspec")

MAX_ALTERNATIVES, MOST_BRACKETS = 256, 5
MAX_IGNORE_BYTES, MOST_IGNORE_LINES, LONGEST_PATTERN = 1_000_000, 20_000, 4096
NEVER_LISTED = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv"}
_ENGINE: Final = "simple"  # it would choose RE2, which cannot take a name that is not UTF-8
_Rules = tuple[tuple[int, "GitIgnoreSpec"], ...]  # each with the length of its folder's path, innermost first


def walk(
    top: Path, root: Path, max_depth: int | None = None, *, ignored_too: bool = False
) -> Iterator[os.DirEntry[str]]:
    """Files and folders in order of name. Links are listed, not followed.

    The ignore rules of the whole repository apply, or outside one those from `root` down.
    """
    rules: _Rules = ()
    if repository := repository_top(top):
        for file in exclude_files(repository):
            rules = _with_rules(file, str(repository), rules)
    for parent in reversed(top.parents):
        if parent.is_relative_to(repository or root):
            rules = _with_rules(parent / ".gitignore", str(parent), rules)
    if _ignored(f"{top}/", rules):
        rules = ()  # it was asked for by name
    yield from _walk(str(top), None if ignored_too else rules, max_depth)


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether the entry is a folder or a link to one.

    A link that loops is not a folder, and raises nothing.
    """
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def readings(pattern: str) -> list[str]:
    """The plain globs that a pattern stands for: each choice of `{a,b}`, and each `[id]` both as a set of
    characters and as the name that web frameworks give to folders."""
    patterns = [pattern]
    while found := re.search(r"\{([^{}]*)\}", patterns[0]):
        first = patterns.pop(0)
        patterns += [first[: found.start()] + choice + first[found.end() :] for choice in found[1].split(",")]
        if len(patterns) > MAX_ALTERNATIVES:
            raise ToolError(f"The pattern has over {MAX_ALTERNATIVES} alternatives.")
    return [reading for each in patterns for reading in _bracket_readings(each)]


def matcher(pattern: str) -> Callable[[str], bool]:
    """A function that tests a path against any of the pattern's `readings`.

    As in .gitignore, a pattern without a slash matches at any depth.
    """
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(
            ["*"] * pattern.startswith("!") + readings(pattern), backend=_ENGINE
        ).match_file
    except (ValueError, re.error) as error:
        raise ToolError(f"{pattern!r} is not a valid glob.") from error


def _bracket_readings(pattern: str) -> Iterator[str]:
    choices = [[piece] for piece in re.split(r"(?<!\\)(\[+[^/\[\]]+\]+)", pattern)]
    for choice in choices[1 : 2 * MOST_BRACKETS : 2]:
        name = choice[0]
        is_set = name.count("[") == 1 and all(
            low <= high for low, high in re.findall(r"(?=(.)-([^\]]))", name[1:])
        )
        choice[:] = [name] * is_set + [re.sub(r"[\[\]]", r"\\\g<0>", name)]
    return map("".join, product(*choices))


def _walk(folder: str, rules: _Rules | None, depth: int | None) -> Iterator[os.DirEntry[str]]:
    """Yield a folder's entries recursively. If `rules` is None, it skips only `.git`."""
    try:
        with os.scandir(folder) as found:
            entries = sorted(found, key=lambda entry: entry.name)
    except OSError:
        return  # unreadable, or removed meanwhile
    if rules is not None and any(entry.name == ".gitignore" for entry in entries):
        rules = _with_rules(Path(folder, ".gitignore"), folder, rules)
    skipped = (".git",) if rules is None else NEVER_LISTED
    for entry in entries:
        opens = entry.is_dir(follow_symlinks=False)
        if entry.name in skipped or (rules and _ignored(entry.path + "/" * opens, rules)):
            continue
        yield entry
        if opens and depth != 1:
            yield from _walk(entry.path, rules, depth and depth - 1)


def _with_rules(path: Path, folder: str, rules: _Rules) -> _Rules:
    try:
        if not path.is_file():
            return rules
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(MAX_IGNORE_BYTES).split("\n")[:MOST_IGNORE_LINES]
    except OSError:
        return rules
    if not (lines := [line for line in lines if line.strip() and not line.startswith("#")]):
        return rules
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):  # like git, pass over only the line that is wrong
            patterns += GitIgnoreSpec.from_lines(
                [line] if len(line) <= LONGEST_PATTERN else [], backend=_ENGINE
            ).patterns
    return ((len(folder.rstrip("/")) + 1, GitIgnoreSpec(patterns, backend=_ENGINE)), *rules)


def _ignored(path: str, rules: _Rules) -> bool:
    for start, spec in rules:
        if (verdict := spec.check_file(path[start:]).include) is not None:
            return verdict
    return False
