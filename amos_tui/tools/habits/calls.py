"""Translating a model's tool call into the call that it means. Rules, hooks and receipts see the result."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath

from msgspec.structs import replace

from amos_tui.schema.jsontext import JsonError, to_json
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.values import Json
from amos_tui.tools.habits.arguments import in_our_terms
from amos_tui.tools.habits.names import bare_name, tool_name
from amos_tui.tools.habits.quoted_json import decoded, unquoted
from amos_tui.tools.tool import Tool

_EDITORS = ("strreplacebasededittool", "strreplaceeditor")
_EDITOR_COMMANDS = {"view": "read_file", "create": "write_file", "str_replace": "edit_file"}
_PATCH = r"\*\*\* Begin Patch\r?\n.*\n\*\*\* End Patch"
_PATCH_COMMAND = re.compile(
    r"""(?s)\s*(?:cd +(?P<folder>'[^']*'|"[^"$`]*"|[\w./-]+) *&&\s*)?apply_?patch *"""
    rf"""(?:<<-? *['"]?(?P<mark>\w+)['"]? *\n\s*(?P<here>{_PATCH})\s*\n\s*(?P=mark)|(?P<quoted>['"].*['"]))\s*"""
)


def translate(call: ToolCall, tools: Mapping[str, Tool]) -> ToolCall:
    call = _by_command(call) if call.name not in tools else call
    name = tool_name(call.name, tools)
    tool = tools.get(name)
    if not tool or tool.source != "built-in" or not isinstance(tool.parameters, type):
        return with_decoded_strings(replace(call, name=name), tool)
    given = _object_of(call)
    if given is None and name == "apply_patch":  # GPT models learnt it as a tool that takes bare text
        given = {"input": text if isinstance(text := decoded(call.arguments), str) else call.arguments}
    if given is None:
        return replace(call, name=name)
    fields = [field.alias or own for own, field in tool.parameters.model_fields.items()]
    arguments = in_our_terms(name, bare_name(call.name), given, fields)
    if name == "bash" and "apply_patch" in tools and (patch := _patch_in(arguments)):
        name, arguments = "apply_patch", patch
    return with_decoded_strings(_with_arguments(replace(call, name=name), arguments), tools[name])


def _by_command(call: ToolCall) -> ToolCall:
    """Map a call of Anthropic's editor tool to one of three tools of ours, by its `command`."""
    if bare_name(call.name) not in _EDITORS or (given := call.parsed()) is None:
        return call
    name = _EDITOR_COMMANDS.get(str(given.pop("command", "")))
    return _with_arguments(replace(call, name=name), given) if name else call


def with_decoded_strings(call: ToolCall, tool: Tool | None) -> ToolCall:
    if tool is None or (given := _object_of(call)) is None:
        return call
    return _with_arguments(call, unquoted(given, tool.schema.parameters, tool.schema.parameters))


def _object_of(call: ToolCall) -> Json | None:
    """The arguments, also if all of them came as one string of JSON."""
    given = call.parsed()
    given = decoded(decoded(call.arguments)) if given is None else given
    return given if isinstance(given, dict) else None


def _with_arguments(call: ToolCall, arguments: Json) -> ToolCall:
    if arguments == call.parsed():
        return call
    try:
        return replace(call, arguments=to_json(arguments).decode())
    except JsonError:  # half of an emoji, or too deep: the call is refused as it came
        return call


def _patch_in(arguments: Json) -> Json | None:
    """The arguments of apply_patch, if the shell command is nothing but a call of it."""
    command, folder = arguments.get("command"), arguments.get("workdir", ".")
    if not (
        isinstance(command, str) and isinstance(folder, str) and (found := _PATCH_COMMAND.fullmatch(command))
    ):
        return None
    words = [found["here"]]
    with suppress(ValueError):
        words = shlex.split(found["quoted"]) if found["quoted"] else words
    if len(words) != 1 or not words[0]:
        return None
    return {"input": words[0], "workdir": str(PurePath(folder, (found["folder"] or ".").strip("'\"")))}
