"""Claude Code, through the Claude Agent SDK."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import claude_agent_sdk as sdk
from claude_agent_sdk._internal.transport.subprocess_cli import SubprocessCLITransport

from amos_tui.addons.runtimes.drivers.child import StderrTail, with_only
from amos_tui.addons.runtimes.drivers.claude_messages import MessageReader
from amos_tui.addons.runtimes.drivers.claude_tools import content_of, tool_use
from amos_tui.harness.driver import Driver, HarnessError, Observer, Setup, Turn
from amos_tui.harness.events import Ending
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.values import Json

_SETTINGS = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",  # commands are judged from the workspace's root
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # between turns, nobody watches or approves
    "CLAUDE_ENV_FILE": str(Path(__file__).with_name("claude_env.sh")),
    "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",  # with the next, it reports its plan as one whole list
    "CLAUDE_CODE_ENABLE_TASKS": "false",
}
_NEED_ITS_OWN_SCREEN = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"]
_START_TURNS_OF_THEIR_OWN = ["ScheduleWakeup", "CronCreate", "Monitor", "Workflow"]


class _SmallEnvironment(SubprocessCLITransport):  # type: ignore[misc, unused-ignore]
    """Starts the child with only the variables in the options. The SDK would add all of ours, keys included.

    It fails closed. The other variables are emptied through the SDK's public option, so their values stay
    with us even if the private method below, which removes their names too, is no longer called.
    """

    def __init__(self, options: sdk.ClaudeAgentOptions) -> None:
        self._wanted = options.env
        emptied = dict.fromkeys(os.environ, "") | options.env
        super().__init__("", replace(options, env=emptied, permission_prompt_tool_name="stdio"))

    def _build_command(self) -> list[str]:
        return with_only(self._wanted, super()._build_command())


class ClaudeDriver(Driver):
    """Runs turns in a Claude Code process, which restarts when the model or effort changes."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._client: sdk.ClaudeSDKClient | None = None
        self._started_for: tuple[str | None, str | None] = (None, None)
        self._reader: MessageReader | None = None
        self._prompted = False
        self._stderr_tail = StderrTail()

    async def open(self, turn: Turn | None) -> None:
        wanted = (turn.model, turn.effort) if turn else self._started_for
        if self._client and wanted == self._started_for:
            with contextlib.suppress(HarnessError), self._talking():
                await self._client.get_mcp_status()  # only to learn that it still lives
                return
        await self.close()
        options = self._options(*wanted)
        transport = _SmallEnvironment(options)
        self._client, self._started_for = sdk.ClaudeSDKClient(options, transport), wanted
        with self._talking():
            await self._client.connect()

    async def run(self, turn: Turn, observer: Observer) -> Ending:
        assert self._client
        self._reader = reader = MessageReader(observer, self.link)
        try:
            with self._talking():
                await self._client.query(_user_message(turn))
                async for message in self._client.receive_response():
                    self._prompted = True
                    if ending := await reader.read(message):
                        return ending
        finally:
            self._reader, self._prompted = None, False
        raise self._stderr_tail.lost(self.setup.name, "it hung up")

    async def stop(self) -> bool:
        if self._client and self._prompted:
            with self._talking():
                await self._client.interrupt()
            return True
        return False

    async def delete(self) -> bool:
        await self.close()
        with contextlib.suppress(FileNotFoundError):
            await asyncio.to_thread(sdk.delete_session, self.link.handle["id"])
        return True

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.disconnect()

    def _options(self, model: str | None, effort: str | None) -> sdk.ClaudeAgentOptions:
        setup = self.setup
        environment = _SETTINGS | dict(setup.environment)
        if setup.target:
            environment["ANTHROPIC_BASE_URL"] = setup.target.base_url.rstrip("/").removesuffix("/v1")
            environment["ANTHROPIC_API_KEY"] = setup.key or "none"  # or it would send its own login there
        return sdk.ClaudeAgentOptions(
            cwd=setup.workspace,
            cli_path=next(iter(setup.command), None),
            env=environment,
            model=model,
            effort=cast(Any, effort),
            resume=self.link.handle.get("id"),
            system_prompt={"type": "preset", "preset": "claude_code"},
            setting_sources=[],  # by default it would run a project's hooks, unasked
            strict_mcp_config=True,
            verbatim_prompts=True,  # or an @path in an attachment would read that file
            permission_mode="default",
            disallowed_tools=_NEED_ITS_OWN_SCREEN + _START_TURNS_OF_THEIR_OWN,
            hooks={"PreToolUse": [sdk.HookMatcher(hooks=[_always_ask], on_failure="block")]},
            can_use_tool=self._can_use_tool,
            include_partial_messages=True,
            max_buffer_size=MAX_RECORD_BYTES,
            stderr=self._stderr_tail.add,
        )

    async def _can_use_tool(
        self, name: str, arguments: Json, context: sdk.ToolPermissionContext
    ) -> sdk.PermissionResultAllow | sdk.PermissionResultDeny:
        refusal: str | None = "No turn is under way."
        if reader := self._reader:
            use = tool_use(context.tool_use_id or name, name, arguments)
            await reader.seen_calls.wait_for(use.id)
            refusal = await reader.observer.permit(use)
        return sdk.PermissionResultDeny(message=refusal) if refusal else sdk.PermissionResultAllow()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except sdk.CLINotFoundError as error:
            raise HarnessError(f"{error}. Check `command` in [runtimes.{self.setup.name}].") from None
        except Exception as error:
            # The SDK raises a bare Exception when a control request fails or times out.
            if not isinstance(error, sdk.ClaudeSDKError) and type(error) is not Exception:
                raise
            raise self._stderr_tail.lost(self.setup.name, str(error).partition("\n")[0]) from None


async def _always_ask(*_: object) -> Any:
    """A hook that makes every tool call ask us for permission.

    Without it, Claude Code silently reads any file in the workspace, secrets too.
    """
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}


async def _user_message(turn: Turn) -> AsyncIterator[Json]:
    yield {
        "type": "user",
        "message": {"role": "user", "content": content_of(turn)},
        "parent_tool_use_id": None,
    }
