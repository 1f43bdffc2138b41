"""Reading the MCP servers declared in `.mcp.json` and `[mcp_servers]`, and filling in their variables."""

import difflib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from amos_tui.config.sections.mcp import ServerSettings
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import ConfigError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def parse_mcp_json(text: str, path: Path) -> object:
    """The table of servers in the text of a `.mcp.json`: under `mcpServers` or `servers`, or the whole file."""
    try:
        document = json.loads(text.strip() or "{}")
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.msg}. Fix the JSON there.") from error
    except ValueError as error:
        raise ConfigError(f"{path} holds a number that is too long.") from error
    except RecursionError as error:
        raise ConfigError(f"{path} is nested too deeply.") from error
    if isinstance(document, dict):
        for key in ("mcpServers", "servers"):
            if key in document and not _is_server(document[key]):
                return document[key]
        document.pop("$schema", None)
        if not document or any(map(_is_server, document.values())):
            return document
    raise ConfigError(f'{path} must look like {{"mcpServers": {{"NAME": {{"command": …}}}}}}.')


def _is_server(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("command", entry.get("url")), str)


def read_servers(table: object, path: Path) -> tuple[dict[str, ServerSettings], list[str]]:
    """The valid servers of a table, and what is wrong with the others. Other programs' keys are ignored."""
    if not isinstance(table, dict):
        return {}, [f"{path}: the MCP servers must be a table, by name."]
    servers, problems = {}, []
    for name, entry in table.items():
        if not isinstance(entry, dict):
            problems.append(f"{path}: the MCP server {name} must be a table with a command or a url.")
            continue
        known = {key: setting for key, setting in entry.items() if key in ServerSettings.model_fields}
        if path.suffix == ".json":  # the settings report the misspellings of config.toml
            problems += [
                f"{path}: {name}.{key} is not a setting and is ignored. Did you mean {meant}?"
                for key in sorted(entry.keys() - {*known, "disabled"})
                for meant in difflib.get_close_matches(key.lower(), ServerSettings.model_fields, 1, 0.8)
            ]
        if entry.get("disabled") is True:
            known["enabled"] = False
        try:
            servers[name] = ServerSettings.model_validate(known)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            key = ".".join(map(str, (name, *first["loc"])))
            problems.append(f"{path}: {key}: {first['msg']}. That server is skipped.")
    return servers, problems


def learn_secrets(declared: ServerSettings, secrets: Secrets) -> None:
    """Add to `secrets` the credentials in a server's variables, headers, arguments and URL."""
    named = [*declared.env.items(), *declared.headers.items(), ("url", declared.url or "")]
    for word, following in zip(declared.args, [*declared.args[1:], ""], strict=False):
        flag, equals, setting = word.partition("=")
        named.append(
            (flag.lstrip("-"), setting if equals else following) if flag[:1] == "-" else ("arg", word)
        )
    named += [header for word in declared.args for header in re.findall(r"^([\w-]+): *(?!//)(.+)", word)]
    named += re.findall(r"[?&]([\w-]+)=([^&#]+)", declared.url or "")
    for name, setting in named:
        if not _VARIABLE.search(setting):
            secrets.add_settings(
                [(name.replace("-", "_"), re.sub(r"(?i)^(bearer|basic|token) +", "", setting))]
            )


def resolved(declared: ServerSettings, variables: Mapping[str, str], secrets: Secrets) -> ServerSettings:
    """The settings with each `${NAME}` and `${NAME:-default}` filled in. Raises ConfigError if unusable."""

    def fill(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name not in variables and default is None:
            raise ConfigError(f"It needs ${{{name}}}, which is not set or is a model's key.")
        secrets.add_settings([(name, variables.get(name, ""))])
        return variables.get(name) or default or ""

    def expand(setting: object) -> object:
        if isinstance(setting, dict):
            return {key: expand(inner) for key, inner in setting.items()}
        if isinstance(setting, list):
            return [expand(inner) for inner in setting]
        return _VARIABLE.sub(fill, setting) if isinstance(setting, str) else setting

    ready = declared.model_copy(update={key: expand(setting) for key, setting in declared})
    learn_secrets(ready, secrets)
    if bool(ready.command) == bool(ready.url):
        raise ConfigError("Give it either a command or a url.")
    if ready.url and not ready.url.startswith(("http://", "https://")):
        raise ConfigError("Its url must start with http:// or https://.")
    return ready
