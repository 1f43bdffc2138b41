"""Building a Textual theme from a palette."""

from textual.color import Color
from textual.theme import Theme

from amos_tui.config.folders import Folders
from amos_tui.config.themes import SHADES, read_palette


def load_theme(folders: Folders, name: str) -> Theme:
    palette = read_palette(folders, name)
    colours = dict(palette.colours)
    ground, text = Color.parse(colours["background"]), Color.parse(colours["foreground"])
    shades = {shade: colours.pop(shade, ground.blend(text, share).hex6) for shade, share in SHADES.items()}
    return Theme(name=name, dark=palette.dark, variables=shades, **colours)  # type: ignore[arg-type]
