"""What every run starts from: the instructions, and the file tools."""

import platform
from collections.abc import Iterable
from datetime import date
from functools import cached_property

from amos_tui.agent.spec import RunSpec
from amos_tui.config.files import read_text
from amos_tui.context.prefix import Instruction
from amos_tui.schema.discovery import shipped
from amos_tui.store.sessions import SessionInfo
from amos_tui.tools.builtin.ask import ask_user
from amos_tui.tools.builtin.browse import glob, list_directory
from amos_tui.tools.builtin.edit import apply_patch, edit_file, write_file
from amos_tui.tools.builtin.grep import grep
from amos_tui.tools.builtin.read import read_file
from amos_tui.tools.tool import Tool
from amos_tui.workbench.feature import Feature, RunRequest


class Basics(Feature):
    """Provides the base instructions, the file tools and `ask_user`."""

    @cached_property
    def _instructions(self) -> str:
        return read_text(shipped("data", "instructions.md")).strip()

    def tools(self) -> Iterable[Tool]:
        return (read_file, grep, list_directory, write_file, edit_file, apply_patch, glob, ask_user)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        text = f"{self._instructions}\n{whereabouts(self.bench.session.info)}"
        spec.instructions.append(Instruction(name="instructions", text=text))


def whereabouts(info: SessionInfo) -> str:
    """A line for the instructions: the operating system, and the day the session began.

    Today's date would break the cached prefix. The workspace's path is left out, since a small model that
    sees one writes absolute paths, and gets them wrong.
    """
    began = date.fromtimestamp(info.created)
    return f"The system is {platform.system()}. This session began on {began}."
