"""/external: the web tools."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.commands.shared.tool_switch import switch_tool
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import Changed
from amos_tui.schema.ports import Question
from amos_tui.tools.web.tools import SERVICES
from amos_tui.workbench.features.web import Web

_NAMES = ("fetch", "search", "scrape")


def _tool_name(call: Invocation, word: str) -> str:
    if (short := word.lower().removeprefix("web_")) not in _NAMES:
        raise call.misuse()
    return f"web_{short}"


@command("external", "Show the web tools", aliases="ext", group="Tools")
@command("external list", "The same as /external")
async def show(call: Invocation) -> Result:
    bench, rows = call.bench, []
    for name in (f"web_{short}" for short in _NAMES):
        service = SERVICES.get(name)
        if service and name not in bench.feature(Web).keys:
            state = f"no key: set {service.variable}, or run /external setup {name.removeprefix('web_')}"
        else:
            state = "off" if name in bench.settings.get(ToolSettings).disabled else "on"
        rows.append((name, service.label if service else "direct", state))
    local_only = bench.settings.get(RoutingSettings).local_only
    note = "Local-only is on, so they reach no other machine." if local_only else ""
    return Table(title="Web tools", columns=("tool", "through", "state"), rows=rows, note=note)


@command("external providers", "List the services that they can use")
async def providers(call: Invocation) -> Result:
    rows = [(service.label, name, service.variable) for name, service in SERVICES.items()]
    return Table(title="Services", columns=("service", "tool", "key variable"), rows=rows)


@command("external setup", "Save a service's key", "[search|scrape]", complete=lambda _: _NAMES[1:])
async def setup(call: Invocation) -> Result:
    bench = call.bench
    which = Question(text="Which tool?", options=_NAMES[1:], free_text=False, headless_hint="Name it.")
    if not (word := "".join(call.words(0, 1)) or await bench.interaction.ask(which)):
        return Text(text="Nothing changed.")
    if not (service := SERVICES.get(name := _tool_name(call, word))):
        raise UsageError("web_fetch needs no key.")
    asked = Question(text=f"Your {service.label} key:", secret=True, headless_hint=f"Set {service.variable}.")
    if not (key := (await bench.interaction.ask(asked) or "").strip()):
        return Text(text="Nothing changed.")
    bench.connectors.save_key(service.name, key)
    bench.feature(Web).load_keys()
    bench.channel.publish(Changed(topic="settings"))  # the key alone may have brought the tool
    return _switch(call, name, on=True)


@command("external enable", "Offer a web tool to the model", "fetch|search|scrape", complete=lambda _: _NAMES)
async def enable(call: Invocation) -> Result:
    name = _tool_name(call, call.words(1)[0])
    if name in SERVICES and name not in call.bench.feature(Web).keys:
        raise UsageError(f"{name} has no key. Set {SERVICES[name].variable}, or run /external setup.")
    return _switch(call, name, on=True)


@command("external disable", "Stop offering one", "fetch|search|scrape", complete=lambda _: _NAMES)
async def disable(call: Invocation) -> Result:
    return _switch(call, _tool_name(call, call.words(1)[0]), on=False)


def _switch(call: Invocation, name: str, *, on: bool) -> Result:
    switch_tool(call.bench, name, on=on)
    return Text(text=f"{name} is {'on' if on else 'off'}.")
