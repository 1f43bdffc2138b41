"""Copying a message, or one of its code blocks."""

from amos_tui.commands.results import Option
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, plural
from amos_tui.ui.dialogs.picker import pick
from amos_tui.ui.draw.splitter import code_blocks
from amos_tui.ui.host import AppHost


async def copy_message(app: AppHost) -> None:
    if not (text := _current_source(app)):
        raise UsageError("There is no message to copy yet.")
    app.copy(text, "the message")


async def copy_code(app: AppHost) -> None:
    options = [
        Option(label=one_line(code, 60), detail=plural(code.count("\n"), "line"), command=code)
        for code in code_blocks(_current_source(app))
    ]
    if not options:
        raise UsageError("That message has no code block.")
    if chosen := options[0] if len(options) == 1 else await pick(app, "Copy which block?", options):
        app.copy(chosen.command.removesuffix("\n"), "the code")


def _current_source(app: AppHost) -> str:
    block = app.main.transcript.current_message()
    return (block and block.source) or ""
