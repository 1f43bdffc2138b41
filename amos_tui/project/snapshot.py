"""A snapshot of everything in a project that can run code or redirect requests.

The files are read once, and what runs is this copy.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from amos_tui.config.files import parse_toml, read_text
from amos_tui.config.looks import is_there
from amos_tui.config.other_agents import claude_home
from amos_tui.config.sections.mcp import McpServers, ServerSettings
from amos_tui.project.claude_settings import FILES as CLAUDE_FILES
from amos_tui.project.claude_settings import read_settings
from amos_tui.project.places import checked, entries, files_in, repository_root, up_the_tree
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import well_formed
from amos_tui.tools.mcp.declarations import parse_mcp_json, read_servers
from amos_tui.tools.workspace import Workspace

FOLDER, CONFIG, MCP_JSON = ".amos", ".amos/config.toml", ".mcp.json"
MAX_FILES = 500
MAX_NESTING = 20
_SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar"}


@dataclass
class Snapshot:
    """The digests and texts of the project's files that need trust, keyed by their path from `root`."""

    root: Path
    digests: dict[str, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)  # elsewhere in the project, and named by its settings
    unreadable: dict[str, str] = field(default_factory=dict)  # why each could not be read

    @property
    def source(self) -> str:
        """The source name of the project's tools. It is unique, so a grant holds in this project alone."""
        return f"project-{hashlib.sha256(bytes(self.root)).hexdigest()[:8]}"

    def code(self, kind: str) -> dict[Path, str]:
        """The Python files of `tools`, `commands` or `hooks`."""
        folder = self.root / FOLDER / kind
        files = {self.root / name: text for name, text in self.texts.items() if name not in self.scripts}
        return {path: text for path, text in files.items() if path.parent == folder}

    def servers(self) -> tuple[dict[str, ServerSettings], list[str]]:
        """The project's valid MCP servers, and what is wrong with the others."""
        servers: dict[str, ServerSettings] = {}
        problems: list[str] = []
        for name in (MCP_JSON, CONFIG):
            try:
                found, wrong = read_servers(self.parsed(name).get(McpServers.KEY, {}), self.root / name)
            except ConfigError as error:
                found, wrong = {}, [str(error)]
            servers, problems = servers | found, problems + wrong
        return servers, problems

    def parsed(self, name: str) -> dict[str, object]:
        """config.toml or .mcp.json, parsed into the shape of config.toml. Raises ConfigError."""
        text, path = self.texts.get(name, ""), self.root / name
        return parse_toml(text, path) if name == CONFIG else {McpServers.KEY: parse_mcp_json(text, path)}


def project_root(workspace: Workspace) -> Path:
    """The repository's nearest folder with `.amos` or `.mcp.json`, else with Claude's rules, else the workspace."""
    here = workspace.root
    folders = up_the_tree(here) if repository_root(here) else []
    for folder in reversed(folders):
        if is_there(folder / FOLDER) or is_there(folder / MCP_JSON):
            return folder
    with_rules = (f for f in reversed(folders) if any(is_there(f / name) for name in CLAUDE_FILES))
    return next(with_rules, here)


def own_folder(root: Path, workspace: Workspace) -> Path | None:
    """The project's `.amos`, unless that is the user's own $AMOS_HOME."""
    return None if Path(os.path.realpath(root / FOLDER)) in workspace.private else root / FOLDER


