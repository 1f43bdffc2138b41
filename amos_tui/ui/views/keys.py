"""The help view, which lists every key."""

from amos_tui.ui.dialogs.reader import read
from amos_tui.ui.draw.lines import BLANK, Line, hang, paragraph, spread
from amos_tui.ui.footer import key_label
from amos_tui.ui.host import SessionHost
from amos_tui.ui.keymap import all_bindings

HINT = "/help lists the commands. To change a key, set its id (on the right) under [keys] in config.toml."
KEY_CELLS, MOST_CELLS = 16, 100


async def open_view(host: SessionHost) -> None:
    def layout(width: int) -> list[Line]:
        lines, width = paragraph(HINT, "muted", width), min(width, MOST_CELLS)
        for place, bindings in all_bindings().items():
            lines += [BLANK, ((place, "secondary bold"),)]
            for binding in bindings:
                keys = " ".join(map(key_label, host.app.keymap.get(binding.id or "", binding.key).split(",")))
                lines += _entry(keys, binding.tooltip or binding.description, binding.id or "", width)
        return lines

    await read(host, "Keys", layout)


def _entry(keys: str, does: str, name: str, width: int) -> list[Line]:
    lead = f"{keys} ".ljust(KEY_CELLS)
    text = paragraph(does[:1].upper() + does[1:], "", width - len(lead) - len(name) - 2)
    first, *rest = hang(text, (lead, "primary"))
    return [spread(first, [(name, "faint")], width), *rest]
