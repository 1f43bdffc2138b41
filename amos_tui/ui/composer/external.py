"""Editing text in the user's own editor."""

import asyncio
import os
import shlex
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from amos_tui.schema.errors import UsageError
from amos_tui.ui.host import SessionHost


async def edit_text(host: SessionHost, text: str, name: str = "prompt.md") -> str:
    """Open `text` in the user's editor, and return the edited text.

    A run carries on meanwhile. Raises UsageError if the editor fails or is told to abort.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        return await _edit(host, editor, text, name)
    except OSError as error:  # a full disk, say
        raise UsageError(f"Cannot hand the text to {editor}: {error.strerror}. Nothing changed.") from error


async def _edit(host: SessionHost, editor: str, text: str, name: str) -> str:
    with tempfile.TemporaryDirectory(prefix="amos-") as folder:
        path = Path(folder, name)
        path.write_text(text + "\n", encoding="utf-8", errors="replace")
        if status := await _hand_over(host, f"{editor} {shlex.quote(str(path))}"):
            raise UsageError(
                f"{editor} ended with status {status}, so nothing changed. $VISUAL or $EDITOR chooses the editor."
            )
        if not path.is_file():
            raise UsageError(f"{editor} removed the file, so nothing changed.")
        return path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n")


async def _hand_over(host: SessionHost, command: str) -> int:
    loop = asyncio.get_running_loop()
    with ExitStack() as terminal:
        if not host.app.is_headless:
            terminal.enter_context(host.app.batch_update())  # nothing is painted over the editor
            terminal.enter_context(host.app.suspend())
            loop.add_signal_handler(signal.SIGINT, lambda: None)  # Ctrl+C is the editor's
            terminal.callback(loop.remove_signal_handler, signal.SIGINT)
        process = await asyncio.create_subprocess_shell(command, env=host.bench.secrets.child_environment())
        return await process.wait()
