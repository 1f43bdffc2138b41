"""/tool: what the model is offered."""

import difflib
import json

from amos_tui.commands.families.custom import built_in_names
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.commands.shared.tool_switch import disabled_by_user, switch_tool
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.context.prefix import estimate_tool
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, plural
from amos_tui.tools.tool import Tool
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.custom_tools import CustomTools
from amos_tui.workbench.features.mcp import Mcp
from amos_tui.workbench.features.trust import Trust
from amos_tui.workbench.features.user_hooks import UserHooks


def tool_names(bench: Workbench) -> list[str]:
    return list(bench.all_tools())


async def every_tool(bench: Workbench) -> dict[str, Tool]:
    """All tools, after refreshing the MCP and custom ones. Headless, it waits for the servers to connect."""
    await bench.feature(Mcp).refresh()
    await bench.feature(CustomTools).refresh()
    if not bench.launch.interactive:
        await bench.feature(Mcp).wait()
    return bench.all_tools()


async def find_tool(bench: Workbench, name: str) -> Tool:
    tools = await every_tool(bench)
    if name not in tools:
        close = difflib.get_close_matches(name, tools, n=1)
        raise UsageError(
            f"There is no tool {name}.{f' Did you mean {close[0]}?' if close else ''} /tool lists them."
        )
    return tools[name]


def _origin(tool: Tool) -> str:
    places = tool.source.split(".")
    if "mcp" in places:
        return "MCP"
    return "project" if places[0].startswith("project-") else tool.source


def _states(bench: Workbench) -> dict[str, str]:
    tools, disabled = bench.all_tools(), bench.settings.get(ToolSettings).disabled
    try:
        offered = bench.spec().toolbox.tools
    except UsageError:  # no model is set up
        offered = {name: tool for name, tool in tools.items() if name not in disabled}
    waiting = {name for name, tool in offered.items() if tool.deferred} - bench.loaded_tools
    states = {name: "on demand" if name in waiting else "on" for name in offered}
    return {name: states.get(name, "off") for name in tools}


@command("tool", "List the tools", aliases="t tools", group="Tools")
@command("tool list", "The same as /tool", aliases="ls")
async def list_tools(call: Invocation) -> Result:
    tools = await every_tool(call.bench)
    states, clean = _states(call.bench), call.bench.session.clean_text
    rows = [
        (name, states[name], _origin(tool), estimate_tool(tool.schema), one_line(clean(tool.description), 44))
        for name, tool in tools.items()
    ]
    note = "A tool that is on demand costs only its name, until the model loads it."
    return Table(title="Tools", columns=("tool", "state", "source", "tokens", "does"), rows=rows, note=note)


@command("tool info", "Show a tool's description and arguments", "NAME", aliases="show", complete=tool_names)
async def info(call: Invocation) -> Result:
    tool = await find_tool(call.bench, call.words(1)[0])
    schema = call.bench.session.clean(tool.schema)[0]
    facts = {
        "state": _states(call.bench)[tool.name],
        "source": tool.source,
        "description": schema.description,
    }
    data = {"name": tool.name, **facts, "parameters": schema.parameters}
    rows = [
        (
            name,
            _kind(about),
            "yes" if name in schema.parameters.get("required", ()) else "",
            about.get("description", ""),
        )
        for name, given in schema.parameters.get("properties", {}).items()
        for about in [given if isinstance(given, dict) else {}]
    ]
    columns = ("argument", "type", "required", "meaning")
    return Several(
        parts=[
            Table(title=tool.name, columns=("", ""), rows=list(facts.items()), data=data),
            Table(
                title="Arguments", columns=columns, rows=rows, note="" if rows else "It takes no arguments."
            ),
        ]
    )


def _kind(about: dict[str, object]) -> str:
    return one_line(json.dumps(about["enum"]) if "enum" in about else str(about.get("type", "any")), 60)


@command("tool enable", "Offer a tool to the model again", "NAME", aliases="on", complete=tool_names)
@command("tool disable", "Stop offering a tool", "NAME", aliases="off", complete=tool_names)
async def switch(call: Invocation) -> Result:
    (name,), bench, verb = call.words(1), call.bench, call.command.path[-1]
    if name not in disabled_by_user(bench):
        await find_tool(bench, name)
    switch_tool(bench, name, on=verb == "enable")
    return Text(text=f"{name} is {verb}d.")


@command("tool reload", "Read the custom tools, commands and hooks again", aliases="refresh")
async def reload(call: Invocation) -> Result:
    bench = call.bench
    bench.runs.require_idle("reload the tools")
    tools, commands, hooks = (
        bench.feature(CustomTools),
        bench.feature(CustomCommands),
        bench.feature(UserHooks),
    )
    await bench.feature(Trust).review(again=bench.launch.interactive)
    await tools.reload()
    await commands.refresh()
    await hooks.refresh()
    names = list(dict.fromkeys(tool.name for tool in tools.tools()))
    hidden = sorted(commands.commands.keys() & built_in_names())
    problems = [*tools.problems, *commands.problems, *hooks.problems]
    problems += [
        f"/{name} is built in, so your command of that name is skipped. Rename it." for name in hidden
    ]
    counts = (
        plural(len(names), "custom tool") + (f" ({one_line(', '.join(names), 200)})" if names else ""),
        plural(len(commands.commands) - len(hidden), "command"),
        plural(len(hooks.files), "hook file"),
    )
    text = bench.session.clean_text("\n".join([f"Loaded {', '.join(counts)}.", *problems]))
    return Text(text=text, data={"tools": names, "commands": list(commands.commands), "problems": problems})
