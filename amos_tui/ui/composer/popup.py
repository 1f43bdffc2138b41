"""The list of suggestions above the input. It never takes the focus."""

import time
from collections.abc import Callable, Sequence
from typing import Literal

from amos_tui.schema.drafts import Draft
from amos_tui.schema.values import Value
from amos_tui.ui.draw.lines import Line
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.textual_internals import lay_out_now

MOST_ROWS = 12


class Suggestion(Value):
    """One row of the popup."""

    row: Callable[[int], Line]
    draft: Draft  # what taking it puts in
    runs: bool = False  # a command that needs nothing more, so Enter can run it


class Offer(Value):
    """The suggestions to show, and the text that they would replace."""

    kind: Literal["command", "file", "history"]
    items: Sequence[Suggestion]
    start: int  # a suggestion replaces the text from here to the cursor
    stands: bool = False  # what was typed is complete as it is
    note: str = ""  # shown if there are no items


class Popup(RowList[Suggestion], can_focus=False):
    """The widget that lists an offer's suggestions."""

    DEFAULT_CSS = "Popup { display: none; }"

    def __init__(self) -> None:
        super().__init__(lambda suggestion, width: suggestion.row(width))
        self.offer: Offer | None = None
        self.opened_at = 0.0
        self._rows = 0

    def show(self, offer: Offer | None) -> None:
        """Show an offer, or close the popup if it is None.

        While open it only grows, since each change of height lays the screen out again.
        """
        if offer and not (self.offer and self.offer.items):
            self.opened_at = time.monotonic()
        if bool(offer) != bool(self.offer):
            self.display, self._rows, self.rows = bool(offer), 0, ()
        self.offer = offer
        if offer:
            rows = max(1, min(len(offer.items), MOST_ROWS, self.screen.size.height // 2))
            if rows > self._rows:
                self.styles.height = self._rows = rows
            self.empty = offer.note
            self.set_items(offer.items, 0)
        lay_out_now(self)

    def wanted(self, key_time: float) -> bool:
        """Whether an Enter read at that time meant the marked suggestion, rather than to send."""
        if not (self.offer and self.current):
            return False
        return self.cursor > 0 or (not self.offer.stands and key_time > self.opened_at)
