"""Themes are TOML files: ours in `themes/`, and the user's in their own `themes/` folder."""

import re
from pathlib import Path

from amos_tui.config.files import read_toml
from amos_tui.config.folders import Folders
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Value

DEFAULT = "amos-dark"
# Unless a theme gives them, these are its foreground at this strength over its background.
SHADES = {"muted": 0.68, "faint": 0.45, "frame": 0.25}
_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")


class Palette(Value):
    """A theme's colours, by role."""

    dark: bool
    about: str
    colours: dict[str, str]


def theme_files(folders: Folders) -> dict[str, Path]:
    """Every theme's file, by name. One of the user's replaces ours of the same name."""
    return {
        path.stem.lower(): path
        for top in (shipped("themes"), folders.config / "themes")
        for path in sorted(top.glob("*.toml"), key=lambda path: path.stem)
    }


def read_palette(folders: Folders, name: str) -> Palette:
    """Read a theme's colours. What its file leaves out comes from the default theme, dark or light."""
    files = theme_files(folders)
    if not (path := files.get(name.lower())):
        raise ConfigError(f"There is no theme called {name}. Choose from: {', '.join(files)}.")
    given = {key.lower(): setting for key, setting in read_toml(path).items()}
    dark, about = given.pop("dark", True), str(given.pop("about", ""))
    if not isinstance(dark, bool):
        raise ConfigError(f"{path}: dark must be true or false, without quotes.")
    colours = read_toml(shipped("themes", "amos-dark.toml" if dark else "amos-light.toml"))
    del colours["dark"], colours["about"]
    for key, colour in given.items():
        if key not in (known := dict.fromkeys([*colours, *SHADES])):
            raise ConfigError(f"{path}: {key} is not a theme colour. They are: {', '.join(known)}.")
        if not (found := _HEX.fullmatch(str(colour).strip().lower())):
            raise ConfigError(f'{path}: {key} is not a colour. Write it like "#7aa5ff".')
        colours[key] = f"#{found[1]}"
    return Palette(dark=dark, about=about, colours=colours)
