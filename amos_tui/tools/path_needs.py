"""The permissions needed to read or write a path."""

import stat
from pathlib import Path

from amos_tui.schema.errors import RefusedError, ToolError
from amos_tui.tools.path_rules import blocked_by, unblocking
from amos_tui.tools.protected import protected_part
from amos_tui.tools.tool import Need
from amos_tui.tools.workspace import Workspace


def file_path(workspace: Workspace, given: str) -> Path:
    """Resolve a file tool's argument."""
    path = workspace.resolve(given)
    if (twin := workspace.in_sandbox(path)) and not (
        path.exists() and path.stat().st_mtime > twin.lstat().st_mtime
    ):
        path = workspace.resolve(str(twin))
    if rule := workspace.blocked().rule_against("read", path):
        raise RefusedError(blocked_by(rule), unblocking(rule))
    if workspace.is_private(path):
        raise ToolError(
            f"{given} is among AMOS's own keys, settings and store, which are off limits to file tools."
        )
    return path


def to_read(workspace: Workspace, path: Path) -> tuple[Need, ...]:
    """The permissions needed to read `path`: none for an ordinary file in the workspace."""
    if workspace.is_secret(path) or workspace.is_private(path):
        return (Need(kind="read", subject=str(path), reason=f"reads {path}, which may hold secrets"),)
    if not (workspace.holds(path) or workspace.in_scratch(path) or workspace.added_folder(path)):
        return (
            Need(
                kind="read", subject=str(path), reason=f"reads {path}, outside the workspace", grant=str(path)
            ),
        )
    return ()


def to_write(workspace: Workspace, path: Path) -> tuple[Need, ...]:
    """The permission needed to write `path`. It is an `edit` only for an ordinary file in the workspace."""
    subject = str(path)
    if workspace.is_secret(path) or workspace.is_private(path):
        why, grant = "which may hold secrets", None
    elif (added := workspace.added_folder(path)) and protected_part(path, added):
        why, grant = "which can run later by itself", None
    elif not (workspace.holds(path) or workspace.in_scratch(path) or added):
        why, grant = "outside the workspace", subject
    elif workspace.holds(path) and workspace.is_protected(path):
        why, grant = "which can run later by itself", None
    elif path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        why, grant = "which is read-only", None
    else:
        return (Need(kind="edit", subject=subject, reason=f"changes {workspace.show(path)}", grant=subject),)
    return (Need(kind="write", subject=subject, reason=f"changes {path}, {why}", grant=grant),)
