"""A widget that shows given lines, repaints only those that changed, and never causes a layout."""

from collections.abc import Sequence
from typing import cast

from textual.filter import ANSIToTruecolor
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from amos_tui.ui.draw.lines import BLANK, Line
from amos_tui.ui.host import AppHost
from amos_tui.ui.textual_internals import repaint


class Canvas(Widget):
    """The base of widgets that draw their own lines.

    Override `draw`, and call `redraw` when its result would differ. Borders and padding belong on a parent.
    """

    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { height: 1fr; }"
    rows: Sequence[Line] = ()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return self.rows

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        old, self.rows = self.rows[:height], self.draw(width, height)[:height]
        changed = [y for y in range(max(len(old), len(self.rows))) if old[y : y + 1] != self.rows[y : y + 1]]
        if changed:
            repaint(self, Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def render_lines(self, crop: Region) -> list[Strip]:
        paint, width, rows = cast(AppHost, self.app).painter.strip, self.size.width, self.rows
        strips = [paint(rows[y] if y < len(rows) else BLANK, width) for y in crop.line_range]
        for line_filter in self.get_line_filters():  # such as NO_COLOR's
            if not isinstance(line_filter, ANSIToTruecolor):  # it would only copy: we paint no ANSI colours
                background = self.background_colors[1]
                strips = [strip.apply_filter(line_filter, background) for strip in strips]
        return strips if crop.width == width else [strip.crop(crop.x, crop.right) for strip in strips]

    def render_line(self, y: int) -> Strip:
        return self.render_lines(Region(0, y, self.size.width, 1))[0]
