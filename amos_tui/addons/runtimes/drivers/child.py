"""Helpers for the drivers of local processes: a minimal environment, and the reason when a process dies."""

import asyncio
import contextlib
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from amos_tui.harness.driver import HarnessLostError
from amos_tui.schema.text import one_line

START_SECONDS = 60
ANNOUNCEMENT_SECONDS = 2
_BASIC = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|XDG_\w+|VIRTUAL_ENV"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(https?|all|no)_proxy)"
)


def small_environment(also: Iterable[str]) -> dict[str, str]:
    """The basic variables of our environment, plus those named in `also`."""
    named = set(also)
    return {name: setting for name, setting in os.environ.items() if name in named or _BASIC.fullmatch(name)}


def with_only(environment: Mapping[str, str], command: Sequence[str]) -> list[str]:
    """Wrap `command` so that it inherits only the variables named in `environment`.

    Both SDKs merge `env` over our whole environment, so `env -u` removes the rest. Only names show in `ps`.
    """
    unwanted = [word for name in os.environ if name not in environment for word in ("-u", name)]
    return ["/usr/bin/env", *unwanted, *command]


class StderrTail:
    """The end of a process's stderr."""

    def __init__(self) -> None:
        self._text: deque[str] = deque(maxlen=4)

    def add(self, text: str) -> None:
        self._text.append(text[-2000:])

    def lost(self, name: str, how: str) -> HarnessLostError:
        said = one_line(" ".join(self._text)[-400:], 400).rstrip(".")
        return HarnessLostError(
            f"The runtime {name} stopped unexpectedly ({one_line(how, 400)})."
            + (f" It said: {said}." if said else "")
        )


class SeenCalls:
    """Lets an approval request wait until its tool call has been announced.

    The request takes a shorter path through an SDK, so it can overtake the messages that came before it.
    """

    def __init__(self) -> None:
        self._seen: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def add(self, call_id: str) -> None:
        self._seen[call_id].set()

    async def wait_for(self, call_id: str) -> None:
        with contextlib.suppress(TimeoutError):  # a sub-agent's call may never be announced
            await asyncio.wait_for(self._seen[call_id].wait(), ANNOUNCEMENT_SECONDS)
