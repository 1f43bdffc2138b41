"""The slash commands in `commands/`. A project's Markdown runs nothing, so it needs no trust."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.agent.spec import RunResult
from amos_tui.config.other_agents import claude_home, codex_home
from amos_tui.project.commands import CustomCommand, from_markdown, from_python
from amos_tui.project.places import checked, markdown_below, repository_root, up_the_tree
from amos_tui.project.snapshot import own_folder
from amos_tui.project.unchanged import WhileUnchanged
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line, plural
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench


class CustomCommands(Extension):
    """Loads the user's and the project's slash commands."""

    def __init__(self, bench: "Workbench", trust: Trust) -> None:
        super().__init__(bench, trust)
        self.commands: dict[str, CustomCommand] = {}
        self._known = WhileUnchanged[CustomCommand]()

    async def before_run(self, request: RunRequest) -> None:
        """Nothing: a request holds no command, so it need not wait for them."""

    async def after_turn(self, result: RunResult) -> None:
        if self.bench.launch.interactive:
            await self.refresh_if_changed()

    async def load(self) -> Iterable[str]:
        before = self.commands
        self.commands, problems = await asyncio.to_thread(self._read)
        if self.bench.launch.interactive and (
            new := [f"/{name}" for name in self.commands if name not in before]
        ):
            self.announce(f"Found {plural(len(new), 'command')}: {one_line(', '.join(new), 160)}.")
        return problems

    def _read(self) -> tuple[dict[str, CustomCommand], list[str]]:
        code, problems = self.code_files("commands")
        commands: dict[str, CustomCommand] = {}

        def add(read: Callable[[], CustomCommand | None], group: str = "") -> None:
            try:
                command = read()
            except ConfigError as error:
                problems.append(f"{str(error).rstrip('.')}. That command is skipped.")
                return
            if command:
                name = f"{group}{command.name}"
                commands[name] = replace(command, name=name) if group else command

        # The last wins, so an untrusted project cannot change what one of the user's commands does.
        for folder, within in self._folders().items():
            read = partial(self._from_markdown, within)
            for path in markdown_below(folder):
                group = path[len(str(folder)) + 1 : path.rfind("/") + 1].replace("/", ":").lower()
                add(partial(self._known.get, path, read), group)
        for file in code:
            add(partial(from_python, file))
        return commands, problems

    def _folders(self) -> dict[Path, Path | None]:
        """Each folder of Markdown commands, and where its links must stay."""
        workspace, root = self.bench.workspace, self.bench.workspace.own(self._trust.found.root)
        of_project = [folder / ".claude" for folder in up_the_tree(workspace.root)]
        of_project += filter(None, [own_folder(root, workspace)])
        folders = {
            f / "commands": repository_root(f.parent) or f.parent for f in of_project if f != claude_home()
        }
        own = (codex_home() / "prompts", claude_home() / "commands", self.bench.folders.config / "commands")
        return {**folders, **dict.fromkeys(own)}

    def _from_markdown(self, within: Path | None, path: Path) -> CustomCommand:
        return from_markdown(checked(path, self.bench.workspace, within))
