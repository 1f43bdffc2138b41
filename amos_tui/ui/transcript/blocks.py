"""The units of the transcript. Each is small, and is laid out only when it comes into view."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from amos_tui.schema.events.tools import ToolFinished
from amos_tui.ui.draw.lines import Line, hang

PAGE = 30  # events that are read from the store at a time


class Look(NamedTuple):
    """The display settings that a block's layout depends on."""

    width: int
    expanded: bool  # tool output and reasoning
    keymap: tuple[tuple[str, str], ...] = ()  # the user's own keys, by action

    def key(self, action: str, default: str) -> str:
        return dict(self.keymap).get(action, default).partition(",")[0]


Layout = Callable[[Look], Sequence[Line]]


class Block(Struct, frozen=True, eq=False):
    """One unit of the transcript: a function that lays it out, and facts about its message."""

    layout: Layout
    seq: int = 0  # of its event, or of the event before it if it has none
    source: str | None = None  # on the first block of a message: its text, for copying
    evidence: int | None = None
    sub_run: str = ""  # of a delegate's row, which opens it
    gap: bool = True  # a blank line comes before it
    answer: bool = False
    expands: bool = False  # a click on its first line shows more or less of it
    joins: bool = False  # it can be part of a run of reads
    read: ToolFinished | None = None  # on the row of such a read


@lru_cache(maxsize=200)
def laid_out(block: Block, look: Look, indent: int = 0) -> Sequence[Line]:
    if not indent:
        return block.layout(look)
    return hang(block.layout(look._replace(width=look.width - indent)), (" " * indent, "decor"))
