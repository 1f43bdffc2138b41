from pydantic import Field

from amos_tui.config.section import Section


class SandboxSettings(Section):
    KEY = "sandbox"
    STRICT = True
    enabled: bool = Field(True, description="Whether commands run in a sandbox. Without one, they ask.")
    read: list[str] = Field([], description="Further paths that a confined command may read.")
    write: list[str] = Field([], description="Further paths that it may write. Undo does not cover them.")
