"""AGENTS.md and similar instruction files, each with its own row on the context bar."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.agent.intake import feedback
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.context.prefix import Instruction
from amos_tui.project.instruction_files import PathRules, read_instruction_files, read_nested
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.text import one_line, short_count
from amos_tui.session.journal import Session
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

_OTHERS_CODE = {
    "node_modules",
    "site-packages",
    "vendor",
    ".venv",
    ".git",
}  # their instructions are not the user's


class InstructionFiles(Extension, Hooks):
    """Adds the instruction files to each run, and those of a folder or a path when the model first works there."""

    def __init__(self, bench: "Workbench", trust: Trust) -> None:
        super().__init__(bench, trust)
        self.texts: dict[str, str] = {}
        self._for_paths: list[PathRules] = []
        self._touched: dict[str, set[Path]] = {}  # in the current step, by session
        self._said: set[str] = set()

    async def load(self) -> Iterable[str]:
        bench, before = self.bench, self.texts
        found = await asyncio.to_thread(read_instruction_files, bench.workspace, bench.folders.config)
        self.texts, self._for_paths = found.texts, found.for_paths
        news = [
            f"{name} ({short_count(self.tokens(name))} tokens{', changed' if name in before else ''})"
            for name, text in self.texts.items()
            if text != before.get(name)
        ]
        if news and bench.launch.interactive:
            self.announce(f"Found {one_line(', '.join(news), 600)}. /instructions can switch one off.")
        return list(dict.fromkeys(found.problems))

    def tokens(self, name: str) -> int:
        """What a file adds to each request."""
        return self._instruction(name).tokens

    def _instruction(self, name: str) -> Instruction:
        return Instruction(name=name, text=_titled(name, self.texts[name]))

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.instructions += map(self._instruction, self.texts)
        spec.hooks.append(self)

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        root = self.bench.workspace.root
        self._touched.setdefault(session.id, set()).update(
            root / p for p in (*finished.seen, *finished.changed)
        )

    async def after_step(self, session: Session) -> None:
        """Add the instructions for what this step read or changed, unless the window holds them already."""
        workspace = self.bench.workspace
        paths = list(filter(workspace.holds, self._touched.pop(session.id, ())))
        below = {f for path in paths for f in path.parents if workspace.holds(f) and f != workspace.root}
        folders = sorted(
            f for f in below if not _OTHERS_CODE.intersection(f.relative_to(workspace.root).parts)
        )
        if not (folders or (paths and self._for_paths)):
            return
        found = await asyncio.to_thread(read_nested, workspace, folders)
        rules = (rule for rule in (*self._for_paths, *found.for_paths) if any(map(rule.covers, paths)))
        for name, text in (found.texts | {rule.name: rule.text for rule in rules}).items():
            notice = feedback(session.clean_text(_titled(name, text)))
            known = (item.message.text == notice.text for item in session.state.window.items.values())
            if text not in self.texts.values() and not any(known):
                await session.append(replace(notice, label=f"instructions from {name}"))
        for problem in {*found.problems} - self._said:
            self._said.add(problem)
            self.announce(problem, "warning")


def _titled(name: str, text: str) -> str:
    return f"# Instructions from {name}\n{text}"
