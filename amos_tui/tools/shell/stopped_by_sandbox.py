"""Telling from a confined command's output that the sandbox may have stopped it."""

import os
import re

from amos_tui.sandbox.confinement import Confinement
from amos_tui.tools.workspace import Workspace

READ_BYTES = 8000  # from each end of the output
_WAY_OUT = "If it must do that, send it again with outside_sandbox=true, and the user is asked."
_READ_ONLY = re.compile(
    rb"(?i)read-only file ?system|EROFS|Device or resource busy|Operation not permitted|readonly database"
)
_NO_NETWORK = re.compile(
    rb"(?i)name resolution|(not|n't|to) resolve (host|address)|Name or service not known|dns error"
    rb"|network is unreachable|\bENOTFOUND|EAI_AGAIN|ENETUNREACH|Connection refused|ECONNREFUSED"
    rb"|(Failed|n't) (to )?connect|network (was|connectivity is) disabled|--offline|offline mode"
)
_MISSING = re.compile(rb"(?im)^.*(no such file|not found|ENOENT|cannot (open|find|access)|does not exist).*$")
_PATH = re.compile(rb"(?<![\w.])(?:~|\.\.)?/[^\s:'\"`,)]+")


def why_stopped(output: bytes, confinement: Confinement, workspace: Workspace) -> str:
    """A remark for the model, whose first sentence the user sees too, or "". It blocks."""
    ends = output if len(output) <= 2 * READ_BYTES else output[:READ_BYTES] + b"\n" + output[-READ_BYTES:]
    if output.startswith((b"bwrap: ", b"sandbox-exec: ")):
        return f"The sandbox could not start this command. {_WAY_OUT}"
    if _READ_ONLY.search(ends):
        if not confinement.writable:
            return "The sandbox stopped a write: the workspace is read-only for this command. $TMPDIR can be written."
        return (
            "The sandbox may have stopped a write. A command can write the workspace and $TMPDIR, but not git's "
            f"data, settings that run later, blocked paths, or files too large for undo. {_WAY_OUT}"
        )
    if _NO_NETWORK.search(ends):
        return (
            f"The sandbox has no network, and reaches only servers that the same command starts. {_WAY_OUT}"
        )
    blocked = [path for path in confinement.hidden if workspace.holds(path)]
    if blocked and re.search(rb"(?i)permission denied|EACCES|not a git repository", ends):
        return "The sandbox hides the paths that the user has blocked. Work without them."
    for line in _MISSING.finditer(ends):
        for name in _PATH.findall(line[0]):
            path = workspace.resolve(os.fsdecode(name).replace("\0", ""), confinement.folder)
            there = path if os.path.lexists(path) else path.parent
            if len(there.parts) > 2 and os.path.lexists(there) and not confinement.shows(there):
                return f"The sandbox does not show {there}. {_WAY_OUT}"
    return ""
