"""The tools, messages and usage figures of Claude Code and of Managed Agents, which are much alike."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from amos_tui.harness.driver import Turn
from amos_tui.harness.events import ToolKind, ToolUse, text_argument
from amos_tui.schema.models import Usage
from amos_tui.schema.values import Json
from amos_tui.tools.editing.diffs import unified_diff

_KINDS: dict[ToolKind, str] = {
    "command": "bash",
    "read": "read glob",
    "search": "grep",
    "edit": "write edit notebookedit",
    "fetch": "webfetch",
    # A sub-agent's own calls are each judged in turn.
    "think": "todowrite toolsearch agent task",
}


def tool_use(call_id: str, name: str, arguments: Json, *, remote: bool = False) -> ToolUse:
    plain = name.lower().replace("_", "")
    kind: ToolKind = next((kind for kind, names in _KINDS.items() if plain in names.split()), "other")
    path = text_argument(arguments, "file_path", "notebook_path", "path")
    use = ToolUse(
        id=call_id,
        name=name,
        kind="other" if "isolation" in arguments else kind,  # it would make a git worktree
        summary=text_argument(arguments, "command", "pattern", "url", "query", "subject", "description"),
        arguments=arguments,
        command=text_argument(arguments, "command") if kind == "command" else "",
        paths=(path,) if path else (),
        url=text_argument(arguments, "url"),
        remote=remote,
    )
    if kind == "edit":
        old, new = text_argument(arguments, "old_string"), text_argument(arguments, "new_string", "content")
        return replace(use, diff=unified_diff(old, new))
    if plain == "glob":
        leads_out = re.match(r"[/~]|.*\.\.", use.summary)
        return replace(use, paths=(path or ".", *([use.summary] if leads_out else [])))
    return use


def content_of(turn: Turn) -> list[Json]:
    images: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
        for image in turn.images
    ]
    return [*images, {"type": "text", "text": turn.text}]


def usage_of(counted: Mapping[str, int | None]) -> Usage:
    """Convert Anthropic's token counts to ours. It counts cached input separately, so we add that in."""
    fresh, read = counted.get("input_tokens"), counted.get("cache_read_input_tokens")
    written = counted.get("cache_creation_input_tokens")
    return Usage(
        input=None if fresh is None else fresh + (read or 0) + (written or 0),
        output=counted.get("output_tokens"),
        cache_read=read,
        cache_write=written,
    )
