"""The `read:` and `write:` rules of the allowlist and the blocklist."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

Access = Literal["read", "write"]


class ImportedRule(str):
    """A rule from another agent's settings, which knows how and where it was written there."""

    __slots__ = ("origin",)
    origin: str

    @classmethod
    def of(cls, rule: str, origin: str) -> "ImportedRule":
        imported = cls(rule)
        imported.origin = origin
        return imported


def blocked_by(rule: str) -> str:
    return (
        f"The user denies {rule.origin}."
        if isinstance(rule, ImportedRule)
        else f"The user's blocklist has {rule}."
    )


def unblocking(rule: str) -> str:
    if isinstance(rule, ImportedRule):
        return f"No mode lifts a deny rule. To allow it, remove {rule.origin}"
    return f"No mode lifts the blocklist. To allow it, run /tool blocklist remove {rule}"


class PathRule:
    """A rule's path, with all below it. It may be relative to the workspace, and may hold `*` or `?`."""

    def __init__(self, rule: str, root: Path) -> None:
        self.rule = rule
        self.access, _, given = rule.partition(":")
        given = re.sub(r"(?<=.)(/\*{1,2})*/*$", "", given.strip())
        self.path = Path(os.path.realpath(root / os.path.expanduser(given)))  # noqa: PTH111
        self._is_pattern = bool(re.search(r"[*?]", given))
        # As in .gitignore, a pattern without a slash holds at any depth.
        expanded = os.path.expanduser(given)  # noqa: PTH111
        self._pattern = str(Path(glob.escape(str(root)), "**" * ("/" not in given), expanded))

    def covers(self, path: Path) -> bool:
        if not self._is_pattern:
            return path.is_relative_to(self.path)
        return any(
            fnmatchcase(str(each), self._pattern.replace("**/", "*")) for each in (path, *path.parents)
        )

    def places(self) -> list[Path]:
        """The paths that it names now. For a pattern, it blocks."""
        if not self._is_pattern:
            return [self.path]
        found = glob.iglob(self._pattern, recursive=True, include_hidden=True)  # noqa: PTH207
        return [Path(os.path.realpath(path)) for path in found]


class BlockedPaths:
    """The blocklist's rules on paths. What may not be read may not be written either."""

    def __init__(self, blocklist: Sequence[str], root: Path) -> None:
        self.rules = [PathRule(rule, root) for rule in blocklist if re.match(r"(read|write):\s*\S", rule)]

    def rule_against(self, access: str, path: Path) -> str | None:
        return next(
            (each.rule for each in self.rules if each.access in ("read", access) and each.covers(path)), None
        )

    def places(self, access: Access) -> list[Path]:
        """The paths that the rules of just this kind name."""
        return [path for rule in self.rules if rule.access == access for path in rule.places()]

    def readable(self, entries: Iterable[os.DirEntry[str]]) -> Iterator[os.DirEntry[str]]:
        return (
            entry for entry in entries if not (self.rules and self.rule_against("read", Path(entry.path)))
        )
