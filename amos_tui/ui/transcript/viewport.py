"""Scrolling over the history and the live end, with mouse selection."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.selection import Selection
from textual.strip import Strip

from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, between, clip, text_of
from amos_tui.ui.draw.scroll import Position, Scroll
from amos_tui.ui.host import SessionHost
from amos_tui.ui.transcript.blocks import Block
from amos_tui.ui.transcript.outline import Outline

if TYPE_CHECKING:
    from amos_tui.ui.transcript.history import History

NEAR_EDGE = 20  # blocks from the edge of what is loaded, at which the next page is fetched


class Viewport(Canvas):
    """A scrolling view of blocks, which loads more history as it nears either end."""

    ALLOW_SELECT = True
    history: "History | None" = None

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self.amos = host
        self.outline = Outline(self.block, self.block_count)
        self.scroller = Scroll(self.block_count, self.outline.lines)
        self.live_blocks: list[Block] = []
        self.shown: list[int] = []  # the block of each row on screen
        self._paging = False
        self._origin = 0  # the top row's number, for a selection that outlasts scrolling
        self._selectable: dict[int, Line] = {}

    def block_count(self) -> int:
        if not (history := self.history):
            return len(self.live_blocks)
        return len(history.blocks) + (0 if history.has_newer else len(self.live_blocks))

    def block(self, index: int) -> Block:
        blocks = self.history.blocks if self.history else []
        return blocks[index] if index < len(blocks) else self.live_blocks[index - len(blocks)]

    def decorate(self, block: Block, line: Line) -> Line:
        return line

    def draw(self, width: int, height: int) -> Sequence[Line]:
        self.outline.fit(width, self.amos.app.keymap)
        visible = self.scroller.visible(height)
        self.shown = [index for index, _ in visible]
        rows = [self.decorate(self.block(index), line) for index, line in visible]
        if self.history and (self.history.has_newer or not self.scroller.at_end(height)) and rows:
            rows[-1] = clip([("↓ more below · pgdn, or end in this pane", "warning decor")], width)
        self._page_in(len(rows) < height)
        return self._with_selection(rows) if self.text_selection else rows

    def action_lines(self, count: int) -> None:
        height = self.size.height
        self._origin += self.scroller.move(count, height)
        if self.history and not self.history.has_newer and self.scroller.at_end(height):
            self.scroller.top = None
        self.redraw()

    def action_pages(self, count: int) -> None:
        self.action_lines(count * max(1, self.size.height - 2))

    def action_top(self) -> None:
        if self.history:
            self.go_to(self.history.floor + 1)

    def action_bottom(self) -> None:
        if self.history and self.history.has_newer:
            self.history.start_at(self.history.session.state.seq + 1)
        self.scroller.top = None
        self.redraw()

    def go_to(self, seq: int) -> None:
        """Show the event at `seq`, or the next one that has a place here, at the top."""
        if history := self.history:
            history.floor = min(history.floor, seq - 1)
            self.outline.reveal(seq)
            loaded = [index for index, block in enumerate(history.blocks) if block.seq >= seq]
            if not loaded or (loaded[0] == 0 and history.has_older):
                history.start_at(seq)
                loaded = [0]
            self.scroller.top = (loaded[0], 0)
            self.redraw()

    async def load_around(self, seq: int) -> None:
        """Like `go_to`, and returns once that event's blocks are in memory."""
        self._paging = True
        try:
            self.go_to(seq)
            if self.history and self.history.has_newer and not self.history.blocks:
                await self.history.load_newer()
        finally:
            self._paging = False

    async def lines_with(self, text: str, seq: int) -> list[Position]:
        """Find the lines of the event at `seq` that contain `text`, which must be in lower case.

        If its row leaves any of them out, it is expanded.
        """
        found = await self._lines_with(text, seq)
        blocks = self.history.blocks if self.history else []
        whole = "".join(block.source or "" for block in blocks if block.seq == seq and block.expands)
        if found and len(found) >= sum(text in line for line in whole.lower().split("\n")):
            return found
        return await self._lines_with(text, seq, expand=True)

    async def _lines_with(self, text: str, seq: int, *, expand: bool = False) -> list[Position]:
        if not (history := self.history):
            return []
        if expand:
            self.outline.expand(seq)
        found: dict[Block, list[int]] = {}
        for index, block in [each for each in enumerate(history.blocks) if each[1].seq == seq]:
            if history.blocks[index : index + 1] != [block]:  # a page has loaded meanwhile
                if block not in history.blocks:
                    break
                index = history.blocks.index(block)
            lines = self.outline.lines(index)
            found[block] = [n for n, line in enumerate(lines) if text in text_of(line).lower()]
            await asyncio.sleep(0)  # a long answer has thousands of blocks
        return [(index, n) for index, block in enumerate(history.blocks) for n in found.get(block, ())]

    def show_line(self, place: Position) -> None:
        """Scroll until a line is near the top, with two lines of context above it."""
        self.scroller.top = place
        self.scroller.move(-2, self.size.height)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_lines(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_lines(-3)

    def render_line(self, y: int) -> Strip:
        """Render a line with its selection offsets.

        Textual calls this only to find what is under the mouse.
        """
        return super().render_line(y).apply_offsets(0, self._origin + y)

    def selection_updated(self, selection: Selection | None) -> None:
        if selection:
            self.scroller.top = self.scroller.first(self.size.height)  # the text must not move under it
        else:
            self._selectable.clear()
        if selection is None:
            self.action_lines(0)
        else:
            self.redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        lines = []
        for y, line in sorted(self._selectable.items()):
            if span := selection.get_span(y):
                chosen = between(line, *span)[1]
                lines.append(text_of(span for span in chosen if "decor" not in span[1]).rstrip())
        return "\n".join(lines), "\n"

    def _with_selection(self, rows: list[Line]) -> list[Line]:
        selection = self.text_selection
        assert selection
        for y, line in enumerate(rows):
            self._selectable[self._origin + y] = line
            if span := selection.get_span(self._origin + y):
                before, chosen, after = between(line, *span)
                rows[y] = (*before, *((text, f"{role} reverse") for text, role in chosen), *after)
        return rows

    def _page_in(self, room_left: bool) -> None:
        history = self.history
        if self._paging or not history:
            return
        # A run of reads that is in view is loaded whole, since its heading counts them.
        last = self.outline.last_of(self.shown[-1]) if self.shown else len(history.blocks)
        newer = history.has_newer and last > len(history.blocks) - NEAR_EDGE
        near = 2 if self.scroller.top is None else NEAR_EDGE
        older = history.has_older and (room_left or self.shown[0] < near)
        if not (newer or older):
            return

        async def load() -> None:
            try:
                if newer:
                    await history.load_newer()
                elif (added := await history.load_older()) and (top := self.scroller.top):
                    self.scroller.top = (top[0] + added, top[1])
            finally:
                self._paging = False
            self.redraw()

        self._paging = True
        self.amos.main.actions.start(load)
