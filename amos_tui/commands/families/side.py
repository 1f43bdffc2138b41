"""/side."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Text
from amos_tui.config.sections.screen import NARROWEST_SIDE, WIDEST_SIDE, ScreenSettings


@command("side", "Show, hide or resize the side panes", "[on|off|COLUMNS]", complete=lambda _: ("on", "off"))
async def side(call: Invocation) -> Result:
    word = "".join(call.words(0, 1)).lower()
    shown = word != "off" if word else not call.bench.settings.get(ScreenSettings).side_panes
    changes: dict[str, object] = {"screen.side_panes": shown}
    if word not in ("", "on", "off"):
        changes["screen.side_width"] = call.number(word, NARROWEST_SIDE, WIDEST_SIDE)
    call.bench.save_settings(changes)
    return Text(text="The side panes show, from 120 columns." if shown else "The side panes are hidden.")
