"""What custom tools and MCP tools share. AMOS cannot judge their code, so the user approves it."""

import json

from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Need


def permission_to_run(source: str, name: str, reason: str) -> Need:
    """The permission needed to run a custom or MCP tool.

    The grant names the source, so a tool never inherits one from another of the same name.
    """
    return Need(kind="tool", subject=f"{source}/{name}", reason=reason, grant=f"{source}/{name}")


def call_summary(arguments: Json) -> str:
    shown = {
        key: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for key, v in arguments.items()
    }
    words = shown.values() if len(shown) == 1 else (f"{key}={text}" for key, text in shown.items())
    return one_line(" ".join(words), 200)
