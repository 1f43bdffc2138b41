"""What a fork server keeps from a file's first call, so that later ones need not compile or import it again.

Only the standard library is imported early. Any other module could be edited, or have state that calls must not
share, such as a random seed.
"""

import ast
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import CodeType
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a hook should not wait for msgspec
    from amos_tui.schema.values import Json

_compiled: dict[
    tuple[str, bool], tuple[str, CodeType]
] = {}  # the latest text, by path and whether it has tools


def compiled(request: "Json") -> CodeType | None:
    """The request's code, if the server has learnt exactly this text."""
    source, code = _compiled.get(_key(request), (None, None))
    return code if source == request["source"] else None


def news_of(request: "Json") -> bytes:
    """What the server needs to know of a request. The call's arguments stay out of its memory."""
    return json.dumps({name: request[name] for name in ("job", "path", "source")}).encode()


def learn(news: bytes) -> None:
    try:
        request = json.loads(news)
        tree = ast.parse(request["source"])
        code = compile(tree, request["path"], "exec", dont_inherit=True)
    except (
        SyntaxError,
        ValueError,
        RecursionError,
        MemoryError,
    ):  # no news, or a fault that the call reports
        return
    for name in _imports(tree):
        if name.partition(".")[0] in sys.stdlib_module_names:
            with suppress(ImportError):
                import_module(name)
    _compiled[_key(request)] = (request["source"], code)
    warm_up()


def warm_up() -> None:
    """Go through pydantic's part of a tool call, if this server has had one. Hooks do without pydantic."""
    if any(of_tools for _, of_tools in _compiled):
        from amos_tui.tools.custom import functions

        functions.run_sample()


def _key(request: "Json") -> tuple[str, bool]:
    return request["path"], request["job"] != "call"


def _imports(tree: ast.Module) -> Iterator[str]:
    """The modules that running the file is sure to need."""
    for statement in tree.body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module
        elif isinstance(statement, ast.AsyncFunctionDef):
            yield "asyncio"
