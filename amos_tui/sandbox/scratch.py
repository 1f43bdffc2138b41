"""A session's temporary folder. It is under the system's own, which the system empties in its own time."""

import tempfile
from hashlib import sha256
from pathlib import Path

from amos_tui.config.temporary import make_private, own_folder


def scratch_path(session: str) -> Path:
    """Where the session's temporary folder is, or will be. It is short, since a socket's path must be."""
    name = sha256(session.encode()).hexdigest()[:10]
    return own_folder(Path(tempfile.gettempdir())) / name / "tmp"


def make_scratch(scratch: Path) -> None:
    """Make a session's temporary folder if need be."""
    make_private(scratch.parents[1])
    scratch.mkdir(parents=True, exist_ok=True)
