"""The end of a resumed conversation, read straight from the store while the workbench has yet to load."""

from contextlib import suppress
from pathlib import Path

from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.launch import Launch
from amos_tui.session.queries import END, last_page_at_launch
from amos_tui.ui.transcript.blocks import PAGE, Block
from amos_tui.ui.transcript.present import event_blocks

ENOUGH_BLOCKS = 40  # with their gaps, for a tall screen


async def preview(store_file: Path, launch: Launch) -> list[Block]:
    """Read the last blocks of the session to resume.

    It reads one page, however long the session is, and takes no lock.
    """
    with suppress(AmosError):  # the workbench meets the same problem, and reports it
        return await last_page_at_launch(store_file, launch, PAGE, _last_blocks)
    return []


def _last_blocks(page: list[Logged]) -> list[Block]:
    blocks: list[Block] = []
    hidden_from, redone = END, set[int | None]()
    for logged in reversed(page):
        if logged.seq < hidden_from and sum(not block.joins for block in blocks) < ENOUGH_BLOCKS:
            blocks[:0] = event_blocks(logged)
            if isinstance(edit := logged.event, WindowEdited):
                redone.add(edit.redoes)
                if edit.rewound_to is not None and logged.seq not in redone:
                    hidden_from = edit.rewound_to
    return blocks
