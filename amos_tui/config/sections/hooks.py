from pydantic import Field

from amos_tui.config.section import Section


class HookSettings(Section):
    KEY = "hooks"
    pass_env: list[str] = Field([], description="Variables that hooks get although they hold credentials.")
