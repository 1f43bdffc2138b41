"""A scroll position anchored to a block, so that nothing off screen needs a height."""

from collections.abc import Callable, Sequence

from amos_tui.ui.draw.lines import Line

Position = tuple[int, int]  # a block, and a line in it


class Scroll:
    """A scroll position over a sequence of blocks, which are laid out on demand."""

    def __init__(self, count: Callable[[], int], lines: Callable[[int], Sequence[Line]]) -> None:
        self._count, self._lines = count, lines
        self.top: Position | None = None  # None follows the end

    def first(self, height: int) -> Position:
        """The top line, moved up if it would leave the screen partly empty."""
        if self.top is not None:
            index = min(self.top[0], self._count() - 1)
            if index >= 0:
                top = (index, min(self.top[1], max(0, len(self._lines(index)) - 1)))
                if len(self._from(top, height)) == height:
                    return top
        return self._back((self._count(), 0), height)[0]

    def visible(self, height: int) -> list[tuple[int, Line]]:
        """Each line on screen, with the index of its block."""
        return self._from(self.first(height), height)

    def at_end(self, height: int) -> bool:
        return self.top is None or len(self._from(self.first(height), height + 1)) <= height

    def move(self, lines: int, height: int) -> int:
        """Scroll by `lines`, and return how far it actually moved."""
        start = self.first(height)
        if lines < 0:
            self.top, moved = self._back(start, -lines)
            return -moved
        moved = max(0, len(self._from(start, height + lines)) - height)
        index, line = start[0], start[1] + moved
        while moved and line >= len(self._lines(index)):
            index, line = index + 1, line - len(self._lines(index))
        self.top = (index, line)
        return moved

    def _from(self, start: Position, wanted: int) -> list[tuple[int, Line]]:
        rows: list[tuple[int, Line]] = []
        index, skip = start
        while len(rows) < wanted and index < self._count():
            rows += [(index, line) for line in self._lines(index)[skip : skip + wanted - len(rows)]]
            index, skip = index + 1, 0
        return rows

    def _back(self, start: Position, lines: int) -> tuple[Position, int]:
        index, line = start[0], start[1] - lines
        while line < 0 and index > 0:
            index -= 1
            line += len(self._lines(index))
        return (index, max(line, 0)), lines + min(line, 0)
