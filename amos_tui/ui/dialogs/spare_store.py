"""Offering a spare store when the usual one cannot be read."""

from amos_tui.config.folders import Folders
from amos_tui.schema.errors import UnreadableStoreError
from amos_tui.schema.ports import Question
from amos_tui.ui.dialogs.base import show
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.host import SessionHost


async def offer_spare_store(host: SessionHost, folders: Folders, error: UnreadableStoreError) -> bool:
    usual, spare = folders.store_file.name, folders.spare_store_file.name
    accept = f"Carry on in {spare}" if folders.spare_store_file.exists() else "Start a fresh store beside it"
    question = Question(
        text="Your sessions cannot be opened",
        detail=f"{error}\n\nThe fresh store is {spare}. Your settings and keys still apply, and {usual} stays as "
        f"it is. AMOS asks at each launch, until {usual} can be read or {spare} is renamed to take its place.",
        options=(accept, "Quit"),
        free_text=False,
    )
    return await show(host, QuestionDialog(question)) == accept
