"""The lines above the input: what is queued, and what the draft attaches, with its cost."""

from collections.abc import Sequence

from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, clip, spread

MOST_ROWS = 6
Entry = tuple[Line, Span]  # its left side, and its right


class Divider(Canvas):
    """The rule between the input and whatever shows above it."""

    DEFAULT_CSS = "Divider { height: 1; display: none; }"

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [(("╌" * width, "faint"),)]


class Tray(Canvas):
    """The widget that lists queued messages and attachments."""

    DEFAULT_CSS = "Tray { display: none; }"
    _entries: Sequence[Entry] = ()

    def show(self, entries: Sequence[Entry]) -> None:
        if len(entries) > MOST_ROWS:
            hidden = len(entries) - MOST_ROWS + 1
            entries = [*entries[: MOST_ROWS - 1], (((f"  and {hidden} more", "muted"),), ("", ""))]
        if len(entries) != len(self._entries):
            self.display, self.styles.height = bool(entries), len(entries)
        self._entries = entries
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [
            spread(left, [right], width) if right[0] else clip(left, width) for left, right in self._entries
        ]
