"""Mapping roles to the colours of a theme."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.strip import Strip
from textual.theme import Theme

from amos_tui.schema.text import visible
from amos_tui.ui.draw.lines import Line

COLOURS = ("primary", "secondary", "accent", "success", "warning", "error")


class Painter:
    """Turns lines into Textual strips in a theme's colours.

    The roles are: each of COLOURS, `muted` and `faint` for the text; `bold`, `italic`, `underline`, `strike`
    and `reverse`; `on-surface`, `on-panel`, `on-cursor`, `on-added`, `on-removed` and `on-match` for the
    background; `added-word` and `removed-word` for what changed in a line, and `link` for a path that opens.
    `decor` marks what a copy leaves out.
    """

    def __init__(self, theme: Theme, *, colourless: bool = False) -> None:
        made = theme.to_color_system().generate()
        named = {
            name: Color.parse(made[name])
            for name in (*COLOURS, "foreground", "background", "surface", "panel")
        }
        text, ground = named["foreground"], named["background"]
        inks = {name: named[name] for name in COLOURS}
        inks |= {name: Color.parse(theme.variables[name]) for name in ("muted", "faint")}
        grounds = {
            "surface": named["surface"],
            "panel": named["panel"],
            "cursor": ground.blend(named["primary"], 0.25),
            "added": ground.blend(named["success"], 0.14),
            "removed": ground.blend(named["error"], 0.14),
            "match": ground.blend(named["warning"], 0.4),
        }
        self._base = Style(color=text.rich_color, bgcolor=ground.rich_color)
        self._roles = {name: Style(color=colour.rich_color) for name, colour in inks.items()}
        self._roles |= {f"on-{name}": Style(bgcolor=colour.rich_color) for name, colour in grounds.items()}
        self._roles |= {
            name: Style.parse(name) for name in ("bold", "italic", "underline", "strike", "reverse")
        }
        self._roles["link"] = self._roles["accent"]
        for name, colour in (("added-word", named["success"]), ("removed-word", named["error"])):
            # In the text's own colour: a syntax colour would be hard to read on this much tint.
            tint = ground.blend(colour, 0.34).rich_color
            self._roles[name] = Style(color=text.rich_color, bgcolor=tint, bold=True)
        if colourless:  # use attributes for what colour would have shown
            self._roles |= {"on-cursor": Style(reverse=True), "faint": Style(dim=True)}
            self._roles |= dict.fromkeys(("added-word", "removed-word"), Style(bold=True, underline=True))
            self._roles["link"] = Style(underline=True)
        self._roles["decor"] = Style.null()
        self.style = lru_cache(maxsize=512)(self._style)
        self.strip = lru_cache(maxsize=256)(self._strip)

    def _style(self, role: str) -> Style:
        return Style.chain(self._base, *(self._roles[name] for name in role.split()))

    def _strip(self, line: Line, width: int) -> Strip:
        # The last guard: whatever a caller forgot, no control character reaches the terminal.
        segments = [Segment(_printable(text), self.style(role)) for text, role in line if text]
        return Strip(segments).adjust_cell_length(width, self._base)


def _printable(text: str) -> str:
    return text if text.isprintable() else visible(text).replace("\n", " ").replace("\t", " ")
