"""Reading the user's and the project's instruction files, such as AGENTS.md, with what they import."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from amos_tui.config.files import read_text
from amos_tui.config.looks import is_there, look_at
from amos_tui.config.other_agents import claude_home, codex_home, shown
from amos_tui.config.prompts import split_markdown
from amos_tui.project.places import checked, markdown_below, repository_root, up_the_tree
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Value
from amos_tui.tools.workspace import Workspace

MAX_IMPORT_DEPTH = 5
# Of each group, the first that has any text is read.
_GROUPS = (
    ("AGENTS.override.md", "AGENTS.md", "agents.md", "Agents.md"),
    ("CLAUDE.md", "claude.md"),
    (".claude/CLAUDE.md",),
    ("CLAUDE.local.md",),
)
_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|<!--.*?-->")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:[\w./~+-]|\\ )*\w)")
_MEANT_AS_A_FILE = re.compile(r"(?i)^(\.\.?|~)/|\.(md|mdc|txt)$")


class PathRules(Value):
    """A file of `.claude/rules` that applies only to some paths."""

    name: str
    text: str
    folder: Path  # its patterns start here
    patterns: tuple[str, ...]

    def covers(self, path: Path) -> bool:
        from pathspec import GitIgnoreSpec

        return path.is_relative_to(self.folder) and GitIgnoreSpec.from_lines(self.patterns).match_file(
            path.relative_to(self.folder)
        )


class Instructions:
    """Collects instruction files by a short name, each text once. A broken one is noted and skipped."""

    def __init__(self, workspace: Workspace) -> None:
        self.texts: dict[str, str] = {}
        self.for_paths: list[PathRules] = []
        self.problems: list[str] = []
        self._workspace = workspace

    def add_folder(self, folder: Path, within: Path | None, whose: str = "") -> None:
        """Add a folder's own files. `within` is where their links and imports must stay."""
        for group in _GROUPS:
            for path in filter(is_there, (folder / each for each in group)):
                if text := self._read(path, within):
                    self._add(path, text, within, (), whose and f"{whose} {path.name}")
                    break
        self.add_rules(folder / ".claude/rules", folder, within)

    def add_rules(self, rules: Path, folder: Path, within: Path | None) -> None:
        try:
            paths = markdown_below(rules)
        except ConfigError as error:
            return self.problems.append(str(error))
        for path in map(Path, paths):
            try:
                fields, text = split_markdown(self._read(path, within), path)
            except ConfigError as error:
                self.problems.append(str(error))
                continue
            if patterns := tuple(_patterns(fields.get("paths") or ())):
                name = shown(path, self._workspace.root)
                self.for_paths.append(PathRules(name=name, text=text, folder=folder, patterns=patterns))
            elif text:
                self._add(path, text, within, ())
        return None

    def _read(self, path: Path, within: Path | None) -> str:
        try:
            return read_text(checked(path, self._workspace, within)).strip()
        except ConfigError as error:
            self.problems.append(str(error))
            return ""

    def _add(
        self, path: Path, text: str, within: Path | None, importers: tuple[Path, ...], name: str = ""
    ) -> None:
        if text in self.texts.values():
            return
        self.texts[name or shown(path, self._workspace.root)] = text
        chain = (*importers, real := Path(os.path.realpath(path)))
        for given in dict.fromkeys(_IMPORT.findall(_CODE.sub(" ", text))) if "@" in text else ():
            wanted = os.path.expanduser(given.replace("\\ ", " "))  # noqa: PTH111
            look_at(real.parent / wanted)
            target = Path(os.path.realpath(real.parent / wanted))
            if not os.path.isfile(target):  # noqa: PTH113 (any text)
                problem = (
                    "is not there" if _MEANT_AS_A_FILE.search(given) else ""
                )  # or it is a name, like @types/node
            elif within and not target.is_relative_to(within):
                problem = "is outside the repository"
            elif ".git" in target.parts or self._workspace.is_private(target):
                problem = "may hold secrets"
            elif target in chain:
                problem = "imports it in turn"
            elif len(chain) > MAX_IMPORT_DEPTH:
                problem = f"is over {MAX_IMPORT_DEPTH} imports deep"
            else:
                problem = ""
                if imported := self._read(target, within):
                    self._add(target, imported, within, chain)
            if problem:
                self.problems.append(f"{path} imports {given}, which {problem}. That import is skipped.")


def read_instruction_files(workspace: Workspace, config_folder: Path) -> Instructions:
    """Those that every request carries: the user's own first, and the nearest to the workspace last."""
    found, repository, home = Instructions(workspace), repository_root(workspace.root), Path.home().resolve()
    if config_folder != workspace.root:  # the user's own may be links into their dotfiles
        found.add_folder(config_folder, None, "your")
    for folder in (codex_home(), claude_home()):
        found.add_folder(folder, None)
    found.add_rules(claude_home() / "rules", repository or workspace.root, None)
    for folder in up_the_tree(workspace.root):
        found.add_folder(folder, None if folder == home else repository or folder)
    return found


def read_nested(workspace: Workspace, folders: Iterable[Path]) -> Instructions:
    """Those of folders below the workspace."""
    found = Instructions(workspace)
    for folder in folders:
        found.add_folder(folder, repository_root(workspace.root) or workspace.root)
    return found


def _patterns(given: str | Iterable[str]) -> Iterator[str]:
    """Each pattern of a list or of a text with commas, with `{a,b}` written out."""
    for pattern in re.findall(r"(?:[^,{]|\{[^}]*\})+", given) if isinstance(given, str) else given:
        forms = [pattern.strip(" \"'")]
        for braces in re.findall(r"\{[^{}]*\}", pattern)[:3]:
            forms = [form.replace(braces, one, 1) for form in forms for one in braces[1:-1].split(",")[:20]]
        yield from (form for form in forms if form.strip("!\\/") and not form.endswith("\\"))
