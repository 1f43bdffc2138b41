"""The folder that a session works in, and what kind of place a path is."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from amos_tui.masking.secret_files import is_secret_path
from amos_tui.sandbox.confinement import TMP
from amos_tui.schema.errors import AmosError, ToolError
from amos_tui.tools.git_setup import git_setup
from amos_tui.tools.path_rules import BlockedPaths
from amos_tui.tools.protected import protected_part
from amos_tui.tools.worktree import Worktree, worktree_at


class Workspace:
    """The working folder, which resolves paths and tells whether they are private, secret or protected."""

    def __init__(
        self,
        root: Path,
        private: Sequence[Path] = (),
        blocklist: Callable[[], Sequence[str]] = tuple,
        scratch: Path | None = None,
        added: Sequence[Path] = (),
    ) -> None:
        """`private` are the folders of AMOS's own keys and store, and `scratch` is the session's temporary one."""
        self.root, self._added = root.resolve(), added
        self.private, self.scratch, self._blocklist = tuple(private), scratch, blocklist

    @cached_property
    def worktree(self) -> Worktree | None:
        return worktree_at(self.root)

    @property
    def project(self) -> Path:
        """The folder that this one stands for in its project, if it is in a worktree, or else itself."""
        tree = self.worktree
        return tree.project / self.root.relative_to(tree.top) if tree else self.root

    def own(self, path: Path) -> Path:
        """A path of the project, as it is in this worktree if there is one."""
        tree = self.worktree
        return (
            tree.top / path.relative_to(tree.project) if tree and path.is_relative_to(tree.project) else path
        )

    def require_present(self) -> None:
        """Raises AmosError, since a write would make the folder anew."""
        if not self.root.is_dir():
            raise AmosError(
                f"The workspace {self.root} has been moved or deleted. "
                "To carry on in its new place, run there: amos --session ID --attach-here"
            )

    def blocked(self) -> BlockedPaths:
        return BlockedPaths(self._blocklist(), self.root)

    def added_folder(self, path: Path) -> Path | None:
        """The folder from --add-dir that holds `path`, if the workspace does not."""
        return None if self.holds(path) else next(filter(path.is_relative_to, self._added), None)

    def in_scratch(self, path: Path) -> bool:
        return self.scratch is not None and path.is_relative_to(self.scratch)

    def in_sandbox(self, path: Path) -> Path | None:
        """Where a confined command has left what it calls `path`, if that is in its own /tmp."""
        if self.scratch and path.is_relative_to(TMP) and not (self.holds(path) or path == TMP):
            if self.root.is_relative_to(TMP / path.parts[2]):  # there it is only a mount point
                return None
            twin = self.scratch / path.relative_to(TMP)
            return twin if os.path.lexists(twin) and not self.in_scratch(path) else None
        return None

    def resolve(self, given: str, folder: Path | None = None) -> Path:
        """The absolute path for `given`, with links followed, since that is where a read or write lands."""
        if "\0" in given:
            raise ToolError("A path cannot hold a NUL character.")
        return Path(os.path.realpath((folder or self.root) / os.path.expanduser(given)))  # noqa: PTH111

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if self.holds(path) else path)

    def is_private(self, path: Path) -> bool:
        """Whether the path is among AMOS's own keys, settings and store.

        A workspace may lie inside $AMOS_HOME: then only AMOS's own files there are private.
        """
        for folder in self.private:
            own_file = path.parent == folder and path.name.startswith(("amos.", "keys.toml", "config.toml"))
            if own_file or (
                path.is_relative_to(folder) and not (self.holds(path) and self.root.is_relative_to(folder))
            ):
                return True
        return False

    def is_secret(self, path: Path) -> bool:
        return is_secret_path(str(path))

    def is_protected(self, path: Path) -> bool:
        """Whether what is written to this workspace path could run later by itself."""
        by_name = self.root in self.private or protected_part(path, self.root) is not None
        return by_name or any(map(path.is_relative_to, git_setup(self.root).protected))
