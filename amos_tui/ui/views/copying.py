"""Copying a message, or one of its code blocks."""

from amos_tui.commands.results import Option
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, plural
from amos_tui.ui.dialogs.picker import pick
from amos_tui.ui.draw.splitter import code_blocks
from amos_tui.ui.host import SessionHost


async def copy_message(host: SessionHost) -> None:
    if not (text := _current_source(host)):
        raise UsageError("There is no message to copy yet.")
    host.app.copy(text, "the message")


async def copy_code(host: SessionHost) -> None:
    options = [
        Option(label=one_line(code, 60), detail=plural(code.count("\n"), "line"), command=code)
        for code in code_blocks(_current_source(host))
    ]
    if not options:
        raise UsageError("That message has no code block.")
    if chosen := options[0] if len(options) == 1 else await pick(host, "Copy which block?", options):
        host.app.copy(chosen.command.removesuffix("\n"), "the code")


def _current_source(host: SessionHost) -> str:
    block = host.main.transcript.current_message()
    return (block and block.source) or ""
