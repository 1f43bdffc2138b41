"""Gaps: the problems found before a worker runs. They are gathered, so that the user sees all at once."""

from collections.abc import Iterable
from typing import Literal

from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value


class Gap(Value):
    """An error or a warning about a worker's setup, with how to fix it."""

    code: str
    message: str
    severity: Literal["error", "warning"] = "error"  # only an error stops the run
    subject: str = ""  # what would fill it, such as "source:notes" or "model"
    flag: str = ""  # how to fill it on the command line

    @property
    def line(self) -> str:
        return f"{'✗' if self.severity == 'error' else '!'} {one_line(self.message, 1000)}"

    @property
    def line_with_flag(self) -> str:
        return f"{self.line} {one_line(self.flag, 300)}".rstrip()


class NotReadyError(UsageError):
    """The worker has gaps that stop its run. It is raised before any model call."""

    def __init__(self, name: str, gaps: Iterable[Gap]) -> None:
        self.gaps = [gap for gap in gaps if gap.severity == "error"]
        super().__init__(
            f"{name} cannot run:" + "".join(f"\n  {gap.line_with_flag} ({gap.code})" for gap in self.gaps)
        )


def warning(code: str, message: str, subject: str = "") -> Gap:
    return Gap(code=code, message=message, severity="warning", subject=subject)
