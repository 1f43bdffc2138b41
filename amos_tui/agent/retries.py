"""How long to wait out an outage, and showing the wait."""

import asyncio
import random
import time
from collections.abc import Callable

from amos_tui.schema.errors import ProviderError
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Activity
from amos_tui.session.journal import Session

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 30.0
PATIENCE_SECONDS = 600.0  # with a server that is busy
BEFORE_FALLBACK_SECONDS = 2.0
BRIEF_ATTEMPTS = 4  # at one that cannot be reached or breaks off, since each may be billed
NOTICE_EVERY_SECONDS = 60


class Retries:
    """The waits between the attempts at one request. `has_fallback` says whether another model could take it."""

    def __init__(self, session: Session, has_fallback: Callable[[], bool]) -> None:
        self._session, self._has_fallback = session, has_fallback
        self._failures = self._brief_failures = 0
        self._waited, self._notice_due = 0.0, 0.0

    async def wait(self, error: ProviderError) -> None:
        """Wait before the next attempt, or raise if `error` is final."""
        self._failures += 1
        self._brief_failures += not error.busy
        if error.failure != "outage" or self._brief_failures == BRIEF_ATTEMPTS:
            raise error
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (self._failures - 1), LONGEST_BACKOFF_SECONDS)
        seconds = max(backoff * random.uniform(0.75, 1), error.retry_after or 0)
        patience = (
            min(BEFORE_FALLBACK_SECONDS, PATIENCE_SECONDS) if self._has_fallback() else PATIENCE_SECONDS
        )
        if self._waited + seconds > patience:
            asked = seconds == error.retry_after
            why = (
                f"It asks for a wait of {seconds:,.0f} s." if asked else f"AMOS tried {self._failures} times."
            )
            raise ProviderError(f"{_cause(error)} {why}", "outage", said=error.said) from None
        if not error.busy or self._waited >= self._notice_due:
            self._notice_due = self._waited + NOTICE_EVERY_SECONDS
            left = patience - self._waited
            plan = (
                f"Retrying in {seconds:.1f} s, and for up to {left / 60:.0f} min"
                if error.busy and left > 90
                else f"Retrying in {seconds:.1f} s"
            )
            await self._session.append(Noticed(text=f"{plan}: {_cause(error)}", level="warning"))
        self._waited += seconds
        self._session.channel.publish(
            Activity(label=f"waiting for attempt {self._failures + 1}", until=time.monotonic() + seconds)
        )
        await asyncio.sleep(seconds)


def _cause(error: ProviderError) -> str:
    return str(error).rpartition(" Try again")[0] or str(error)
