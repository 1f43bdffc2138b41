"""The check for a model once the workbench has opened, and the first-run set-up if there is none."""

import subprocess
import sys

from textual.app import SuspendNotSupported

from amos_tui.commands.results import Option
from amos_tui.config.connectors import NoConnectorError, NoModelError
from amos_tui.schema.errors import ConfigError
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.features.connections import Connections
from amos_tui.workbench.features.trust import Trust

TOUR = Option(label="Take the tour", detail="a guided run, with no key or network", command="")
WAYS_IN = (
    Option(
        label="Paste an API key", detail="OpenAI, Anthropic, Google and more", command="/connector setup key"
    ),
    Option(
        label="Use a local server", detail="Ollama, llama.cpp or another", command="/connector setup server"
    ),
    TOUR,
    Option(
        label="Something else", detail="a gateway, Vertex, OAuth, a key command", command="/connector add"
    ),
)


async def open_view(host: SessionHost) -> None:
    bench = host.bench
    if bench.external_agent:
        return  # it brings its own model
    await bench.feature(Trust).settled()
    await bench.feature(Connections).settled()
    try:
        bench.connectors.active()
    except ConfigError as error:
        free = host.screen is host.main and not host.main.composer.text  # never interrupt typing
        if free and isinstance(error, NoModelError) and any(bench.connectors.reported_models.values()):
            await host.main.actions.execute("/model")
        elif not (free and isinstance(error, NoConnectorError) and await _first_run(host)):
            raise


async def _first_run(host: SessionHost) -> bool:
    """Offer the set-up choices until a connector exists. Returns False if the user puts it off."""
    from amos_tui.ui.dialogs.base import show
    from amos_tui.ui.dialogs.picker import Picker

    while not host.bench.connectors.all():
        picker = Picker("Welcome to AMOS. Which model should it use?", WAYS_IN, "enter choose · esc later")
        way = await show(host, picker.add_class("opaque"))
        if way is None:
            return False
        if way is TOUR:
            _take_tour(host)
        else:
            await host.main.actions.execute(way.command)
    return True


def _take_tour(host: SessionHost) -> None:
    """Run the tour as a subprocess, since it has its own store and folder, and then return here."""
    try:
        with host.app.suspend():
            subprocess.run([sys.executable, "-P", "-m", "amos_tui", "tour"], check=False)
    except SuspendNotSupported:
        host.tell("This terminal cannot hand over to the tour. Quit, and run: amos tour", "warning")
