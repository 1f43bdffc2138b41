"""Collecting a model's reply as it streams in."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator
from itertools import groupby
from operator import itemgetter

from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import StoreError
from amos_tui.schema.live import Activity, Channel, ReasoningDelta, StreamEnded, TextDelta
from amos_tui.schema.models import Usage
from amos_tui.schema.text import one_line, well_formed
from amos_tui.session.journal import Session

SAVE_EVERY_SECONDS = 0.3
Delta = type[TextDelta] | type[ReasoningDelta]


class ReplyStream:
    """Collects a streamed reply, afresh for each attempt.

    With a session it also shows the text, and saves it in case of a crash.
    """

    def __init__(self, session: Session | None = None) -> None:
        self._session = session
        self.spoke = False  # in any attempt
        self.usage = Usage()
        self.model: str | None = None
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._loop = asyncio.get_running_loop()
        self._unshown: deque[tuple[Delta, str]] = deque()
        self._show_is_due = False
        self._saved = 0
        self._half = ""

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning).strip()

    def add_text(self, delta: str) -> None:
        self._take(TextDelta, delta, self._text)

    def add_reasoning(self, delta: str) -> None:
        self._take(ReasoningDelta, delta, self._reasoning)

    def begin_call(self, tool: str) -> None:
        if self._session:  # in turn, after any text that waits to be shown
            label = f"writing a call to {one_line(self._session.clean_text(str(tool)), 60)}"
            self._loop.call_soon_threadsafe(self._session.channel.publish, Activity(label=label))

    def _take(self, kind: Delta, delta: str, kept: list[str]) -> None:
        """Keep a delta and schedule its display. A host program's model may call from its own thread."""
        if not isinstance(delta, str):
            raise TypeError("a delta is not text")  # providers report it as a stream of the wrong shape
        self.spoke = True
        if self._half or not delta.isascii():  # a server may cut an emoji between its two UTF-16 halves
            delta, self._half = self._half + delta, ""
            if "\ud800" <= delta[-1:] <= "\udbff":
                delta, self._half = delta[:-1], delta[-1]
            delta = well_formed(delta)
        kept.append(delta)
        if self._session:
            self._unshown.append((kind, delta))
            if not self._show_is_due:
                self._show_is_due = True
                self._loop.call_soon_threadsafe(self._show, self._session.channel)

    def _show(self, channel: Channel) -> None:
        """Publish the waiting deltas, joining those read together. This runs before any commit can end."""
        self._show_is_due = False
        unshown = [self._unshown.popleft() for _ in range(len(self._unshown))]
        for kind, run in groupby(unshown, itemgetter(0)):
            channel.publish(kind(text="".join(map(itemgetter(1), run))))

    @contextlib.asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """Wrap one attempt: reset the text, and save it at intervals and on failure."""
        self.usage, self.model, self._text, self._reasoning, self._saved = Usage(), None, [], [], 0
        self._half = ""
        saver = asyncio.create_task(self._keep_saving())
        try:
            yield
        except BaseException:
            await to_completion(self.save())
            raise
        finally:
            saver.cancel()
        if self._session:
            self._show(self._session.channel)
            self._session.channel.publish(StreamEnded())

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_EVERY_SECONDS)
            await self.save()

    async def save(self) -> None:
        """Keep the text so far, for when the reply is never committed."""
        if self._session and len(self._text) != self._saved:
            self._saved = len(self._text)
            with contextlib.suppress(StoreError):  # the commit that ends the call reports it
                await self._session.save_partial_reply("".join(self._text))
