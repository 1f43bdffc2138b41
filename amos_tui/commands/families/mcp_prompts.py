"""The prompts of MCP servers, as slash commands."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from amos_tui.commands.families.custom import send_prompt
from amos_tui.commands.registry import Command, Invocation, command, command_source
from amos_tui.commands.results import Result
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Prompt
from amos_tui.schema.text import one_line
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.mcp import Mcp

if TYPE_CHECKING:
    from mcp import types


def prompt_command(server: str, prompt: "types.Prompt") -> Command:
    """`/SERVER:PROMPT`, which also answers to Claude Code's `/mcp__SERVER__PROMPT`."""
    words = (
        _word(one.name).upper() if one.required else f"[{_word(one.name).upper()}]"
        for one in prompt.arguments or ()
    )
    return Command(
        path=(f"{_word(server)}:{_word(prompt.name)}",),
        aliases=(f"mcp__{_word(server)}__{_word(prompt.name)}",),
        summary=one_line(prompt.description or f"A prompt of the MCP server {server}", 100),
        usage=" ".join(words),
        handler=partial(_run, server, prompt),
    )


@command("mcp prompt", "Send a server's prompt, also from a script", "NAME PROMPT [ARGUMENTS]")
async def by_name(call: Invocation) -> Result:
    server, name, rest = (*call.text.split(maxsplit=2), "", "", "")[:3]
    if not name:
        raise call.misuse()
    link = await call.bench.feature(Mcp).link_to(server)
    for prompt in link.catalogue.prompts:
        if _word(prompt.name) == _word(name):
            return await _run(server, prompt, Invocation(call.bench, prompt_command(server, prompt), rest))
    raise UsageError(f"The MCP server {server} has no prompt {name}. /mcp info {server} lists them.")


async def _run(server: str, prompt: "types.Prompt", call: Invocation) -> Result:
    """The server's text goes as an attachment, so it is never run, expanded or taken for the user's words."""
    arguments = _arguments(prompt, call)
    link = await call.bench.feature(Mcp).link_to(server)
    attachments = await link.get_prompt(prompt.name, arguments, call.command.path[0])
    text = f"Follow the attached prompt: {call.command.name} {call.text}".strip()
    return await send_prompt(call.bench, Prompt(text=text, attachments=tuple(attachments)))


def _arguments(prompt: "types.Prompt", call: Invocation) -> dict[str, str]:
    """Words fill the arguments in order, unless written `name=value`. The last takes all that are left."""
    names = [one.name for one in prompt.arguments or ()]
    try:
        words = call.words(0, -1)
    except UsageError:  # an apostrophe in plain prose
        words = call.text.split()
    given, loose = {}, []
    for word in words:
        name, equals, setting = word.partition("=")
        if equals and name in names:
            given[name] = setting
        else:
            loose.append(word)
    free = [name for name in names if name not in given]
    if loose and not free:
        raise call.misuse()
    if free and len(loose) > len(free):
        loose[len(free) - 1 :] = [" ".join(loose[len(free) - 1 :])]
    given |= dict(zip(free, loose, strict=False))
    if any(one.required and one.name not in given for one in prompt.arguments or ()):
        raise call.misuse()
    return given


def _word(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name.lower())[:64]


def _prompt_commands(bench: Workbench) -> Iterator[Command]:
    own = bench.feature(CustomCommands).commands
    for name, server in bench.feature(Mcp).servers.items():
        for prompt in server.link.catalogue.prompts if server.link else ():
            if (made := prompt_command(name, prompt)).path[0] not in own:
                yield made


command_source(_prompt_commands)
