"""A tool's intent, and its outcome."""

import re

from msgspec import field

from amos_tui.schema.effects import Effect
from amos_tui.schema.events.base import Event
from amos_tui.schema.messages import Image
from amos_tui.schema.outcomes import LineRange, Outcome

FILE_TOOLS = ("write_file", "edit_file", "apply_patch")
USER_SHELL = "shell"  # in place of a tool's name, for a command that the user ran


class ToolStarted(Event):
    """A tool call is about to run. This is committed before the tool runs."""

    KIND = "tool_started"
    call_id: str
    tool: str
    summary: str
    effect: Effect
    fingerprint: str = ""  # equal for calls that would do the same thing
    approval: str = ""  # what allowed it
    private: bool = False  # kept from the model
    sub_run: str = ""  # the session in which a delegate works
    confined: bool = False  # it runs in the sandbox
    opens_git: bool = False

    def shown(self) -> bool:
        return False


class ToolFinished(Event):
    """A tool call's result, committed together with its evidence.

    If no model reply made the call, it stays out of the window.
    """

    KIND = "tool_finished"
    call_id: str
    tool: str
    summary: str
    effect: Effect
    outcome: Outcome
    text: str  # what the model is shown
    evidence: int | None = None
    data: int | None = None  # the record that holds the bare value, if a program asked for it
    seconds: float | None = None
    diff: str = ""
    notice: str = ""  # a line for the user
    seen: dict[str, str] = field(default_factory=dict)  # path to digest, of the files read or written
    seen_in_part: dict[str, LineRange] = field(default_factory=dict)  # those that were not shown whole
    requested_range: bool = False  # the model asked for this text, to work from
    image: Image | None = None
    starts_job: int | None = None  # the command goes on as this job
    ends_job: int | None = None  # no call was made: this is how that job ended
    reports_job: int | None = None  # the result tells the model how that job ended
    confined: bool = False  # it ran in the sandbox
    opened_git: bool = False  # even so, it could write to the repository
    changed: tuple[str, ...] = ()  # the first of the files that it was found to have changed
    more_changed: int = 0
    lines: int = 0  # of the whole result, if `text` is only a preview of it
    sub_run: str = ""  # as in ToolStarted

    @property
    def share_shown(self) -> str:
        """How much the model saw, such as "2.0k of about 100k tokens", if it got only a preview."""
        found = re.search(rf"\[… showing (.{{1,40}} tokens)\. The rest is in e{self.evidence}:", self.text)
        return found[1] if found else ""

    @property
    def receipt(self) -> str:
        where = f"e{self.evidence} " if self.evidence else ""
        return f"{where}{self.tool} {self.summary[:80]}: {self.outcome.label}"
