"""The part of the conversation that is in memory. The rest is paged from the store."""

from amos_tui.schema.events.base import Logged
from amos_tui.session.journal import Session
from amos_tui.session.queries import shown_page
from amos_tui.ui.transcript.blocks import PAGE, Block
from amos_tui.ui.transcript.present import event_blocks

MOST_BLOCKS = 1200
Page = dict[int, list[Block]]  # by seq


class History:
    """The blocks of a contiguous range of events, which paging extends at either end."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.floor = 0  # what clearing the screen has hidden ends here
        self.start_at(session.state.seq + 1)

    def hidden(self, seq: int) -> tuple[int, int] | None:
        """The rewound range that holds `seq`."""
        return next(((start, end) for start, end in self.session.state.rewound if start <= seq < end), None)

    def start_at(self, seq: int) -> None:
        """Forget what is loaded. The next pages are those around `seq`."""
        self.blocks: list[Block] = []
        self._first, self._last = seq, seq - 1  # the range that has been read
        self.has_older, self.has_newer = seq > self.floor + 1, seq <= self.session.state.seq

    def add(self, logged: Logged, blocks: list[Block] | None = None) -> None:
        if not self.has_newer and logged.seq > self._last:
            self.blocks += event_blocks(logged) if blocks is None else blocks
            self._last = logged.seq

    async def load_older(self) -> int:
        """Load the previous page, and return how many blocks were put in front."""
        first = self._first
        before = rewound[0] if (rewound := self.hidden(first - 1)) else first
        page = await self._read(before, older=True)
        if first != self._first:
            return 0
        page = {seq: blocks for seq, blocks in page.items() if seq > self.floor}
        self.has_older = len(page) == PAGE
        self._first = min(page, default=first)
        blocks = self._blocks_of(page)
        self.blocks[:0] = blocks
        return len(blocks)

    async def load_newer(self) -> None:
        last, known = self._last, self.session.state.seq
        after = rewound[1] - 1 if (rewound := self.hidden(last + 1)) else last
        page = await self._read(after, older=False)
        if last == self._last:
            self.has_newer = len(page) == PAGE or known != self.session.state.seq
            self._last = max(page, default=last)
            self.blocks += self._blocks_of(page)

    def trim(self, first_shown: int | None = None) -> None:
        """Drop the oldest blocks, so that memory does not grow with the session, unless they are in view."""
        kept = len(self.blocks) - MOST_BLOCKS // 2
        if len(self.blocks) > MOST_BLOCKS and (first_shown is None or first_shown > kept):
            keep_from = self.blocks[kept].seq
            self.blocks = [block for block in self.blocks if block.seq >= keep_from]
            self._first, self.has_older = keep_from, True

    async def _read(self, seq: int, *, older: bool) -> Page:
        """Read a page of events as blocks.

        Splitting a long answer takes a while, so that is done on the store's thread too.
        """

        def as_blocks(page: list[Logged]) -> Page:
            return {logged.seq: event_blocks(logged) for logged in page}

        return await shown_page(self.session.store, self.session.id, seq, PAGE, as_blocks, older=older)

    def _blocks_of(self, page: Page) -> list[Block]:
        return [block for seq, blocks in page.items() if not self.hidden(seq) for block in blocks]
