"""The child's side: load the user's file, do what `request.json` asks, and write `reply.json`."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from amos_tui.schema.errors import ConfigError
from amos_tui.tools.custom import Send
from amos_tui.tools.user_code import describe_failure, load_module

if TYPE_CHECKING:  # a hook should not wait for msgspec
    from amos_tui.schema.values import Json


def main(folder: str) -> None:
    request = json.loads(Path(folder, "request.json").read_bytes())
    path = Path(request["path"])
    try:
        module = load_module(path, request["source"])
    except ConfigError as error:
        reply: Json = {"error": str(error), "started": False}
    else:
        try:
            reply = _answer(module, request)
        except (Exception, SystemExit) as error:  # noqa: BLE001 (it is reported to the parent)
            reply = {"error": describe_failure(path, error), "started": True}
    Path(folder, "reply.tmp").write_text(json.dumps(reply))
    Path(folder, "reply.tmp").rename(Path(folder, "reply.json"))


def called(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> object:
    """Call a function, which may be `async`, and return its result."""
    returned = function(*arguments, **keywords)
    if not inspect.iscoroutine(returned):
        return returned
    import asyncio  # slow, and hooks start a process for each event

    return asyncio.run(returned)


def _answer(module: ModuleType, request: "Json") -> "Json":
    if request["job"] in ("describe", "tool"):
        from amos_tui.tools.custom import functions  # loads pydantic

        if request["job"] == "describe":
            return {"tools": functions.describe(module)}
        return functions.run(getattr(module, request["function"]), request["arguments"], called)
    function, given = getattr(module, request["function"]), request["given"]
    given = SimpleNamespace(**given) if isinstance(given, dict) else given
    returned = called(function, given) if inspect.signature(function).parameters else called(function)
    if isinstance(returned, Send):
        return {"send": str(returned.prompt)}
    if returned is not None and not isinstance(returned, str):
        raise TypeError(f"{request['function']} must return text or None, not {type(returned).__name__}")
    return {"text": returned or ""}
