"""The permission rules in Claude Code's settings. Deny and ask rules always hold; a project's grants need trust."""

import asyncio
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.config.looks import is_there
from amos_tui.config.other_agents import claude_home, shown
from amos_tui.project.claude_settings import FILES, read_settings, translated
from amos_tui.project.places import repository_root, up_the_tree
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line, plural
from amos_tui.tools.path_rules import ImportedRule
from amos_tui.tools.permissions import ImportedRules
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

# Set-up for other agents that AMOS does not read, in a project and in the home folder.
_UNREAD = (
    ".codex/rules",
    ".cursorrules",
    ".cursor/rules",
    ".github/copilot-instructions.md",
    "GEMINI.md",
)


class ClaudeRules(Extension):
    """Keeps those rules in force, and notes what it found of other agents' set-up that is not used."""

    def __init__(self, bench: "Workbench", trust: Trust) -> None:
        super().__init__(bench, trust)
        self.counts: dict[str, int] = {}  # of the rules in force, by file
        self.unused: list[str] = []

    async def safeguard(self) -> None:
        await self.refresh_if_changed()

    async def before_run(self, request: RunRequest) -> None:
        """Nothing: `safeguard` has just read them, as it does for every kind of run."""

    async def load(self) -> Iterable[str]:
        counts, unused = self.counts, self.unused
        self.bench.permissions.imported, self.counts, self.unused, problems = await asyncio.to_thread(
            self._read
        )
        if self.bench.launch.interactive and self.counts and self.counts != counts:
            files = ", ".join(f"{plural(count, 'rule')} in {name}" for name, count in self.counts.items())
            self.announce(f"Found {files}. See /permissions.")
        if self.bench.launch.interactive and (new := [each for each in self.unused if each not in unused]):
            self.announce(f"Found but not used: {one_line('; '.join(new), 300)}. See /doctor.")
        return problems

    def _read(self) -> tuple[ImportedRules, dict[str, int], list[str], list[str]]:
        root = self.bench.workspace.root
        own, folders = claude_home() / "settings.json", up_the_tree(root)
        files = {folder / name: folder for folder in folders for name in FILES} | {
            own: repository_root(root) or root
        }
        rules, counts, problems = ImportedRules(), dict[str, int](), []
        places = dict.fromkeys(f / name for f in (*folders, Path.home().resolve()) for name in _UNREAD)
        unused = [shown(path, root) for path in places if is_there(path)]
        for path, project in files.items():
            if not is_there(path):
                continue
            name = shown(path, root)
            try:
                settings = read_settings(path)
            except ConfigError as error:
                problems.append(str(error))
                continue
            waiting = set() if path == own else {*settings.allow} - self._trusted_grants(path)
            others = settings.others + [f"{plural(len(waiting), 'allow rule')} (until trusted)"] * bool(
                waiting
            )
            written = [
                *((rule, rules.deny, False) for rule in settings.deny),
                *((rule, rules.ask, False) for rule in settings.ask),
                *((rule, rules.allow, True) for rule in settings.allow if rule not in waiting),
            ]
            for rule, kept, granting in written:
                if ours := self._in_our_form(rule, project, granting=granting):
                    kept += [ImportedRule.of(each, f"{rule} in {name}") for each in ours]
                    counts[name] = counts.get(name, 0) + 1
                    continue
                others.append(rule)
                if not granting and "(" in rule:
                    problems.append(f"{rule} in {name} means nothing here, so it does not hold.")
            if others:
                unused.append(f"{', '.join(others)} in {name}")
        return rules, counts, unused, problems

    def _trusted_grants(self, path: Path) -> set[str]:
        approved = self._trust.approved
        text = approved and approved.texts.get(os.path.relpath(path, self.bench.workspace.own(approved.root)))
        return set(json.loads(text or "[]"))

    def _in_our_form(self, rule: str, project: Path, *, granting: bool) -> list[str]:
        """A rule that restricts holds in the added folders too."""
        tops = (project,) if granting else (project, *self.bench.launch.added_folders)
        return sorted({each for top in tops for each in translated(rule, top, granting=granting)})
