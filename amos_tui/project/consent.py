"""The question whether to trust a project. It is built from the same snapshot that would then run."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import PurePath

from amos_tui.project.snapshot import CONFIG, MCP_JSON, Snapshot, flattened
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import fenced, visible

TRUST, NOT_NOW = "Trust it", "Not now"
_ROLES = {
    CONFIG: "settings",
    MCP_JSON: "MCP servers",
    ".claude": "what may run without asking",
    ".amos/tools": "tools",
    ".amos/commands": "a slash command",
    ".amos/hooks": "hooks, which run by themselves",
}


def role(snapshot: Snapshot, name: str) -> str:
    """A few words on what a project file is for."""
    if name in snapshot.scripts:
        return "a program that its settings name"
    return _ROLES.get(name) or _ROLES.get(str(PurePath(name).parent), "code that its settings can name")


def change(name: str, snapshot: Snapshot, before: Mapping[str, str]) -> str:
    """How the file differs from the version that was trusted."""
    if name not in snapshot.digests:
        return "removed"
    return (
        "new" if name not in before else "changed" if before[name] != snapshot.digests[name] else "unchanged"
    )


def trust_question(snapshot: Snapshot, before: Mapping[str, str], *, on_screen: bool) -> Question:
    """The question that shows the project's files. `before` has the digests that were last trusted."""
    changes = {name: change(name, snapshot, before) for name in [*snapshot.digests, *before]}
    names = sorted(changes, key=lambda name: changes[name] == "unchanged")
    parts = [
        "These can run code as you, or send your requests elsewhere." + " PgDn shows the rest." * on_screen,
        "\n".join(
            f"- {_code(n)}: {role(snapshot, n)}" + (f" (**{changes[n]}**)" if before else "") for n in names
        ),
    ]
    for name in names:
        if shown := _contents(snapshot, name):
            parts += [f"**{_code(name)}**", shown]
    root = visible(str(snapshot.root))
    return Question(
        text=f"{root} has changed since you trusted it. Trust it as it is now?"
        if before
        else f"Trust {root}?",
        detail="\n\n".join(parts),
        syntax="markdown",
        options=(NOT_NOW, TRUST),
        free_text=False,
    )


def _contents(snapshot: Snapshot, name: str) -> str:
    """A file as the question shows it. Settings are shown as parsed, so no layout or escape can hide one."""
    if name in snapshot.unreadable:
        return fenced(visible(snapshot.unreadable[name]), "text")
    if name not in snapshot.texts or name in snapshot.scripts:
        return ""
    if name not in (CONFIG, MCP_JSON):
        return fenced(visible(snapshot.texts[name]), "python")
    try:
        settings = flattened(snapshot.parsed(name))
        values = {key[name == MCP_JSON :]: setting for key, setting in settings}
    except ConfigError as error:
        return fenced(visible(str(error)), "text")
    for key, program in list(values.items()):
        arguments = values.get((*key[:-1], "args"))
        if key[-1:] == ("command",) and isinstance(arguments, list):
            values[key] = shlex.join(map(str, [program, *arguments]))
            del values[(*key[:-1], "args")]
    lines = (
        f"{'.'.join(key)} = {json.dumps(v, ensure_ascii=False, default=str)}" for key, v in values.items()
    )
    return fenced(visible("\n".join(lines)), "toml")


def _code(text: str) -> str:
    return "`" + re.sub(r"[`\n]", "\ufffd", visible(text)) + "`"
