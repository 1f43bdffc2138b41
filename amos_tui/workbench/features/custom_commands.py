"""The slash commands in `commands/`. A project's Markdown runs nothing, so it needs no trust."""

import asyncio
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from amos_tui.project.commands import CustomCommand, from_markdown, from_python
from amos_tui.project.places import checked, files_in, repository_root
from amos_tui.project.snapshot import own_folder
from amos_tui.schema.errors import ConfigError
from amos_tui.tools.custom.child import CodeFile
from amos_tui.workbench.extension import Extension


class CustomCommands(Extension):
    """Loads the user's and the project's slash commands."""

    @cached_property
    def commands(self) -> dict[str, CustomCommand]:
        return {}

    async def load(self) -> Iterable[str]:
        self.commands, problems = await asyncio.to_thread(self._read)
        return problems

    def _read(self) -> tuple[dict[str, CustomCommand], list[str]]:
        workspace, root = self.bench.workspace, self._trust.found.root
        folder = own_folder(root, workspace)
        of_project = files_in(folder / "commands", ".md") if folder else []
        code, problems = self.code_files("commands")
        commands: dict[str, CustomCommand] = {}
        # The last wins, so an untrusted project cannot change what one of the user's commands does.
        files: list[Path | CodeFile] = [
            *of_project,
            *files_in(self.bench.folders.config / "commands", ".md"),
            *code,
        ]
        for file in files:
            try:
                if isinstance(file, CodeFile):
                    command = from_python(file)
                else:
                    within = (repository_root(root) or root) if file in of_project else None
                    command = from_markdown(checked(file, workspace, within))
                commands[command.name] = command
            except ConfigError as error:
                problems.append(f"{str(error).rstrip('.')}. That command is skipped.")
        return commands, problems
