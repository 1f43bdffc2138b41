from pydantic import Field, PositiveInt

from amos_tui.config.section import Section


class PermissionRules(Section):
    KEY = "permissions"
    STRICT = True
    allowlist: list[str] = Field([], description="Grants for every project, such as `command:npm test`.")
    projects: dict[str, list[str]] = Field({}, description="Grants for one project, by its folder.")
    blocklist: list[str] = Field([], description="Tool names and grants that are refused in every mode.")


class ToolSettings(Section):
    KEY = "tools"
    STRICT = True
    disabled: list[str] = Field([], description="Tools that the model is not offered.")
    command_timeout_ms: PositiveInt = Field(120_000, le=600_000, description="The default for `bash`.")
