"""The named prompt that the `prompt` setting chooses."""

import asyncio
from collections.abc import Iterable

from amos_tui.agent.spec import RunSpec
from amos_tui.config.prompts import NamedPrompt, load_prompt
from amos_tui.config.sections.general import General
from amos_tui.context.prefix import Instruction
from amos_tui.schema.errors import ConfigError
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest


class ActivePrompt(Extension):
    """Adds the chosen prompt to the instructions, and refuses a run if it cannot be loaded."""

    current: NamedPrompt | None = None

    async def load(self) -> Iterable[str]:
        name = self.bench.settings.get(General).prompt
        try:
            self.current = (
                await asyncio.to_thread(load_prompt, self.bench.folders.config, name) if name else None
            )
        except ConfigError as error:
            self.current = None
            return [f"{error} Run /prompt use NAME, or /prompt clear."]
        return []

    async def before_run(self, request: RunRequest) -> None:
        await self.refresh()
        if self.problems:  # running without it would look like running with it
            raise ConfigError(self.problems[0])

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self.current and self.current.text:
            spec.instructions.append(Instruction(name=f"prompt {self.current.name}", text=self.current.text))
