"""Choosing a theme, with the whole screen as its preview."""

from contextlib import suppress
from typing import cast

from amos_tui.commands.results import Choice
from amos_tui.schema.errors import ConfigError
from amos_tui.ui.dialogs.base import show
from amos_tui.ui.dialogs.picker import Picker
from amos_tui.ui.host import AppHost, SessionHost


class ThemePicker(Picker):
    """A picker that applies each theme as the cursor reaches it."""

    DEFAULT_CLASSES = "undimmed"

    def on_row_list_moved(self) -> None:
        if option := self.rows.current:
            with suppress(ConfigError):  # its row says that it is broken
                cast(AppHost, self.app).use_theme(option.label)


async def open_view(host: SessionHost, choice: Choice) -> None:
    before = host.app.theme
    chosen = await show(host, ThemePicker(choice.title, choice.options, choice.note))
    host.app.use_theme(before)
    if chosen:
        await host.main.actions.execute(chosen.command)
