"""AGENTS.md and similar instruction files, each with its own row on the context bar."""

import asyncio
from collections.abc import Iterable
from functools import cached_property

from amos_tui.agent.spec import RunSpec
from amos_tui.context.prefix import Instruction
from amos_tui.project.instruction_files import read_instruction_files
from amos_tui.schema.text import short_count
from amos_tui.schema.tokens import estimate_text
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest


class InstructionFiles(Extension):
    """Reads the instruction files, and adds them to each run's instructions."""

    @cached_property
    def texts(self) -> dict[str, str]:
        return {}

    async def load(self) -> Iterable[str]:
        bench, before = self.bench, self.texts
        self.texts, problems = await asyncio.to_thread(
            read_instruction_files, bench.workspace, bench.folders.config
        )
        news = [
            f"{name} ({short_count(estimate_text(text))} tokens{', changed' if name in before else ''})"
            for name, text in self.texts.items()
            if text != before.get(name)
        ]
        if news and bench.launch.interactive:
            self.announce(f"Found {', '.join(news)}. /instructions can switch one off.")
        return problems

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        spec.instructions += [
            Instruction(name=name, text=f"# Instructions from {name}\n{text}")
            for name, text in self.texts.items()
        ]
