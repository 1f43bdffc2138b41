"""What the command line, or a host program, chooses for one launch."""

from pathlib import Path

from amos_tui.schema.models import Api
from amos_tui.schema.ports import Mode
from amos_tui.schema.values import Value


class Launch(Value):
    """The options of one launch."""

    workspace: Path
    home: Path | None = None  # instead of $AMOS_HOME or the platform's folders
    spare_store: bool = False  # use another store, beside one that cannot be read
    embedded: bool = False  # in a host program, which sets up logging itself
    interactive: bool = False  # a person is there to answer
    in_editor: bool = False  # that person sees an editor, and none of our views or keys
    connector: str | None = None
    model: str | None = None
    base_url: str | None = None
    api: Api | None = None
    context_window: int | None = None
    prompt: str = ""  # the screen sends it, or runs it as a command, once it is open
    added_folders: tuple[Path, ...] = ()  # file tools treat them as they do the workspace
    resume: bool = False
    session: str | None = None
    attach_here: bool = False  # move the given session to this workspace
    worktree: str | None = None  # work in the git worktree of this name, made if need be
    mode: Mode | None = None
    trust: bool = False
    preset: str | None = None  # instead of the saved one
    pins: tuple[str, ...] = ()
    schema: Path | None = None
    max_turns: int | None = None
    max_seconds: float | None = None
    max_cost: float | None = None
    own_agent: bool = False  # whatever runtime is chosen, since only our loop can serve this launch
    worker: str = ""  # the file whose latest session `resume` means
    runtime_host: Path | None = None
    runtime_resume: str | None = None

    @property
    def has_screen(self) -> bool:
        return self.interactive and not self.in_editor
