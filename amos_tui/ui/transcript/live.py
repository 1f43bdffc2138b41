"""The end of the transcript that is not in the log yet: the streaming reply, running tools, the activity."""

import time
from functools import partial

from amos_tui.schema.events.tools import USER_SHELL, ToolStarted
from amos_tui.schema.text import one_line
from amos_tui.ui.draw.lines import Line, clip
from amos_tui.ui.draw.splitter import Piece, Splitter
from amos_tui.ui.transcript.blocks import Block, Look
from amos_tui.ui.transcript.present import piece_block, reasoning_blocks, split
from amos_tui.ui.transcript.tool_rows import LAST_ROWS, heading, last_lines

LIVE_REASONING = 8000  # characters
FRAME_CHARACTERS = 40_000  # the most that is split at once, which takes some 12 ms
_SPINNER = "◐◓◑◒"


class Live:
    """Collects streamed text, reasoning and tool output, and turns them into blocks for each frame."""

    def __init__(self) -> None:
        self.tails: dict[str, str] = {}
        self.activity = ""
        self._since = 0.0
        self._until: float | None = None
        self.reset_reply()

    def reset_reply(self) -> None:
        self.unread: list[str] = []  # deltas wait here for the next frame
        self.reasoning = ""
        self._text: list[str] = []
        self._splitter = Splitter()
        self._pieces: list[Piece] = []
        self._blocks: list[Block] = []

    @property
    def text(self) -> str:
        return "".join([*self._text, *self.unread])

    def set_activity(self, label: str, *, until: float | None = None) -> None:
        self._until = until
        if label != self.activity:
            self.activity, self._since = label, time.monotonic()

    def add_reasoning(self, delta: str) -> None:
        self.reasoning = (self.reasoning + delta)[-LIVE_REASONING:]

    def pieces_of(self, text: str) -> list[Piece] | None:
        """Split the committed reply into pieces, reusing those made while it streamed.

        Returns None if there is too much left to split in one frame.
        """
        self._read()
        if text == "".join(self._text):
            return [*self._pieces, self._splitter.tail]
        return split(text) if len(text) <= FRAME_CHARACTERS else None

    def blocks(self, running: list[ToolStarted]) -> list[Block]:
        self._read()
        blocks = reasoning_blocks(self.reasoning)
        blocks += self._blocks
        if (tail := self._splitter.tail).source:
            blocks.append(piece_block(tail))
        blocks += [
            Block(partial(_running, tool, self.tails.get(tool.call_id, "")), sub_run=tool.sub_run)
            for tool in running
        ]
        if self.activity:
            now = time.monotonic()
            clock = f"{max(0, self._until - now):.0f} s left" if self._until else f"{now - self._since:.0f} s"
            blocks.append(
                Block(partial(_activity, self.activity, f" · {clock} · esc stops", now - self._since))
            )
        return blocks

    def _read(self) -> None:
        if self.unread:
            waiting = "".join(self.unread)
            self._text.append(text := waiting[:FRAME_CHARACTERS])
            self.unread = [rest] if (rest := waiting[FRAME_CHARACTERS:]) else []
            settled = self._splitter.feed(text)
            self._pieces += settled
            self._blocks += map(piece_block, settled)


def _running(tool: ToolStarted, tail: str, look: Look) -> list[Line]:
    if tool.sub_run:
        state = f"{look.key('sub_agents', 'f9')} opens"
        below = [clip([("  ", ""), (one_line(tail, 400) or "starting", "faint")], look.width)]
    else:
        hint = f" · {look.key('background', 'ctrl+b')} to background"
        state = "running" + hint * (tool.tool in ("bash", USER_SHELL))
        below = last_lines(tail, LAST_ROWS + 1, look.width)[0]
    subject = [(one_line(tool.summary, 400), "")]
    mark = ("✓", "success") if tool.sub_run and tail.endswith("· done") else ("●", "primary")
    return [*heading(mark, tool.tool, subject, (state, "muted"), look.width), *below]


def _activity(label: str, ending: str, seconds: float, look: Look) -> list[Line]:
    spinner = _SPINNER[int(seconds * 4) % len(_SPINNER)]
    return [
        clip(
            [(f"{spinner} ", "primary"), (label, "muted"), (ending, "faint")],
            look.width,
        )
    ]
