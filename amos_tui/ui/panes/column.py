"""The side column: it gives room to whichever pane has something to say."""

from collections.abc import Sequence

from textual.containers import Vertical

from amos_tui.ui.pacing import Paced

FRAME_ROWS = 2


def share_out(height: int, wanted: Sequence[int]) -> list[int]:
    """The height of each pane, from the rows that each wants. One that wants none gets a line for its title.

    Rows are dealt in turn, so a long list cannot squeeze out a short one. The first pane takes what is left.
    """
    heights = [FRAME_ROWS + 1 if rows else 1 for rows in wanted]
    while sum(heights) < height and (
        short := [n for n, h in enumerate(heights) if wanted[n] and h < wanted[n] + FRAME_ROWS]
    ):
        for n in short[: height - sum(heights)]:
            heights[n] += 1
    heights[0] += max(0, height - sum(heights))
    return heights


class SideColumn(Vertical):
    """Holds the panes, and sets their heights."""

    def __init__(self) -> None:
        super().__init__(id="side")
        self.wanted: dict[Vertical, int] = {}
        self.arrange_soon = Paced(self._arrange, delay=0.02)  # so that several panes cost one layout

    def on_resize(self) -> None:
        self._arrange()

    def on_unmount(self) -> None:
        self.arrange_soon.cancel()

    def _arrange(self) -> None:
        if self.wanted and self.size.height:
            heights = share_out(self.size.height, list(self.wanted.values()))
            for (pane, rows), height in zip(self.wanted.items(), heights, strict=True):
                pane.set_class(not rows, "-quiet")
                pane.styles.height = height
