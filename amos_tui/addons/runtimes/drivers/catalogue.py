"""The drivers that come with AMOS. Listing them imports no SDK."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from amos_tui.harness.driver import Capability, Definition, Driver, Setup, Support
from amos_tui.schema.errors import ConfigError


def _lazily(module: str, name: str) -> Callable[[Setup], Driver]:
    def create(setup: Setup) -> Driver:
        driver: Driver = getattr(import_module(f"amos_tui.addons.runtimes.drivers.{module}"), name)(setup)
        return driver

    return create


def _native(*capabilities: Capability) -> dict[Capability, Support]:
    return dict.fromkeys(capabilities, "native")


_BY_REFUSING: dict[Capability, Support] = {"plan_mode": "emulated"}  # it asks about every call
DRIVERS = {
    definition.name: definition
    for definition in (
        Definition(
            name="acp",
            summary="An agent that speaks the Agent Client Protocol",
            create=_lazily("acp_agent", "AcpDriver"),
            capabilities=_native("approvals", "restore", "images", "model_per_run"),
        ),
        Definition(
            name="claude",
            summary="Claude Code, through the Claude Agent SDK",
            create=_lazily("claude", "ClaudeDriver"),
            capabilities=_native("approvals", "restore", "images", "model_per_run") | _BY_REFUSING,
            vendor="anthropic",
            api="messages",
            signs_in=True,
            variables=("CLAUDE_CONFIG_DIR",),
            package="claude_agent_sdk",
        ),
        Definition(
            name="codex",
            summary="Codex, through the Codex SDK",
            create=_lazily("codex", "CodexDriver"),
            capabilities=_native("approvals", "plan_mode", "restore", "images", "model_per_run"),
            vendor="openai",
            api="responses",
            signs_in=True,
            variables=("CODEX_HOME",),
            package="openai_codex",
        ),
        Definition(
            name="openai-agents",
            summary="OpenAI's Agents API, in a hosted sandbox",
            create=_lazily("openai_agents", "OpenAIAgentsDriver"),
            capabilities=_native("restore", "detach", "files", "images", "model_per_run"),
            vendor="openai",
        ),
        Definition(
            name="managed-agents",
            summary="Anthropic's Managed Agents, in a hosted sandbox",
            create=_lazily("managed_agents", "ManagedAgentsDriver"),
            capabilities=_native("approvals", "restore", "detach", "files", "images") | _BY_REFUSING,
            vendor="anthropic",
        ),
    )
}


def missing_extra(definition: Definition) -> str:
    """How to install the extra that this driver needs, or "" if nothing is missing.

    The advice refers to the clone, since AMOS is not installed by package name.
    """
    absent = definition.package and find_spec(definition.package) is None
    name = definition.name
    return f"an extra: in AMOS's clone, uv sync --extra {name}, or reinstall '.[{name}]'" if absent else ""


def require_installed(definition: Definition) -> None:
    if install := missing_extra(definition):
        raise ConfigError(f"The driver {definition.name} needs {install}.")
