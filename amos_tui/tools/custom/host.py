"""The child's side: load the user's file, do what the request asks, and write the reply."""

import gc
import inspect
import io
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from amos_tui.schema.errors import ConfigError
from amos_tui.tools.custom import Send, preloading
from amos_tui.tools.user_code import describe_failure, load_module

if TYPE_CHECKING:  # a hook should not wait for msgspec
    from amos_tui.schema.values import Json


_BUFFERED = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_inherited: set[str] = set()  # the modules that came from the fork server, once the reply is written


def serve(request_file: int, reply_file: int, server: int) -> None:
    inherited, own_pid = set(sys.modules), os.getpid()
    with os.fdopen(request_file, "rb") as file:
        request = json.load(file)
    with os.fdopen(server, "wb") as news:
        if not (code := preloading.compiled(request)):
            news.write(preloading.news_of(request))
    reply = _reply_to(request, code or request["source"])
    if os.getpid() == own_pid:  # the user's code may have forked
        with os.fdopen(reply_file, "wb") as file:
            file.write(json.dumps(reply).encode())
        _inherited.update(inherited)


def exit_quickly() -> None:
    """End a call that has answered, as the last of its exit handlers.

    What the call made is flushed and collected, as at any exit. Taking the inherited modules apart too would
    last longer than the call.
    """
    if not _inherited:
        return
    for made in gc.get_objects():  # the inherited ones are frozen, and not listed
        if type(made) in _BUFFERED:
            with suppress(OSError, ValueError):  # it is closed, or its reader has gone
                made.flush()
    made = None
    for name in sys.modules.keys() - _inherited:
        del sys.modules[name]
    gc.collect()
    os._exit(0)


def _reply_to(request: "Json", source: str | CodeType) -> "Json":
    path = Path(request["path"])
    time.tzset()  # the machine's time zone may have changed since the server started
    try:
        os.chdir(request["folder"])  # it may have been made anew since the server started
        module = load_module(path, source)
    except OSError as error:
        return {"error": f"{path} cannot start: {error}.", "started": False}
    except ConfigError as error:
        return {"error": str(error), "started": False}
    try:
        return _answer(module, request)
    except (Exception, SystemExit) as error:  # noqa: BLE001 (it is reported to the parent)
        return {"error": describe_failure(path, error), "started": True}


def called(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> object:
    """Call a function, which may be `async`, and return its result."""
    returned = function(*arguments, **keywords)
    if not inspect.iscoroutine(returned):
        return returned
    import asyncio  # slow, so only a file that needs it has it loaded

    return asyncio.run(returned)


def _answer(module: ModuleType, request: "Json") -> "Json":
    if request["job"] in ("describe", "tool"):
        from amos_tui.tools.custom import functions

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
