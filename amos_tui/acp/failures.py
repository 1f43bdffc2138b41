"""Failures, as the errors that an editor shows."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from acp import RequestError

from amos_tui.schema.errors import INTERNAL_ERROR, AmosError
from amos_tui.schema.text import well_formed

T = TypeVar("T")
INVALID_PARAMS, FAILED, NOT_FOUND = -32602, -32603, -32002
log = logging.getLogger(__name__)


async def explained(work: Coroutine[Any, Any, T], mask: Callable[[str], str] = str) -> T:
    """Await `work`, and raise any failure as a RequestError whose message is for the user.

    Left to itself, the SDK would say "Internal error" and send the exception's text unmasked.
    """
    (result,) = await asyncio.gather(work, return_exceptions=True)
    if isinstance(result, AmosError):
        raise RequestError(FAILED, mask(well_formed(str(result))))
    if isinstance(result, RequestError | asyncio.CancelledError):
        raise result
    if isinstance(result, BaseException):
        log.error("a request of the editor's raised", exc_info=result)
        raise RequestError(FAILED, INTERNAL_ERROR)
    return result