def take_snapshot(workspace: Workspace) -> Snapshot:
    root = project_root(workspace)
    snapshot, within = Snapshot(root), repository_root(root) or root

    def add(path: Path, read: Callable[[Path], tuple[str | None, str]]) -> None:
        name = well_formed(str(path.relative_to(root)))
        try:
            text, snapshot.digests[name] = read(checked(path, workspace, within))
        except ConfigError as error:
            snapshot.unreadable[name], snapshot.digests[name] = str(error), "unreadable"
        else:
            snapshot.texts |= {} if text is None else {name: text}

    paths = [root / MCP_JSON]
    if folder := own_folder(root, workspace):
        paths.insert(0, root / CONFIG)
        try:
            paths += [path for place in (folder, *entries(folder)) for path in files_in(place, ".py")]
        except ConfigError as error:
            snapshot.unreadable[FOLDER], snapshot.digests[FOLDER] = str(error), "unreadable"
    if len(paths) > MAX_FILES:
        too_many = f"{root / FOLDER} holds over {MAX_FILES} Python files, so none is read."
        snapshot.unreadable[FOLDER], snapshot.digests[FOLDER], paths = too_many, "unreadable", paths[:2]
    for path in filter(is_there, paths):
        add(path, _text_and_digest)
    for path in sorted(_named_scripts(snapshot) - {*paths}):
        snapshot.scripts.append(well_formed(str(path.relative_to(root))))
        add(path, _script)
    for path in (root / name for name in CLAUDE_FILES):
        with suppress(ConfigError):  # it then grants nothing, and is reported with the rules
            if (
                is_there(path)
                and path != claude_home() / "settings.json"
                and (allowed := read_settings(path).allow)
            ):
                text, name = json.dumps(allowed, indent=1), str(path.relative_to(root))
                snapshot.texts[name], snapshot.digests[name] = text, hashlib.sha256(text.encode()).hexdigest()
    return snapshot


def scripts_that_differ(project: Snapshot, workspace: Workspace) -> dict[str, str]:
    """The digests of a worktree's own versions of the project's scripts, which are the ones that would run."""
    digests = {}
    for name in project.scripts if workspace.worktree else ():
        with suppress(ConfigError):  # it cannot run either
            digests[name] = _script(workspace.own(project.root / name))[1]
    return {name: digest for name, digest in digests.items() if digest != project.digests[name]}


def flattened(setting: object, key: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each value with its dotted key. A list of plain values is one value."""
    tables = isinstance(setting, list) and any(isinstance(inner, dict) for inner in setting)
    if len(key) >= MAX_NESTING or not (tables or isinstance(setting, dict)):
        yield key, setting
    elif isinstance(setting, dict):
        for name, inner in setting.items():
            yield from flattened(inner, (*key, name))
    elif isinstance(setting, list):
        for index, inner in enumerate(setting):
            yield from flattened(inner, (*key, str(index)))


def _named_scripts(snapshot: Snapshot) -> set[Path]:
    words, folders = set(), {snapshot.root, snapshot.root / FOLDER}
    for name in (CONFIG, MCP_JSON):
        with suppress(ConfigError):  # a file that cannot be parsed runs nothing
            for key, setting in flattened(snapshot.parsed(name)):
                for text in map(str, setting if isinstance(setting, list) else [setting]):
                    if key[-1] == "cwd":
                        folders.add(snapshot.root / text)
                    elif key[0] != "permissions":
                        words |= {text, *re.split(r"""[\s"'=:;&|]+""", text)}
    named = (folder / os.path.expanduser(word) for folder in folders for word in words if "\0" not in word)  # noqa: PTH111
    # With links followed: .venv/bin/python leads to a program that is not the project's.
    paths = {Path(os.path.realpath(path)) for path in named if os.path.isfile(path)}  # noqa: PTH113 (any text)
    return {path for path in paths if path.is_relative_to(snapshot.root) and _is_script(path)}


def _is_script(path: Path) -> bool:
    return path.suffix in _SCRIPT_SUFFIXES or (not path.suffix and os.access(path, os.X_OK))


def _text_and_digest(path: Path) -> tuple[str, str]:
    text = read_text(path)
    return text, hashlib.sha256(text.encode()).hexdigest()


def _script(path: Path) -> tuple[str | None, str]:
    """The text, for Python only, and the digest of a script of any size or kind.

    Python text is kept because AMOS itself may load it.
    """
    with suppress(ConfigError):
        if path.suffix == ".py":
            return _text_and_digest(path)
    try:
        with path.open("rb") as file:
            return None, hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
