"""The help view, which lists every key."""

from itertools import zip_longest

from amos_tui.ui.dialogs.reader import read
from amos_tui.ui.draw.lines import BLANK, Line, fit, paragraph, spread, wrap
from amos_tui.ui.footer import key_label
from amos_tui.ui.host import SessionHost
from amos_tui.ui.keymap import all_bindings

HINT = "/help lists the commands. To change a key, set its id (on the right) under [keys] in config.toml."
KEY_CELLS, MOST_CELLS = 18, 100


async def open_view(host: SessionHost) -> None:
    def layout(width: int) -> list[Line]:
        lines, width = paragraph(HINT, "muted", width), min(width, MOST_CELLS)
        for place, bindings in all_bindings().items():
            lines += [BLANK, ((place, "secondary bold"),)]
            for binding in bindings:
                bound = host.app.keymap.get(binding.id or "", binding.key).split(",")
                keys = ", ".join("+".join(map(key_label, key.split("+"))) for key in bound)
                lines += _entry(keys, binding.tooltip or binding.description, binding.id or "", width)
        return lines

    await read(host, "Keys", layout)


def _entry(keys: str, does: str, name: str, width: int) -> list[Line]:
    lead = wrap([(keys, "primary")], KEY_CELLS - 1)
    text = paragraph(does[:1].upper() + does[1:], "", width - KEY_CELLS - len(name) - 2)
    first, *rest = ((*fit(key, KEY_CELLS), *line) for key, line in zip_longest(lead, text, fillvalue=BLANK))
    return [spread(first, [(name, "faint")], width), *rest]
