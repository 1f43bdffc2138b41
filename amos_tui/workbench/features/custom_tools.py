"""The tools in `tools/*.py`, of the user and of a trusted project."""

import asyncio
from collections.abc import Iterable
from functools import cached_property

from amos_tui.schema.errors import ConfigError
from amos_tui.tools.custom.child import CodeFile
from amos_tui.tools.custom.loading import load_tools
from amos_tui.tools.custom.servers import SERVERS
from amos_tui.tools.tool import Tool
from amos_tui.workbench.extension import Extension

LOADING_AT_ONCE = 4


class CustomTools(Extension):
    """Loads and offers the tools that are written as Python files."""

    STARTS_PROGRAMS = True

    @cached_property
    def loaded(self) -> dict[CodeFile, list[Tool] | str]:
        """Each file's tools, or why it has none."""
        return {}

    async def start(self) -> None:
        self._folder = self.bench.workspace.root
        SERVERS.hold(self._folder)  # for hooks and commands too
        await super().start()

    async def close(self) -> None:
        await super().close()
        await SERVERS.release(self._folder)

    async def reload(self) -> None:
        """Load every file again, even an unchanged one, since what it imports may have changed."""
        async with self._loading:
            self.loaded = {}
            SERVERS.renew(self._folder)
        await self.refresh()

    async def load(self) -> Iterable[str]:
        files, problems = await asyncio.to_thread(self.code_files, "tools")
        self.loaded = {file: tools for file, tools in self.loaded.items() if file in files}
        places = asyncio.Semaphore(LOADING_AT_ONCE)

        async def tools_of(file: CodeFile) -> list[Tool] | str:
            if file in self.loaded:
                return self.loaded[file]
            try:
                async with places:
                    return await load_tools(file, self.bench.workspace.root, self.bench.secrets)
            except ConfigError as error:
                return f"{str(error).rstrip('.')}. The file is skipped: fix it, then run /tool reload."

        self.loaded = dict(zip(files, await asyncio.gather(*map(tools_of, files)), strict=True))
        owners: dict[str, CodeFile] = {}
        for file, tools in self.loaded.items():
            problems += [tools] if isinstance(tools, str) else []
            for tool in () if isinstance(tools, str) else tools:
                if (other := owners.get(tool.name)) and other.source == file.source:
                    problems.append(f"{file.path} replaces the tool {tool.name} of {other.path}. Rename one.")
                owners[tool.name] = file
        return problems

    def tools(self) -> Iterable[Tool]:
        return [tool for tools in self.loaded.values() if not isinstance(tools, str) for tool in tools]
