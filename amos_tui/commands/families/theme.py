"""/theme."""

from amos_tui.commands.intents import PickTheme, UseTheme
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Text
from amos_tui.config.sections.general import General
from amos_tui.config.themes import read_palette, theme_files
from amos_tui.schema.errors import ConfigError
from amos_tui.workbench.bench import Workbench


@command("theme", "Choose the colours", "[NAME]", complete=lambda bench: theme_files(bench.folders))
async def theme(call: Invocation) -> Result:
    bench, name = call.bench, call.text.lower()
    if not name:
        options = [_option(bench, each) for each in theme_files(bench.folders)]
        choice = Choice(
            title="Theme", options=options, note=f"Add yours to {bench.folders.config / 'themes'}"
        )
        return PickTheme(choice=choice, headless=choice)
    read_palette(bench.folders, name)
    bench.save_settings({"theme": name})
    return UseTheme(name=name, headless=Text(text=f"Theme: {name}.", data={"theme": name}))


def _option(bench: Workbench, name: str) -> Option:
    try:
        palette = read_palette(bench.folders, name)
        detail = palette.about or ("Dark" if palette.dark else "Light")
    except ConfigError:
        detail = "✗ broken: choose it to see why"
    current = name == bench.settings.get(General).theme.lower()
    return Option(label=name, detail=detail, command=f"/theme {name}", current=current)
