"""How much of each block shows: which rows are expanded, and which runs of reads are open."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from amos_tui.ui.draw.lines import BLANK, Line
from amos_tui.ui.transcript.blocks import Block, Look, laid_out

if TYPE_CHECKING:
    from amos_tui.ui.transcript.reads import Run


class Outline:
    """Gives the lines of each block as the user has chosen to see it.

    Choices are kept by seq, since paging makes blocks anew.
    """

    def __init__(self, block: Callable[[int], Block], count: Callable[[], int]) -> None:
        self._block, self._count = block, count
        self._look = Look(0, False)
        self._flipped: set[int] = set()  # the rows that are not as the others are
        self._opened: set[int] = set()  # a run is open if one of its events is here
        self._closed: set[int] = set()  # and else closed if one is here, even when all is expanded
        self._runs: dict[int, Run | None] = {}
        self._hidden: set[Block] = set()  # in closed runs: a frame may pass over hundreds of them
        self._runs_of: object = None  # the blocks that `_runs` was found in

    def fit(self, width: int, keymap: Mapping[str, str]) -> None:
        self._look = Look(width, self._look.expanded, tuple(keymap.items()))
        self._notice_changes()

    def lines(self, index: int) -> Sequence[Line]:
        block, look = self._block(index), self._look
        if block in self._hidden:
            return ()
        if self._flipped and block.seq in self._flipped:
            look = look._replace(expanded=not look.expanded)
        if block.joins and (run := self._run_at(index)):
            return self._in_run(run, index, look)
        lines = laid_out(block, look)
        return (BLANK, *lines) if lines and index and block.gap else lines

    def heads(self, index: int) -> "Run | None":
        """The run whose heading this block is."""
        return run if (run := self._run_at(index)) and run.start == index else None

    def last_of(self, index: int) -> int:
        """The last block that this one stands for."""
        return run.end if (run := self._run_at(index)) else index

    def starts_message(self, index: int) -> bool:
        if (run := self._run_at(index)) and (run.start == index or not self._is_open(run)):
            return run.start == index
        return self._block(index).source is not None

    def toggle(self, index: int) -> None:
        if run := self.heads(index):
            self._opened = self._opened - run.seqs if self._is_open(run) else self._opened | run.seqs
            self._closed |= run.seqs
            self._hidden.clear()
        else:
            self._flipped ^= {self._block(index).seq}

    def toggle_all(self) -> None:
        self._look = self._look._replace(expanded=not self._look.expanded)
        self.forget_rows()

    def reveal(self, seq: int) -> None:
        """Open the run that holds this event, if one does, even if it is not loaded yet."""
        self._opened.add(seq)
        self._hidden.clear()

    def expand(self, seq: int) -> None:
        self._flipped = self._flipped - {seq} if self._look.expanded else self._flipped | {seq}

    def forget_rows(self) -> None:
        self._flipped, self._opened, self._closed = set(), set(), set()
        self._hidden.clear()

    def _in_run(self, run: "Run", index: int, look: Look) -> Sequence[Line]:
        from amos_tui.ui.transcript.reads import run_heading

        is_open = self._is_open(run)
        if index == run.start:
            return [*[BLANK] * bool(index), run_heading(run, look.width, is_open=is_open)]
        if is_open:
            return laid_out(self._block(index), look, indent=2)
        self._hidden.update(map(self._block, range(run.start + 1, run.end + 1)))
        return ()

    def _is_open(self, run: "Run") -> bool:
        opened = not self._opened.isdisjoint(run.seqs)
        return opened or (self._look.expanded and self._closed.isdisjoint(run.seqs))

    def _run_at(self, index: int) -> "Run | None":
        if not self._block(index).joins:
            return None
        self._notice_changes()
        if index not in self._runs:
            from amos_tui.ui.transcript.reads import runs_around

            self._runs |= runs_around(index, self._block, self._count())
        return self._runs[index]

    def _notice_changes(self) -> None:
        """Forget the runs if blocks have come or gone, which happens only at the ends."""
        count = self._count()
        if (blocks := count and (count, self._block(0), self._block(count - 1))) != self._runs_of:
            self._runs, self._hidden, self._runs_of = {}, set(), blocks
