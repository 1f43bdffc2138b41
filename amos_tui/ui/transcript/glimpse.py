"""The end of a resumed conversation, read straight from the store while the workbench has yet to load."""

from contextlib import suppress
from pathlib import Path

from amos_tui.schema.errors import AmosError
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.launch import Launch
from amos_tui.session.finding import resumed_info
from amos_tui.store import events
from amos_tui.store.database import Store
from amos_tui.ui.transcript.blocks import PAGE, Block
from amos_tui.ui.transcript.present import event_blocks


async def glimpse(store_file: Path, launch: Launch) -> list[Block]:
    """It reads one page, however long the session is, and takes no lock."""
    page = []
    with suppress(AmosError):  # the workbench meets the same problem, and reports it
        store = await Store.open(store_file)
        try:
            if info := await resumed_info(store, launch):
                page = await store.read(events.shown_before, info.id, events.END, PAGE)
        finally:
            await store.close()
    blocks: list[Block] = []
    for logged in page:
        if isinstance(logged.event, WindowEdited) and (rewound_to := logged.event.rewound_to) is not None:
            blocks = [block for block in blocks if block.seq < rewound_to]
        blocks += event_blocks(logged)
    return blocks
