"""Changes to files, as undo records and reverses them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

from amos_tui.schema.outcomes import FileWrite
from amos_tui.schema.values import Value

Kind = Literal["file", "link", "folder"]


class Version(Value):
    """What was at a path at one moment. Where there was nothing, None stands in its place."""

    kind: Kind = "file"
    content: bytes | None = b""  # a link's is its target. None: no copy was kept
    permissions: int | None = None  # None: not known, so they are left as they are


class FileChange(Value):
    """One path, before and after."""

    path: str
    before: Version | None
    after: Version | None
    at: int = 0  # when the file was last written, in ns, if that is all that can have happened to it


class StepChange(Value):
    """A stored change, with the step that made it."""

    seq: int  # of the step's `ToolStarted`, or of a `RestoreBegan`
    change: FileChange
    outside: bool = False  # made while the step ran, but by another program
    seen: tuple[int, int] | None = (
        None  # the times in ns between which it was seen to happen; None if it is planned
    )
    named: bool = False  # the command's words said that it would change this path


class Guard(Value):
    """What a confined command must not change, for the check after it."""

    read_only: tuple[Path, ...]  # the sandbox held these
    absent: tuple[Path, ...]  # these did not exist, and a sandbox cannot hold what does not exist
    opens_git: bool = False  # it may write to the repository, which undo does not follow


class Step(Value):
    """An action whose changes are being recorded."""

    call: str  # unique among a session and its sub-runs
    seq: int
    was_idle: Callable[[int], bool] | None = None  # whether it surely wrote nothing at a time in ns
    guard: Guard | None = None
    names: tuple[Path, ...] = ()  # what its words say that it changes
    only_serves: bool = False  # as a job it reacts to the edits of others, so none is put down to it


class StepReport(Value):
    """What a step did to the workspace. The paths are relative to it."""

    changed: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()  # of those: undo has no copy of how they were
    set_aside: tuple[str, ...] = ()  # made by a confined command, and renamed so that they cannot run
    complete: bool = True  # false if its changes could not be recorded


class Coverage(Value):
    """What stands out in a workspace: where undo cannot help, and what must stay as it is."""

    problem: str = ""  # why no command's changes can be undone, if so
    precious: tuple[Path, ...] = ()  # beyond undo's limits, and nothing would make them again
    rebuildable: tuple[Path, ...] = ()  # beyond them too, but made by a build, an install or this session
    protected: tuple[Path, ...] = ()  # these run later by themselves
    sockets: tuple[Path, ...] = ()


class ChangeTracker(Protocol):
    """Finds and stores what each step of a session changes in its workspace."""

    async def catch_up(self) -> None:
        """Take in what has changed so far, so that it is not put down to the next step."""

    async def coverage(self) -> Coverage: ...

    def expect(self, writes: Sequence[FileWrite]) -> None:
        """Note a file tool's writes, which it records itself."""

    def open(self, step: Step) -> None: ...

    def is_open(self, call: str) -> bool: ...

    async def close(self, call: str, *, goes_on: bool = False) -> StepReport:
        """Store what the step has changed. With `goes_on` it has become a job, and is closed again later."""
