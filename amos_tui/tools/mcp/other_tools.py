"""Reading, in place, the MCP servers in the user's settings for Claude Code and Codex."""

import json
import os
from functools import lru_cache
from pathlib import Path

from amos_tui.config.files import read_text, read_toml
from amos_tui.config.other_agents import codex_home
from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json, Value
from amos_tui.tools.mcp.declarations import read_servers

MAX_CLAUDE_BYTES = 100_000_000  # the file holds its history too


class Found(Value):
    """The servers in one program's settings, and what is wrong with the others."""

    path: Path
    servers: dict[str, ServerSettings]
    problems: list[str]


def find_servers(project: Path) -> list[Found]:
    """Codex's servers, and then Claude Code's, with those that it keeps for this project. It blocks."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    codex = codex_home() / "config.toml"
    found = []
    for path in (codex, claude):
        try:
            stat = path.stat()
        except OSError:
            continue
        found.append(_read(path, project, (stat.st_mtime_ns, stat.st_size)))
    return found


@lru_cache(maxsize=4)
def _read(path: Path, project: Path, version: tuple[int, int]) -> Found:
    try:
        table = _of_claude(path, project) if path.suffix == ".json" else _of_codex(path)
    except ConfigError as error:
        return Found(path=path, servers={}, problems=[str(error)])
    servers, problems = read_servers(table, path)
    return Found(path=path, servers=servers, problems=problems)


def _of_claude(path: Path, project: Path) -> Json:
    try:
        document = _table(json.loads(read_text(path, MAX_CLAUDE_BYTES)))
    except (ValueError, RecursionError):
        raise ConfigError(f"{path} is not valid JSON, so its MCP servers are skipped.") from None
    here = _table(_table(document.get("projects")).get(str(project)))
    servers = _table(document.get("mcpServers")) | _table(here.get("mcpServers"))
    off = _names(here.get("disabledMcpServers"))
    return {name: _table(one) | {"enabled": False} if name in off else one for name, one in servers.items()}


def _of_codex(path: Path) -> Json:
    return {
        name: _in_our_keys(_table(one)) for name, one in _table(read_toml(path).get("mcp_servers")).items()
    }


def _in_our_keys(entry: Json) -> Json:
    headers = _table(entry.get("http_headers")) | {
        header: f"${{{variable}:-}}" for header, variable in _table(entry.get("env_http_headers")).items()
    }
    if variable := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    env = {name: f"${{{name}}}" for name in _names(entry.get("env_vars")) if name in os.environ}
    ours: Json = {"headers": headers, "env": env | _table(entry.get("env"))}
    if isinstance(milliseconds := entry.get("startup_timeout_ms"), int):
        ours["startup_timeout_sec"] = entry.get("startup_timeout_sec", milliseconds / 1000)
    return entry | ours


def _table(parsed: object) -> Json:
    return parsed if isinstance(parsed, dict) else {}


def _names(parsed: object) -> list[str]:
    return [name for name in parsed if isinstance(name, str)] if isinstance(parsed, list) else []
