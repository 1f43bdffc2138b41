"""Editing text, or a file, in the user's own editor."""

import asyncio
import os
import shlex
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from amos_tui.schema.errors import UsageError
from amos_tui.ui.host import SessionHost

# How each editor is told a line. Any other gets only the file, as it might take the line for a second one.
_AT_LINE = {
    "vi vim nvim gvim mvim view nano pico emacs emacsclient micro kak joe ne mg gedit": ("+{line}", "{path}"),
    "code code-insiders codium cursor windsurf": ("--goto", "{path}:{line}"),
    "hx helix subl zed": ("{path}:{line}",),
    "idea pycharm webstorm goland kate mate": ("--line", "{line}", "{path}"),
}


async def edit_text(host: SessionHost, text: str, name: str = "prompt.md") -> str:
    """Open `text` in the user's editor, and return the edited text.

    A run carries on meanwhile. Raises UsageError if the editor fails or is told to abort.
    """
    editor = _editor()
    try:
        return await _edit(host, editor, text, name)
    except OSError as error:  # a full disk, say
        raise UsageError(f"Cannot hand the text to {editor}: {error.strerror}. Nothing changed.") from error


async def edit_file(host: SessionHost, path: Path, line: int = 0) -> None:
    """Open a file in the user's editor, at `line` if that is not 0. Raises UsageError if the editor fails."""
    editor = _editor()
    words = {Path(word.strip("'\"")).name for word in editor.split()}
    known = (form for names, form in _AT_LINE.items() if line and words.intersection(names.split()))
    # An absolute path cannot be taken for an option.
    arguments = [part.format(path=path.absolute(), line=line) for part in next(known, ("{path}",))]
    if status := await _hand_over(host, f"{editor} {shlex.join(arguments)}"):
        raise UsageError(f"{editor} ended with status {status}. $VISUAL or $EDITOR chooses the editor.")


def _editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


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
