"""The transcript: it follows the session, and lets the keyboard move through it."""

import asyncio
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace
from textual import events
from textual.binding import Binding, BindingType

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import MAIN, RequestSent
from amos_tui.schema.events.conversation import ModelReplied, RunEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.live import (
    Activity,
    Announcement,
    Changed,
    ReasoningDelta,
    StreamEnded,
    TextDelta,
    ToolOutput,
)
from amos_tui.ui.draw.lines import Line, marked, text_of, with_role
from amos_tui.ui.host import SessionHost
from amos_tui.ui.pacing import Paced
from amos_tui.ui.signals import CameToFront
from amos_tui.ui.transcript.blocks import Block
from amos_tui.ui.transcript.viewport import Viewport

if TYPE_CHECKING:
    from amos_tui.commands.results import Table, Text
    from amos_tui.session.journal import Session
    from amos_tui.ui.transcript.history import History
    from amos_tui.ui.transcript.live import Live
    from amos_tui.ui.transcript.reads import Run

FRAME_SECONDS = 0.06
TICK_SECONDS = 0.25


class Transcript(Viewport, can_focus=True):
    """The conversation widget: it adds live updates, marking and copying to the viewport."""

    PLACE = "Conversation"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "lines(-1)", "Scroll up a line", id="conversation.up", show=False),
        Binding("down,j", "lines(1)", "Scroll down a line", id="conversation.down", show=False),
        Binding("home,g", "top", "Go to the start of the conversation", id="conversation.top", show=False),
        Binding("end,G", "bottom", "Go to the end of the conversation", id="conversation.bottom", show=False),
        Binding(
            "p,left",
            "message(-1)",
            "previous",
            id="conversation.previous",
            tooltip="Mark the previous message",
        ),
        Binding("n,right", "message(1)", "next", id="conversation.next", tooltip="Mark the next message"),
        Binding("y", "copy_message", "copy", id="conversation.copy", tooltip="Copy the message as source"),
        Binding("c", "copy_code", "copy code", id="conversation.copy_code", tooltip="Copy a code block"),
        Binding(
            "space",
            "toggle_row",
            "expand",
            id="conversation.expand",
            tooltip="Expand or collapse the marked row",
        ),
        Binding(
            "e",
            "edit",
            "edit file",
            id="conversation.edit",
            tooltip="Open a file that it names in your editor",
        ),
        Binding(
            "enter", "citations", "open", id="conversation.open", tooltip="Open its record, or what it cites"
        ),
    ]
    live: "Live"

    def __init__(self, host: SessionHost) -> None:
        super().__init__(host)
        self.marks: Sequence[str] = ()
        self.marked_message: Block | None = None
        self._headline = ""  # of the latest event
        self.frame = Paced(self._frame, delay=0.03, interval=FRAME_SECONDS)
        self._tick = Paced(self.frame.request, delay=TICK_SECONDS)

    @property
    def session(self) -> "Session":
        return self.amos.bench.session

    @property
    def busy(self) -> bool:
        return self.amos.bench.runs.busy

    async def preview(self, store_file: Path) -> None:
        from amos_tui.ui.draw.code import without_highlighting
        from amos_tui.ui.transcript.preview import preview

        self.live_blocks = await preview(store_file, self.amos.launch)
        with without_highlighting():
            self.redraw()

    async def attach(self) -> None:
        from amos_tui.ui.transcript.live import Live

        self.live = Live()
        self._open_session()
        if self.history and self.history.has_older:
            await self.history.load_older()
        self.redraw()

    def follow(self, signal: object) -> None:
        match signal:
            case TextDelta():
                self.live.unread.append(signal.text)
                self.live.set_activity("answering")
            case ReasoningDelta():
                self.live.add_reasoning(signal.text)
                self.live.set_activity("thinking")
            case ToolOutput():
                self.live.tails[signal.call_id] = signal.tail
            case Activity():
                self.live.set_activity(signal.label if self.busy else "", until=signal.until)
            case Logged():
                self._headline = signal.event.headline()
                self._logged(signal)
            case Announcement():
                from amos_tui.ui.transcript.present import notice

                self._add([notice(self.amos.bench.secrets.mask(signal.text), signal.level, self._seq)])
            case Changed(topic="session"):
                self._open_session()
            case Changed(topic="busy"):
                self._end_reply(unsaved=self.session.state.running)  # it could not record its end
                self.live.set_activity("working" if self.busy else "")
            case CameToFront() | StreamEnded():  # the last words should not wait for the next frame
                self.frame.now()
            case _:
                return
        if self.amos.in_front.is_set():
            self.frame.request()

    def show_result(self, result: "Text | Table") -> None:
        from amos_tui.ui.transcript.present import result_blocks

        blocks, history = result_blocks(result, self._seq), self.history
        latest = history.blocks[-1].source if history and history.blocks else None
        if self._headline and [self._headline] == [latest] == [block.source for block in blocks]:
            blocks = []  # the command answered in the very words of the event that it logged
        self._headline = ""
        self._add(blocks)
        self.action_bottom()

    def clear(self) -> None:
        if self.history:
            self.history.floor = self._seq
            self.history.start_at(self._seq + 1)
            self.action_bottom()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        rows, history = super().draw(width, height), self.history
        if not history or history.has_older or history.has_newer or self.live_blocks:
            return rows
        if (rows and history.session.state.turn) or not self.screen.is_active:
            return rows
        from amos_tui.ui.transcript.welcome import welcome

        return welcome(self.amos.bench, rows, width, height)

    def decorate(self, block: Block, line: Line) -> Line:
        if not self.history:
            return line
        from amos_tui.ui.transcript.citations import flag_unknown

        line = flag_unknown(marked(line, self.marks), self.history.session.last_evidence)
        chosen = self.marked_message
        if (
            chosen
            and self.has_focus
            and (block is chosen or (block.seq == chosen.seq and block.source is None and not chosen.read))
        ):
            return with_role(line, "on-cursor" if block is not chosen else "on-cursor bold")
        return line

    def current_message(self) -> Block | None:
        """The marked message while the transcript has the focus, or else the last answer."""
        if (chosen := self.marked_message) and self.has_focus:
            from amos_tui.ui.transcript.reads import run_text

            return replace(chosen, source=run_text(run)) if (run := self._marked_run()) else chosen
        blocks = self.history.blocks if self.history else []
        return next((block for block in reversed(blocks) if block.source and block.answer), None)

    def action_message(self, step: int) -> None:
        blocks = self.history.blocks if self.history else []
        starts = [index for index in range(len(blocks)) if self.outline.starts_message(index)]
        at = next((index for index in starts if blocks[index] is self.marked_message), None)
        if not self.shown:
            at = 0
        elif at is None or at not in self.shown:
            at = self.shown[-1] + 1 if step < 0 else self.shown[0] - 1
        ahead = [index for index in starts[::step] if (index - at) * step > 0]
        if ahead:
            self.marked_message, self.scroller.top = blocks[ahead[0]], (ahead[0], 0)
        self.action_lines(0)

    def action_expand(self) -> None:
        self.outline.toggle_all()
        self.redraw()

    def action_toggle_row(self) -> None:
        """Expand or collapse the marked row, or else the last one in view that can be."""
        index = self._marked_index()
        if index is None:
            index = next(
                (n for n in reversed(self.shown) if self.block(n).expands or self.outline.heads(n)), None
            )
        if index is not None:
            self._toggle(index)

    def action_edit(self) -> None:
        from amos_tui.ui.draw.links import Link, places_in
        from amos_tui.ui.transcript.opening_files import open_one_of
        from amos_tui.ui.transcript.reads import files_of

        block, index, run = self.current_message(), self._marked_index(), self._marked_run()
        lines = () if index is None else self.outline.lines(index)
        drawn = [
            text.place for line in lines for text, role in line if isinstance(text, Link) and "link" in role
        ]
        known = files_of(run) if run else drawn
        # A file that was read or edited is what its row is about, whatever its text may mention.
        only_known = known and (run or (block and block.read))
        mentioned = () if only_known else places_in((block and block.source) or "")
        self.amos.main.actions.start(lambda: open_one_of(self.amos, chain(known, mentioned)))

    def action_copy_message(self) -> None:
        from amos_tui.commands.intents import CopyMessage

        self.amos.main.actions.open(CopyMessage())

    def action_copy_code(self) -> None:
        from amos_tui.commands.intents import CopyCode

        self.amos.main.actions.open(CopyCode())

    def action_citations(self) -> None:
        from amos_tui.commands.intents import OpenCitations, OpenEvidence, OpenSubAgents

        block = self.current_message()
        if self._marked_run():
            self.action_toggle_row()
        elif block and block.sub_run:
            self.amos.main.actions.open(OpenSubAgents(sub_run=block.sub_run))
        elif block and block.evidence:
            self.amos.main.actions.open(OpenEvidence(query=f"e{block.evidence}"))
        else:
            self.amos.main.actions.open(OpenCitations(answer=(block and block.source) or ""))

    def on_click(self, event: events.Click) -> None:
        from amos_tui.commands.intents import OpenEvidence, OpenSubAgents
        from amos_tui.ui.draw.links import link_at, word_at
        from amos_tui.ui.transcript.citations import cited_at
        from amos_tui.ui.transcript.opening_files import open_place
        from amos_tui.ui.transcript.tool_rows import is_marker

        if event.y >= min(len(self.rows), len(self.shown)) or self.text_selection or not self.history:
            return
        line, index, actions = self.rows[event.y], self.shown[event.y], self.amos.main.actions
        if index >= self.block_count():
            return
        block = self.block(index)
        on_heading = text_of(line) == text_of(next(filter(None, self.outline.lines(index)), ()))
        if name := cited_at(line, event.x):
            actions.open(OpenEvidence(query=name))
        elif (place := link_at(line, event.x)) and place.path:
            actions.start(lambda: open_place(self.amos, place))
        elif block.sub_run and not is_marker(line):
            actions.open(OpenSubAgents(sub_run=block.sub_run))
        elif is_marker(line) or (on_heading and (block.expands or self.outline.heads(index))):
            self._toggle(index)
        elif word := word_at(line, event.x):
            actions.start(lambda: open_place(self.amos, word, guessed=True))

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def on_unmount(self) -> None:
        self.frame.cancel()
        self._tick.cancel()

    @property
    def _seq(self) -> int:
        return self.session.state.seq

    def _marked_index(self) -> int | None:
        blocks = self.history.blocks if self.history and self.has_focus else []
        return next((index for index, block in enumerate(blocks) if block is self.marked_message), None)

    def _marked_run(self) -> "Run | None":
        """The run of reads whose heading is marked."""
        return None if (index := self._marked_index()) is None else self.outline.heads(index)

    def _toggle(self, index: int) -> None:
        """Expand or collapse a row, which stays where it is on screen."""
        first = self.scroller.first(self.size.height)
        self.scroller.top = (index, 0) if index <= first[0] or index not in self.shown else first
        self.outline.toggle(index)
        self.action_lines(0)

    def _open_session(self) -> None:
        from amos_tui.ui.transcript.history import History

        self.live.reset_reply()  # the activity stays: a purge reopens the session half way through
        self.live.tails.clear()
        self.live_blocks, self.marked_message = [], None
        self.history = History(self.session)
        self.outline.forget_rows()
        self.scroller.top = None

    def _add(self, blocks: list[Block]) -> None:
        """Show something that is not in the log, at its end."""
        if self.history:
            if self.history.has_newer:
                self.action_bottom()
            self.history.blocks += blocks

    def _end_reply(self, *, unsaved: bool) -> None:
        """Clear what has streamed. If it was not stored, as when the disk is full, it stays on screen."""
        if unsaved and (text := self.session.clean_text(self.live.text).strip()):
            from amos_tui.ui.transcript.present import notice, piece_block, split

            blocks = [
                piece_block(piece, self._seq, None if n else text) for n, piece in enumerate(split(text))
            ]
            self._add(
                [*blocks, notice("This answer is not saved. Copy it if you need it.", "warning", self._seq)]
            )
        self.live.reset_reply()

    def _logged(self, logged: Logged) -> None:
        from amos_tui.ui.transcript.present import reply_blocks

        assert self.history
        blocks = None
        match event := logged.event:
            case ModelReplied():
                if event.partial and self.live.text.removeprefix(event.message.text) not in (
                    "",
                    self.live.text,
                ):
                    self._end_reply(unsaved=True)
                if (pieces := self.live.pieces_of(event.message.text)) is None:
                    blocks = [self._stand_in(self.history, logged)]
                else:
                    blocks = reply_blocks(event, logged.seq, pieces)
                self.live.reset_reply()
                self.live_blocks = []
            case RequestSent() if event.purpose == MAIN:
                self.live.reset_reply()  # a retry starts its answer afresh
            case RunEnded():
                self._end_reply(unsaved=event.status == "failed")
            case ToolFinished():
                self.live.tails.pop(event.call_id, None)
            case WindowEdited() if event.rewound_to is not None or event.redoes:
                self._open_session()
                return
        if event.shown():
            self.history.add(logged, blocks)

    def _stand_in(self, history: "History", logged: Logged) -> Block:
        """Return a placeholder block for a long reply, and replace it once a thread has split the reply."""
        from amos_tui.ui.transcript.present import event_blocks, notice

        stand_in = notice("Laying out a long answer…", "info", logged.seq)

        async def lay_out() -> None:
            blocks = await asyncio.to_thread(event_blocks, logged)
            if stand_in in history.blocks:
                index = history.blocks.index(stand_in)
                history.blocks[index : index + 1] = blocks
                self.redraw()

        self.amos.main.actions.start(lay_out)
        return stand_in

    def _frame(self) -> None:
        assert self.history
        if self.scroller.top is None:
            self.history.trim(self.shown[0] if self.shown and self.amos.in_front.is_set() else None)
        if not self.amos.in_front.is_set():
            return
        self.live_blocks = self.live.blocks(list(self.session.state.started_tools.values()))
        self.redraw()
        if self.live.unread:
            self.frame.request()
        elif self.live.activity:
            self._tick.request()
