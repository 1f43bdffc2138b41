"""Copying to the clipboard, also over SSH and inside tmux."""

import asyncio
import os
import shutil

from amos_tui.schema.text import well_formed
from amos_tui.ui.host import AppHost

# The terminal's own way (OSC 52) is always tried too. tmux drops it by default, and some terminals lack it.
_HELPERS = {"TMUX": "tmux load-buffer -w -", "WAYLAND_DISPLAY": "wl-copy", "TERM_PROGRAM": "pbcopy"}


async def copy(app: AppHost, text: str, what: str) -> None:
    text = well_formed(text)
    app.copy_to_clipboard(text)
    app.tell(f"Copied {what}.")
    for variable, helper in _HELPERS.items():
        if variable in os.environ and shutil.which(helper.split()[0]) and not app.is_headless:
            quiet = asyncio.subprocess.DEVNULL
            process = await asyncio.create_subprocess_exec(
                *helper.split(), stdin=asyncio.subprocess.PIPE, stdout=quiet, stderr=quiet
            )
            await process.communicate(text.encode())
