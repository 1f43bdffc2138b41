from typing import Literal

from pydantic import ConfigDict, Field, PositiveFloat

from amos_tui.config.section import Section, Table


class ServerSettings(Table):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # people write PORT = 3000

    command: str | None = Field(None, description="The program of a server that speaks over stdio.")
    args: list[str] = Field([], description="Its arguments.")
    env: dict[str, str] = Field({}, description="Variables to add to its environment.")
    cwd: str | None = Field(None, description="Its folder. Unset: the project's.")
    url: str | None = Field(None, description="The address of a server that speaks over HTTP.")
    headers: dict[str, str] = Field({}, description="Headers to send to it.")
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = Field(
        None, description="Needed only for `sse`, the older HTTP transport."
    )
    protocol: Literal["auto", "legacy"] = Field(
        "auto",
        description="`legacy` keeps to MCP from before 2026, which some servers need to ask you questions.",
    )
    enabled: bool = Field(True, description="False leaves it off until `/mcp on`.")
    startup_timeout_sec: PositiveFloat = Field(30, description="The time to connect and list its tools.")
    tool_timeout_sec: PositiveFloat = Field(120, description="The time for one call.")
    enabled_tools: list[str] | None = Field(None, description="The only tools to offer. Unset: all.")
    disabled_tools: list[str] = Field([], description="Tools never to offer.")
    read_only: list[str] = Field(
        [], description="Tools that you know only read, which plan mode then allows."
    )


class McpServers(Section):
    KEY = "mcp_servers"
    NAMED = True
    entries: dict[str, ServerSettings] = Field({})


class McpImport(Section):
    KEY = "mcp_import"
    enabled: bool | None = Field(
        None, description="Use the MCP servers in your Claude Code and Codex settings. Unset: AMOS asks."
    )
