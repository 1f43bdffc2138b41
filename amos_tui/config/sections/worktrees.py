from pydantic import Field

from amos_tui.config.section import Section


class WorktreeSettings(Section):
    KEY = "worktrees"
    folder: str = Field("", description="Where worktrees are made. Unset: beside the repository.")
