"""A scrolling view of text of any size. Only the part on screen is laid out."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType

from amos_tui.schema.text import displayable
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.code import highlighted
from amos_tui.ui.draw.diffs import diff_page
from amos_tui.ui.draw.lines import Line, between, marked, page_starts, spread, text_of, width_of
from amos_tui.ui.draw.scroll import Scroll

Layout = Callable[[int], Sequence[Line]]  # a width to lines
DrawCode = Callable[[str, str | None, int], Sequence[Line]]
_MORE: Line = ((" ↓ more", "warning decor"),)


def pages_of(
    text: str, starts: Sequence[int], syntax: str | None, draw: DrawCode = highlighted, file_name: str = ""
) -> list[Layout]:
    """Cut `text` at `starts`, and return for each page a function that lays it out.

    `file_name` gives the language of a diff that names no file.
    """

    def page(start: int, end: int, width: int) -> Sequence[Line]:
        if syntax == "diff":
            return diff_page(text, start, end, width, file_name)
        return draw(displayable(text[start:end]).removesuffix("\n"), syntax, width)

    return [partial(page, start, end) for start, end in pairwise([*starts, len(text)])]


class Pager(Canvas, can_focus=True):
    """A scrollable widget that lays its pages out as they come into view."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "lines(-1)", "up", show=False),
        Binding("down,j", "lines(1)", "down", show=False),
        Binding("pageup,b", "pages(-1)", "page up", show=False),
        Binding("pagedown,space", "pages(1)", "page down", show=False),
        Binding("home,g", "top", "top", show=False),
        Binding("end,G", "bottom", "bottom", show=False),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.marks: Sequence[str] = ()
        self._starts = [0]
        self._page: Callable[[int, int], Sequence[Line]] = lambda index, width: ()
        self._scroll = Scroll(lambda: len(self._starts), lambda index: self._page(index, self.size.width))

    @property
    def offset_in_text(self) -> int:
        """The approximate offset in the text at which the top line starts."""
        index, line = self._scroll.top or (0, 0)
        return self._starts[index] + sum(
            len(text_of(row)) for row in self._page(index, self.size.width)[:line]
        )

    def height_for(self, width: int, most: int) -> int:
        """The number of rows that the whole content would take, or `most` if that is fewer."""
        height = 0
        for index in range(len(self._starts)):
            if (height := height + len(self._page(index, width))) >= most:
                return most
        return height

    def show_lines(self, *pages: Layout) -> None:
        self._show([0] * len(pages), pages)

    def show_text(
        self, text: str, syntax: str | None = None, *, at: int = 0, marks: Sequence[str] = ()
    ) -> None:
        """Show `text`, opened at character `at`, with `marks` highlighted.

        `syntax` is a Pygments name or "diff".
        """
        starts = page_starts(text, whole_lines=syntax == "diff")
        if at > 0:  # a page of its own starts at that line, so it can be found without any layout
            at = max(text.rfind("\n", 0, at) + 1, at - 200)
            starts = sorted({*starts, at})
        self._show(starts, pages_of(text, starts, syntax), bisect_right(starts, at) - 1, marks)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        rows = [marked(line, self.marks) for _, line in self._scroll.visible(height)]
        if not self._scroll.at_end(height) and rows:
            last = between(rows[-1], 0, len(text_of(rows[-1]).rstrip()))[1]
            whole = width_of(last) + width_of(_MORE) < width or height == 1  # or it waits for the next page
            rows[-1] = spread(last if whole else (), _MORE, width)
        return rows

    def action_lines(self, count: int) -> None:
        self._scroll.move(count, self.size.height)
        self.redraw()

    def action_pages(self, count: int) -> None:
        self.action_lines(count * max(1, self.size.height - 1))

    def action_top(self) -> None:
        self._scroll.top = (0, 0)
        self.redraw()

    def action_bottom(self) -> None:
        self._scroll.top = None
        self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.action_lines(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.action_lines(-3)

    def _show(
        self,
        starts: list[int],
        pages: Sequence[Layout],
        first: int = 0,
        marks: Sequence[str] = (),
    ) -> None:
        self._starts, self.marks = starts, marks
        self._page = lru_cache(maxsize=64)(lambda index, width: pages[index](width))
        self._scroll.top = (first, 0)
        self.redraw()
