"""The end of a resumed conversation, read straight from the store while the workbench has yet to load."""

from contextlib import AsyncExitStack, suppress
from pathlib import Path

from amos_tui.config.secrets import Secrets
from amos_tui.schema.errors import AmosError
from amos_tui.schema.launch import Launch
from amos_tui.session.journal import Session
from amos_tui.session.opening import resumed_info
from amos_tui.store.database import Store
from amos_tui.ui.transcript.history import History


async def glimpse(store_file: Path, launch: Launch) -> History | None:
    """One page, with no way to more. It takes no lock, and adds nothing to the session."""
    with suppress(AmosError):  # the workbench meets the same problem, and reports it
        async with AsyncExitStack() as cleanup:
            store = await Store.open(store_file)
            cleanup.push_async_callback(store.close)
            if info := await resumed_info(store, launch):
                await (session := Session(store, info, Secrets())).load()
                await (history := History(session)).load_older()
                history.has_older = False
                return history
    return None
