"""What a command or a key can ask the screen to do. `ui.views.opening` carries each out."""

from typing import Any, Literal

from amos_tui.commands.results import Choice, Intent, Text


class OpenContext(Intent):
    at: int | Literal["preview"] | None = None  # a past request's number, or what a compaction would do


class OpenEvidence(Intent):
    query: str = ""  # a record's id, or words to search for


class OpenCitations(Intent):
    answer: str


class OpenTask(Intent): ...


class ConfirmOutcome(Intent):
    """Ask what became of the latest action whose outcome is unknown."""


class OpenRouting(Intent):
    run: int | None = None  # None: the latest


class OpenChanges(Intent):
    scope: Literal["turn", "session", "git", "worktree"] | None = (
        None  # None: its worktree, or else the session
    )
    path: str = ""  # the file to start on


class OpenSessions(Intent):
    query: str = ""


class OpenPalette(Intent): ...


class OpenFind(Intent): ...


class OpenKeys(Intent): ...


class ShowDiskUse(Intent): ...


class ReadText(Intent):
    title: str
    text: str
    syntax: str


class PickTheme(Intent):
    choice: Choice


class UseTheme(Intent):
    name: str


class CopyMessage(Intent):
    """Copy the message at the cursor, or else the last answer."""


class CopyCode(Intent):
    """Copy a code block of the message at the cursor, or else of the last answer."""


class ReturnPrompt(Intent):
    """Put a prompt that was rewound back in the draft."""

    prompt: str
    report: Text


class ClearScreen(Intent): ...


class Greet(Intent):
    """Offer the ways to connect to a model, if none is set up."""


class OpenBeside(Intent):
    """Open a session beside the others, or go to it if it is open. With no `session` it is a new one."""

    session: str | None = None
    worktree: str | None = None  # its latest session, if it has had one
    in_project: bool = False  # rather than in the worktree that it is opened from
    prompt: str = ""


class SwitchSession(Intent):
    number: int | None = None  # its place in the strip, from 1; None is the next


class CloseSession(Intent):
    farewell: str = ""  # shown in the session that takes its place


class OpenSubAgents(Intent):
    sub_run: str = ""


class Quit(Intent): ...


class AddonIntent(Intent):
    """A request to open an add-on's own view, which the core cannot import."""

    async def carry_out(self, app: Any) -> None:
        """Open the view. `app` is a `ui.host.AppHost`, which this layer cannot import either."""
        raise NotImplementedError
