"""Named agents: Markdown files that give a sub-agent its prompt, its model and its tools."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from amos_tui.config.other_agents import claude_home
from amos_tui.config.prompts import read_markdown
from amos_tui.project.places import checked, markdown_below, repository_root, up_the_tree
from amos_tui.project.unchanged import WhileUnchanged
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json, Value
from amos_tui.tools.workspace import Workspace

MAX_AGENTS = 500  # in one folder
MAX_DESCRIPTION = 1024
SHIPPED = shipped("data", "agents")
_ENTRY = re.compile(r"[^\s,(]+(?:\([^)]*\)?)?")  # `Read`, or `Bash(git diff:*)`


class NamedAgent(Value):
    """One agent's definition. Nothing in it can give a sub-agent more than its parent has."""

    name: str
    description: str
    prompt: str
    path: Path
    tools: tuple[str, ...] | None = None  # as they are written; None is all of them
    without: tuple[str, ...] = ()
    read_only: bool = False
    route: str = ""
    model: str = ""


def agent_folders(root: Path, config_folder: Path) -> dict[Path, Path | None]:
    """Each folder that may hold agents, the nearest to `root` last, and where its links must stay."""
    places: dict[Path, Path | None] = dict.fromkeys(
        [SHIPPED, claude_home() / "agents", config_folder / "agents"]
    )
    repository = repository_root(root)
    for folder in up_the_tree(root):
        for name in (".claude/agents", ".amos/agents"):
            places.setdefault(folder / name, repository or folder)
    return places


def find_agents(
    workspace: Workspace, places: Mapping[Path, Path | None], known: WhileUnchanged[NamedAgent | None]
) -> tuple[dict[str, NamedAgent], list[str]]:
    """The agents by name, and any problems. Of two with the same name, the later place wins."""
    agents: dict[str, NamedAgent] = {}
    problems: list[str] = []
    for place, within in places.items():
        try:
            paths = markdown_below(place)
        except ConfigError as error:
            problems.append(str(error))
            continue
        if len(paths) > MAX_AGENTS:
            problems.append(f"Only the first {MAX_AGENTS} agents of {place} are read.")
        for path in paths[:MAX_AGENTS]:
            try:
                if agent := known.get(path, partial(_read, workspace, within)):
                    agents[agent.name] = agent
            except ConfigError as error:
                problems.append(f"{error} That agent is skipped.")
    return dict(sorted(agents.items())), problems


def _read(workspace: Workspace, within: Path | None, path: Path) -> NamedAgent | None:
    written, prompt = read_markdown(checked(path, workspace, within))
    if not written and path.stem.lower() == "readme":
        return None
    if not prompt:
        raise ConfigError(f"{path} has no prompt below its front matter.")
    fields = {re.sub("[-_]", "", key): value for key, value in written.items()}
    return NamedAgent(
        name=one_line(str(fields.get("name") or path.stem), 64).lower(),
        description=one_line(
            str(fields.get("description") or prompt.partition("\n")[0].strip("# ")), MAX_DESCRIPTION
        ),
        prompt=prompt,
        path=path,
        tools=_names(fields, "tools") if fields.get("tools", "") != "" else None,
        without=_names(fields, "disallowedtools"),
        read_only=str(fields.get("mode") or fields.get("permissionmode")).lower() == "plan",
        route=str(fields.get("route", "")),
        model=str(fields.get("model", "")),
    )


def _names(fields: Json, key: str) -> tuple[str, ...]:
    given = fields.get(key, "")
    return tuple(_ENTRY.findall(given if isinstance(given, str) else ",".join(given)))
