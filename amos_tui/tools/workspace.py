"""The folder that a session works in, and what kind of place a path is."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from amos_tui.schema.errors import ToolError

SECRET_NAME = re.compile(
    r"\.env(\.(?!(example|sample|template|dist)$).*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|ppk)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials)",
    re.IGNORECASE,
)
_SECRET_FOLDERS = {".ssh", ".gnupg", ".aws"}
# Writing one of these can make AMOS or git run code.
_PROTECTED = {".amos", ".git", ".mcp.json"}


def is_secret_name(path: str) -> bool:
    *folders, name = path.split("/")
    return bool(SECRET_NAME.fullmatch(name)) or not _SECRET_FOLDERS.isdisjoint((*folders, name))


class Workspace:
    """The working folder, which resolves paths and tells whether they are private, secret or protected."""

    def __init__(self, root: Path, private: Sequence[Path] = ()) -> None:
        """`private` are the folders of AMOS's own keys and store."""
        self.root = root.resolve()
        self.private = tuple(private)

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
        return is_secret_name(str(path))

    def is_protected(self, path: Path) -> bool:
        """Whether writing this workspace path could make AMOS or git run code."""
        parts = {part.lower() for part in path.relative_to(self.root).parts}
        return self.root in self.private or not _PROTECTED.isdisjoint(parts)
