"""The user's choice of permission mode for one session."""

from amos_tui.schema.events.base import Event
from amos_tui.schema.ports import Mode


class ModeChosen(Event):
    """The session has been switched to another mode."""

    KIND = "mode_chosen"
    mode: Mode

    def shown(self) -> bool:
        return False
