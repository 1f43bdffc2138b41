"""The scratch folders, and the scripted model in the place of the network."""

import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amos_tui.config.folders import find_folders
from amos_tui.config.sections.general import General
from amos_tui.config.settings import Settings
from amos_tui.config.themes import theme_files
from amos_tui.providers.chat import ChatProvider
from amos_tui.providers.pool import ProviderPool
from amos_tui.providers.transport import Transport
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.launch import Launch
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Json
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.tour.story import next_move

WORD_SECONDS = 0.03


@contextmanager
def scratch(interactive: bool) -> Iterator[Launch]:
    """Yield a launch in a temporary project and home, which are removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="amos-tour-") as folder:
        work, home = Path(folder, "billing"), Path(folder, "home")
        for made in (work, home / "themes"):
            made.mkdir(parents=True)
        for file in filter(Path.is_file, shipped("data", "tour", "project").iterdir()):
            shutil.copyfile(file, work / file.name)
        shutil.copyfile(shipped("data", "tour", "config.toml"), home / "config.toml")
        with suppress(ConfigError, KeyError):  # the user's colours, if they can be had
            own = find_folders()
            theme = theme_files(own)[Settings(own.config_file).get(General).theme.lower()]
            shutil.copyfile(theme, home / "themes" / theme.name)
            Settings(home / "config.toml").save({"theme": theme.stem.lower()})
        if not shutil.which("python3"):
            os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        yield Launch(workspace=work, home=home, mode="ask", interactive=interactive)


def use_script(bench: Workbench) -> None:
    """Replace the providers with the script, so that no request leaves the process on any connector."""
    bench.providers = bench.caller.models = _ScriptedPool(bench)


class _ScriptedPool(ProviderPool):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.connectors)
        self._script = ChatProvider(_Script(WORD_SECONDS if bench.launch.interactive else 0))

    async def provider(self, target: Target) -> ChatProvider:
        return self._script


class _Script(Transport):
    """Answers the real body of a request as a Chat Completions server would."""

    def __init__(self, pace: float) -> None:
        super().__init__(None)
        self._pace = pace
        self._cached: dict[str, str] = {}  # each model's last request

    async def _send(self, wire: WireRequest, target: Target, on_event: Callable[[Json], None]) -> None:
        def emit(delta: Json, finish: str | None = None) -> None:
            on_event(
                {"model": target.model, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            )

        body = wire.body.decode()
        prompt, results = "", list[str]()
        for message in json.loads(body)["messages"]:
            text = str(message.get("content") or "")
            if message["role"] == "tool":
                results.append(text)
            elif message["role"] == "user" and not text.startswith("<amos-"):
                prompt, results = text, []
        move = next_move(prompt, results, body)
        await asyncio.sleep(15 * self._pace)
        for word in re.findall(r"\S+\s*", move.text):
            emit({"content": word})
            await asyncio.sleep(self._pace)
        if move.tool:
            function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
            emit({"tool_calls": [{"index": 0, "id": "", "type": "function", "function": function}]})
        emit({}, "tool_calls" if move.tool else "stop")
        unchanged = os.path.commonprefix([body, self._cached.get(target.model, "")])  # noqa: RUF071
        self._cached[target.model] = body
        usage = {
            "prompt_tokens": estimate_text(body),
            "completion_tokens": estimate_text(move.text + json.dumps(move.arguments)),
            "prompt_tokens_details": {"cached_tokens": estimate_text(unchanged)},
        }
        on_event({"choices": [], "usage": usage})

    async def close(self) -> None:
        """Do nothing, since it holds no connection."""
