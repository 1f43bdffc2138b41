"""Calling a host program's functions."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import get_args, get_type_hints

from amos_tui.headless.nobody import Nobody
from amos_tui.schema.errors import BlockedError
from amos_tui.schema.ports import Approval, Decision, Question
from amos_tui.schema.values import Json

OnEvent = Callable[[Json], object]
Approve = Callable[[Approval], bool | Decision | Awaitable[bool | Decision]]
Ask = Callable[[Question], str | Awaitable[str | None] | None]
_ANSWERS = get_args(get_type_hints(Decision)["answer"])
log = logging.getLogger(__name__)


def notify(on_event: OnEvent | None, event: Json) -> None:
    try:
        if on_event:
            on_event(event)
    except Exception:  # a host's fault must not stop a committed event from reaching the state
        log.exception("the event callback raised")


async def result_of(function: Callable[..., object], /, *arguments: object, **keywords: object) -> object:
    """Call a function of either kind.

    A plain one may block, so it gets a thread. In the loop's own small pool, a few would hold up every agent.
    """
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **keywords)
    thread = ThreadPoolExecutor(1)
    running = thread.submit(copy_context().run, partial(function, *arguments, **keywords))
    thread.shutdown(wait=False)
    returned = await asyncio.wrap_future(running)
    return await returned if inspect.isawaitable(returned) else returned


class Callbacks(Nobody):
    """Puts approvals and questions to the host. A callback that fails, or answers unclearly, allows nothing."""

    def __init__(self, approve: Approve | None, ask: Ask | None) -> None:
        self._approve, self._ask = approve, ask

    async def approve(self, approval: Approval) -> Decision:
        if not self._approve:
            return await super().approve(approval)
        answer = await _answer("approve", self._approve, approval)
        if isinstance(answer, bool):
            return Decision(answer="once" if answer else "deny")
        if isinstance(answer, Decision) and answer.answer in _ANSWERS:
            return answer
        raise BlockedError(f"The approve callback returned {answer!r}, not True, False or a valid Decision.")

    async def ask(self, question: Question) -> str | None:
        if not self._ask:
            return await super().ask(question)
        answer = await _answer("ask", self._ask, question)
        if answer is None or isinstance(answer, str):
            return answer
        raise BlockedError(f"The ask callback returned {answer!r}, not text or None.")


async def _answer(name: str, callback: Callable[..., object], asked: Approval | Question) -> object:
    try:
        return await result_of(callback, asked)
    except BlockedError:
        raise
    except Exception as error:
        log.exception("the %s callback raised", name)
        raise BlockedError(f"The {name} callback raised {type(error).__name__}: {error}") from error
