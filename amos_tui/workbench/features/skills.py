"""Skills: their descriptions in the instructions, and a tool that loads one."""

import asyncio
import sys
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.agent.spec import RunSpec
from amos_tui.context.prefix import Instruction
from amos_tui.project.skills import Skill, find_skills, listing, skill_folders, skill_tool
from amos_tui.project.unchanged import WhileUnchanged
from amos_tui.schema.text import one_line, plural, short_count
from amos_tui.tools.tool import Tool
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.feature import RunRequest
from amos_tui.workbench.features.switches import Switches
from amos_tui.workbench.features.trust import Trust

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

PART = "skills"  # its row on the bar, and its switch
LIST_SHARE = 0.04  # of the window, beyond which descriptions are shortened
_listing = lru_cache(maxsize=4)(listing)


class Skills(Extension):
    """Finds the skills, lists them in the instructions, and offers the tool that loads one."""

    def __init__(self, bench: "Workbench", trust: Trust, switches: Switches) -> None:
        super().__init__(bench, trust)
        self._switches = switches
        self.skills: dict[str, Skill] = {}
        self._offered: dict[str, Skill] = {}
        self._tool: Tool | None = None
        self._known = WhileUnchanged[Skill]()

    @cached_property
    def _places(self) -> dict[Path, Path | None]:
        return skill_folders(self.bench.workspace.root)

    async def load(self) -> Iterable[str]:
        before = self.skills
        self.skills, problems = await asyncio.to_thread(
            find_skills, self.bench.workspace, self._places, self._known
        )
        offered = {n: skill for n, skill in self.skills.items() if skill.for_model}
        if offered != self._offered:
            self._offered, self._tool = offered, skill_tool(offered) if offered else None
        if self.bench.launch.interactive and (new := [name for name in self.skills if name not in before]):
            cost = f"up to {short_count(self.tokens)} tokens in all"
            self.announce(
                f"Found {plural(len(new), 'skill')}: {one_line(', '.join(new), 160)} ({cost}). See /skills."
            )
        return problems

    @property
    def tokens(self) -> int:
        """What their list takes before it is shortened to fit the window."""
        if not self._offered:
            return 0
        return Instruction(name=PART, text=listing(tuple(self._offered.values()), sys.maxsize)).tokens

    def tools(self) -> Iterable[Tool]:
        return [self._tool] if self._tool and PART not in self._switches.off else []

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self._tool and self._tool.name in spec.toolbox.tools:
            text = _listing(tuple(self._offered.values()), int(spec.route.target.window * LIST_SHARE))
            spec.instructions.append(Instruction(name=PART, text=text))
