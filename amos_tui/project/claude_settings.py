"""Claude Code's permission rules, read in place and put into our own form."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from amos_tui.config.files import read_text
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json

FILES = (".claude/settings.json", ".claude/settings.local.json")
_RULE = re.compile(r"\s*([\w*-]+)(?:\((.*)\))?\s*", re.DOTALL)
_WRITERS = ("edit_file", "write_file", "apply_patch")
_TOOLS = {
    "Bash": ("bash",),
    "Read": ("read_file", "grep", "glob", "list_directory"),
    "Grep": ("grep",),
    "Glob": ("glob",),
    "LS": ("list_directory",),
    **dict.fromkeys(("Edit", "MultiEdit"), _WRITERS),
    "Write": ("write_file",),
    "WebFetch": ("web_fetch", "web_scrape"),
    "WebSearch": ("web_search",),
    **dict.fromkeys(("Task", "Agent"), ("delegate",)),
    "Skill": ("skill",),
}
_ACCESS = dict.fromkeys(("Read", "Grep", "Glob"), "read") | dict.fromkeys(
    ("Edit", "Write", "MultiEdit"), "write"
)
_UNUSED_SETTINGS = ("hooks", "env", "model", "statusLine", "enabledPlugins")


@dataclass
class ClaudeSettings:
    """One settings file: its rules as they are written, and the names of what else it sets."""

    deny: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


def read_settings(path: Path) -> ClaudeSettings:
    """Raises ConfigError. Comments and trailing commas are passed over, so that no deny rule is lost to one."""
    noise = r'("(?:[^"\\]|\\.)*+")|//.*|/\*(?s:.*?)\*/'
    text = re.sub(noise, lambda found: found[1] or "\n" * found[0].count("\n"), read_text(path))
    text = re.sub(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[\]}])', lambda found: found[1] or "", text)
    try:
        settings = json.loads((text.strip() and text) or "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not JSON ({error}), so none of its rules holds.") from None
    rules: Json | None = settings.get("permissions", {}) if isinstance(settings, dict) else None
    if not isinstance(rules, dict):
        raise ConfigError(f"In {path}, permissions must be an object, so none of its rules holds.")
    lists = {name: rules.get(name) or [] for name in ("deny", "ask", "allow")}
    others = [name for name in _UNUSED_SETTINGS if settings.get(name)]
    others += [name for name in ("defaultMode", "additionalDirectories") if rules.get(name)]
    return ClaudeSettings(
        **{
            name: list(map(str, given if isinstance(given, list) else [given]))
            for name, given in lists.items()
        },
        others=others,
    )


def translated(rule: str, project: Path, *, granting: bool) -> Iterator[str]:
    """Our rules for one of theirs, if any. In doubt, a grant is read narrowly and any other rule broadly."""
    if not (found := _RULE.fullmatch(rule)) or "\0" in rule:
        return
    tool, given = found[1], (found[2] or "").strip()
    if tool.startswith("mcp__"):
        name = tool.removeprefix("mcp__")
        name += "__*" * ("__" not in name and name != "*")
        yield f"tool:*/{name}" if granting else "*__*" if name == "*" else name
    elif given in ("", "*", ":*") and not granting:
        yield from _TOOLS.get(tool, ())
    elif tool == "Bash" and given.strip("*: "):
        yield from _commands(given, granting)
    elif tool in _ACCESS:
        yield f"{_ACCESS[tool]}:{_path(given or '.', project, granting)}"
    elif tool == "WebFetch" and given.startswith("domain:"):
        yield f"host:{given.removeprefix('domain:').strip()}"


def _commands(given: str, granting: bool) -> Iterator[str]:
    start = re.sub(r"[: ]\*$", "", given).strip()
    if start == given:
        yield f"pattern:{given}"
    elif "*" in start:
        yield from (f"pattern:{start}", f"pattern:{start} *")
    else:
        yield f"command:{start}"
        if not granting and given.endswith(
            ":*"
        ):  # `npm run test:*` also means test:unit, and `rm -rf /:*` /home
            yield f"pattern:{start}{':' * start[-1].isalnum()}*"


def _path(given: str, project: Path, granting: bool) -> str:
    """As in .gitignore, but `//` starts at the root of the disk and `/` at the project's."""
    if given.startswith(("//", "~")):
        return given.removeprefix("/")
    if "/" not in given.rstrip("/") and not granting:
        return f"{project}/**/{given}"
    return str(project / given.removeprefix("/"))
