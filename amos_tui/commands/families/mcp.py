"""/mcp."""

from contextlib import suppress

from amos_tui.commands.families.mcp_prompts import prompt_command
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.text import one_line, plural, short_count
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.mcp import Mcp
from amos_tui.workbench.features.trust import Trust

_MARKS = {
    "connected": "✓",
    "connecting": "…",
    "failed": "✗",
    "off": "○",
    "waits for trust": "?",
    "needs login": "!",
    "unreachable": "✗",
}


def _names(bench: Workbench) -> list[str]:
    return list(bench.feature(Mcp).servers)


async def _ready(call: Invocation) -> Mcp:
    mcp = call.bench.feature(Mcp)
    if call.bench.launch.interactive:
        await mcp.refresh()
    else:
        with mcp.unannounced():
            await mcp.refresh()
            await mcp.wait()
    return mcp


@command("mcp", "Show the MCP servers, with their status and cost", group="Tools")
@command("mcp list", "The same as /mcp", aliases="ls status")
async def list_servers(call: Invocation) -> Result:
    mcp, trust = await _ready(call), call.bench.feature(Trust)
    whole = set(mcp.offers)
    with suppress(ConfigError):  # no model yet, and so no window to fit
        whole = mcp.offered_whole(call.bench.connectors.active().window)
    data: list[dict[str, object]] = []
    rows: list[tuple[str, ...]] = []
    for name in dict.fromkeys([*mcp.servers, *trust.found.servers()[0]]):
        server, offer = mcp.servers.get(name), mcp.offers.get(name)
        status, error = (server.condition, server.last_error) if server else ("waits for trust", "")
        count, tokens = (len(offer.by_name), offer.tokens) if offer else (None, None)
        data.append(
            {"name": name, "status": status, "tools": count, "tokens": tokens, "last_error": error or None}
        )
        cost = f"{short_count(offer.tokens)}{', on demand' if name not in whole else ''}" if offer else ""
        rows.append((name, f"{_MARKS[status]} {status}", "" if count is None else str(count), cost, error))
    interactive = call.bench.launch.interactive
    note = (
        "/mcp info, login, reconnect, on and off take a server's name." * interactive
        if rows
        else "No MCP server is set up. Add one with amos mcp add, or a .mcp.json to the project."
    )
    if mcp.imported.answer is None:
        await mcp.imported.look()
        if unused := mcp.imported.servers.keys() - mcp.servers.keys():
            how = "/mcp import" if interactive else "amos run '/mcp import --yes'"
            note += f" To use {plural(len(unused), 'server')} from Claude Code or Codex: {how}"
    columns = ("server", "status", "tools", "tokens", "last error")
    return Table(title="MCP servers", columns=columns, rows=rows, note=note.strip(), data=data)


@command(
    "mcp info",
    "Show a server's tools, prompts, resources and latest output",
    "NAME",
    aliases="show log",
    complete=_names,
)
async def info(call: Invocation) -> Result:
    (name,) = call.words(1)
    server, clean = (await _ready(call)).find(name), call.bench.session.clean_text
    settings = server.settings
    facts = {
        "status": server.condition,
        "url" if settings.url else "command": clean(
            settings.url or " ".join([settings.command or "", *settings.args])
        ),
        "timeouts": f"{settings.startup_timeout_sec:g} s to start, {settings.tool_timeout_sec:g} s for a call",
        "last error": server.last_error or "none",
    }
    parts: list[Result] = [
        Table(title=f"MCP server {name}", columns=("", ""), rows=list(facts.items()), data=facts)
    ]
    tools = [(tool.name, one_line(clean(tool.description), 100)) for tool in server.tools]
    if tools := tools + [(tool, f"off: {problem}") for tool, problem in server.skipped.items()]:
        parts.append(Table(title="Its tools", columns=("tool", "does"), rows=tools))
    if server.link:
        listed = server.link.catalogue
        await listed.listed.wait()
        commands = [prompt_command(name, prompt) for prompt in listed.prompts]
        if prompts := [(clean(one.signature), clean(one.summary)) for one in commands]:
            parts.append(Table(title="Its prompts", columns=("command", "does"), rows=prompts))
        named = [(one.uri, one.name) for one in listed.resources]
        named += [(one.uri_template, one.name) for one in listed.templates]
        if resources := [(clean(f"@{name}:{uri}"), one_line(clean(title), 100)) for uri, title in named]:
            parts.append(Table(title="Its resources", columns=("mention", "name"), rows=resources))
    if server.log:
        parts.append(Text(text="Its latest output:\n" + "\n".join(server.log.splitlines()[-20:])))
    return Several(parts=parts)


@command("mcp reconnect", "Start a server afresh", "NAME", aliases="restart", complete=_names)
@command("mcp on", "Switch a server on", "NAME", aliases="enable", complete=_names)
async def switch_on(call: Invocation) -> Result:
    (name,) = call.words(1)
    call.bench.runs.require_idle("restart an MCP server")
    await call.bench.feature(Trust).review()
    server = await (mcp := call.bench.feature(Mcp)).look_up(name)
    if call.bench.launch.interactive:
        await mcp.switch(name, on=True)
        return Text(text=f"Connecting to {name}…")
    with mcp.unannounced(name):
        await mcp.switch(name, on=True)
        await server.settled()
    if server.status == "failed":
        raise ConfigError(mcp.why_not_connected(server))
    return Text(text=f"{name} connects, with {plural(len(server.tools), 'tool')}.")


@command("mcp login", "Log in to a server, in the browser", "NAME", aliases="auth", complete=_names)
async def log_in(call: Invocation) -> Result:
    (name,) = call.words(1)
    await (mcp := call.bench.feature(Mcp)).look_up(name)

    async def work() -> bool:
        await mcp.log_in(name)
        return True

    if not await call.bench.runs.operate("a login", work):
        return Text(text="Stopped.")
    return Several(parts=[Text(text=f"Logged in to {name}."), await switch_on(call)])


@command("mcp logout", "Forget the login to a server", "NAME", complete=_names)
async def log_out(call: Invocation) -> Result:
    (name,) = call.words(1)
    call.bench.runs.require_idle("log out of an MCP server")
    await (mcp := call.bench.feature(Mcp)).look_up(name)
    had_tokens = await mcp.log_out(name)
    return Text(text=f"Logged out of {name}." if had_tokens else f"You are not logged in to {name}.")


@command("mcp import", "Choose whether to use the servers of Claude Code and Codex", "[--yes]")
async def import_servers(call: Invocation) -> Result:
    rest, agreed = call.split_yes()
    rest.words(0)
    mcp = call.bench.feature(Mcp)
    imported = mcp.imported
    await imported.look()
    if not imported.servers:
        raise UsageError(" ".join(["Claude Code and Codex have no MCP servers here.", *imported.problems]))
    if agreed:
        imported.save(True)
    else:
        await imported.ask()
    await mcp.refresh()
    return Text(text=f"{'In use' if imported.answer else 'Not in use'}: {', '.join(imported.servers)}.")


@command("mcp off", "Switch a server off for this session", "NAME", aliases="disable", complete=_names)
async def switch_off(call: Invocation) -> Result:
    (name,) = call.words(1)
    await (mcp := call.bench.feature(Mcp)).look_up(name)
    await mcp.switch(name, on=False)
    return Text(text=f"{name} is off for this session. To keep it off, set enabled = false in its settings.")
