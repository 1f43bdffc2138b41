"""The driver for Codex. It uses the SDK's app-server client, the only one that takes an approval handler."""

import asyncio
import concurrent.futures
import contextlib
import json
import os
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError, TransportClosedError
from pydantic import BaseModel

from amos_tui import __version__
from amos_tui.addons.runtimes.drivers.child import START_SECONDS, StderrTail, with_only
from amos_tui.addons.runtimes.drivers.codex_items import NotificationReader
from amos_tui.harness.driver import Driver, HarnessError, Observer, Setup, Turn
from amos_tui.harness.events import Ending, Gauged
from amos_tui.schema.errors import AmosError
from amos_tui.schema.values import Json

T = TypeVar("T")
KEY_VARIABLE = "AMOS_RUNTIME_KEY"
# `untrusted` is the policy that asks most. The SDK's own default has a model do the approving.
_ASK_US: Json = {"approvalPolicy": "untrusted", "approvalsReviewer": "user"}
_DECLINED: dict[str, Json] = {
    "item/commandExecution/requestApproval": {"decision": "decline"},
    "item/fileChange/requestApproval": {"decision": "decline"},
    "item/permissions/requestApproval": {"permissions": {}},
    "item/tool/requestUserInput": {"answers": {}},
    "mcpServer/elicitation/request": {"action": "decline"},
}


class _Acknowledged(BaseModel):
    """An answer whose content does not matter."""


class CodexDriver(Driver):
    """Runs Codex's app server as a child process, and holds one thread with it."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._client: CodexClient | None = None
        self._thread = self._turn = ""
        self._usual: Json = {}  # default model and effort; a turn's choice persists, so each sends its own
        self._reader: NotificationReader | None = None

    async def open(self, turn: Turn | None) -> None:
        if self._thread:
            with contextlib.suppress(HarnessError):
                await self._request("thread/read", self._thread)  # only to check that it is still alive
                return
        client = await self._start()
        options = _ASK_US | {
            "cwd": str(self.setup.workspace),
            "sandbox": "read-only",
            "model": self.setup.model,
        }
        options |= {"modelProvider": "amos"} if self.setup.target else {}
        if known := self.link.handle.get("id"):
            entered = _plain(await self._call(client.thread_resume, known, options | {"excludeTurns": True}))
        else:
            entered = _plain(await self._call(client.thread_start, options))
        self._thread = entered["thread"]["id"]
        self._usual = {"model": entered["model"], "effort": entered.get("reasoningEffort")}

    async def run(self, turn: Turn, observer: Observer) -> Ending:
        client, model = self._client, turn.model or self._usual["model"]
        assert client
        sandbox = {
            "type": "readOnly" if turn.read_only else "workspaceWrite",
            "networkAccess": self.setup.network,
        }
        options = _ASK_US | {
            "sandboxPolicy": sandbox,
            "model": model,
            "effort": turn.effort or self._usual["effort"],
        }
        parts = [{"type": "image", "url": f"data:{i.media_type};base64,{i.data}"} for i in turn.images]
        parts.append({"type": "text", "text": turn.text})
        await observer.report(Gauged(model=model))
        self._reader = reader = NotificationReader(observer)
        try:
            started = await self._call(client.turn_start, self._thread, parts, options)
            await self.link.save(id=self._thread)  # Codex keeps a thread only from its first turn
            while True:
                note = await self._call(client.next_turn_notification, started.turn.id, seconds=None)
                self._turn = started.turn.id
                if ending := await reader.read(note.method, _plain(note.payload)):
                    return ending
        finally:
            client.unregister_turn_notifications(self._turn)
            self._reader, self._turn = None, ""

    async def stop(self) -> bool:
        if self._client and self._turn:
            await self._call(self._client.turn_interrupt, self._thread, self._turn)
            await self._request("thread/backgroundTerminals/clean", self._thread)  # commands outlive a turn
            return True
        return False

    async def delete(self) -> bool:
        await self._start()
        try:
            await self._request("thread/delete", self.link.handle["id"])
        except HarnessError as error:
            if not re.search(r"no rollout found|thread not found", str(error)):  # it is gone already
                raise
        return True

    async def close(self) -> None:
        client, self._client, self._thread = self._client, None, ""
        if client:
            with contextlib.suppress(BrokenPipeError):
                await asyncio.to_thread(client.close)

    async def _start(self) -> CodexClient:
        await self.close()
        setup, self._loop = self.setup, asyncio.get_running_loop()
        bundle = import_module("codex_cli_bin")  # it comes with the SDK, and has no types
        environment = dict(setup.environment) | ({KEY_VARIABLE: setup.key} if setup.key else {})
        if tools := bundle.bundled_path_dir():
            environment["PATH"] = f"{tools}{os.pathsep}{environment.get('PATH', os.defpath)}"
        command = list(setup.command or [str(bundle.bundled_codex_path())])
        for key, setting in self._settings().items():
            command += ["--config", f"{key}={json.dumps(setting)}"]
        config = CodexConfig(
            launch_args_override=tuple(
                with_only(environment, [*command, "app-server", "--listen", "stdio://"])
            ),
            cwd=str(setup.workspace),
            env=environment,
            client_name="amos",
            client_title="AMOS",
            client_version=__version__,
        )
        self._client = client = CodexClient(config, approval_handler=self._answer)  # its default says yes
        await self._call(client.start)
        await self._call(client.initialize)
        return client

    def _settings(self) -> Json:
        setup = self.setup
        settings: Json = {
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "tools.update_plan.enabled": True,
            "features.goals": False,  # a goal starts turns of its own, which nobody would watch
        }
        if not setup.network:
            settings["web_search"] = "disabled"
        if setup.target:
            provider = {"name": "amos", "base_url": setup.target.base_url, "wire_api": "responses"}
            provider |= {"env_key": KEY_VARIABLE} if setup.key else {}
            settings |= {f"model_providers.amos.{key}": setting for key, setting in provider.items()}
            settings |= {"model_provider": "amos", f"shell_environment_policy.set.{KEY_VARIABLE}": ""}
        return settings

    def _answer(self, method: str, params: Any) -> Json:
        """Answer a request from Codex, on the SDK's reader thread. If we cannot ask, the answer is no."""
        declined = _DECLINED.get(method, {})
        if not (self._reader and "decision" in declined):
            return declined
        asking = asyncio.run_coroutine_threadsafe(self._reader.permits(params or {}), self._loop)
        try:
            return {"decision": "accept"} if asking.result() else declined
        except (AmosError, concurrent.futures.CancelledError):
            return declined

    async def _request(self, method: str, thread: str) -> None:
        client = self._client
        assert client
        await self._call(lambda: client.request(method, {"threadId": thread}, response_model=_Acknowledged))

    async def _call(
        self, function: Callable[..., T], *arguments: object, seconds: float | None = START_SECONDS
    ) -> T:
        try:
            return await asyncio.wait_for(asyncio.to_thread(function, *arguments), seconds)
        except (TransportClosedError, OSError, ValueError) as error:
            raise StderrTail().lost(self.setup.name, str(error) or "no answer") from None
        except CodexError as error:
            raise HarnessError(f"{self.setup.name} answered: {error}") from None


def _plain(payload: Any) -> Json:
    """A payload as plain JSON data.

    A notification that the SDK's models do not fit arrives as plain data, so all are read that way.
    """
    if isinstance(payload, BaseModel):
        return payload.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    return dict(payload.params)
