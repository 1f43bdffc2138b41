"""A workbench's events and signals, as updates for the editor. A stored session is replayed by the same rules."""

from acp import schema

from amos_tui.acp import commands
from amos_tui.acp.editor import Editor
from amos_tui.acp.markdown import quoted
from amos_tui.acp.tool_calls import ToolCalls
from amos_tui.masking.streaming import MaskedStream
from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.events.calls import MAIN, RequestSent
from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.events.conversation import (
    ContextAdded,
    ModelReplied,
    Noticed,
    Rerouted,
    RunEnded,
    UserSaid,
)
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.live import Announcement, Changed, ReasoningDelta, TextDelta, ToolOutput
from amos_tui.session.queries import shown_page
from amos_tui.workbench.bench import Workbench

PAGE = 200


class Updates:
    """Tells the editor what happens in one session."""

    def __init__(self, bench: Workbench, editor: Editor) -> None:
        self._bench, self._editor = bench, editor
        self.calls = ToolCalls(bench, editor)
        self._text, self._reasoning = MaskedStream(bench.secrets), MaskedStream(bench.secrets)
        self._streamed: set[type] = set()  # the kinds of delta that the coming reply has had
        # Editors join an agent's chunks, so a blank line must part a new paragraph from the last one.
        self._spoke = self._paragraph_ended = False
        self._last_said = ""
        self._early: list[str] | None = []  # notices from before the editor was shown the session
        self._after_reply: list[str] = []  # notices that would have split one of its sentences
        self._commands: list[schema.AvailableCommand] = []
        self._title = ""

    def follow(self, signal: object) -> None:
        if self._early is not None:  # the events of a recovery are in the replay
            if isinstance(signal, Announcement):
                self.notice(signal.text)
            return
        match signal:
            case TextDelta():
                self._think(self._reasoning.finish())
                self._streamed.add(TextDelta)
                self._say(self._text.feed(signal.text))
            case ReasoningDelta():
                self._streamed.add(ReasoningDelta)
                self._think(self._reasoning.feed(signal.text))
            case ToolOutput():
                self.calls.printed(signal)
            case Announcement():
                self.notice(signal.text)
            case Logged():
                self._event(signal.event)
            case Changed(topic="mode"):
                self._editor.send(schema.CurrentModeUpdate(current_mode_id=self._bench.permissions.mode))
            case Changed(topic="extensions"):
                self._advertise()

    def introduce(self) -> None:
        """Send what a session has from its start, and follow it from now on."""
        early, self._early, self._commands = self._early or [], None, []
        self._advertise()
        for text in early:
            self.notice(text)

    async def replay(self) -> None:
        """Send the stored conversation, without what was rewound, and then the checklist."""
        session, after = self._bench.session, 0
        early, self._early = self._early, None
        while page := await shown_page(session.store, session.id, after, PAGE, list, older=False):
            for logged in page:
                if not any(start <= logged.seq < end for start, end in session.state.rewound):
                    self._past_event(logged.event)
            after = page[-1].seq
        self.calls.end_turn()
        if session.state.checklist.items:
            self._plan(session.state.checklist)
        self._early = early

    def begin_turn(self) -> None:
        self._spoke, self._last_said = False, ""

    def end_turn(self) -> None:
        self._end_reply()
        self.calls.end_turn()
        if (title := self._bench.session.info.title) != self._title:
            self._title = title
            self._editor.send(schema.SessionInfoUpdate(title=title))

    def notice(self, text: str) -> None:
        if self._early is not None:
            self._early.append(text)
        elif TextDelta in self._streamed:
            self._after_reply.append(text)
        elif text:
            self._paragraph(quoted(self._bench.secrets.mask(text)))
            self._last_said = text

    def conclude(self, text: str) -> None:
        """Show a command's result, unless its run or its event has just said the same."""
        if text.strip() != self._last_said.strip():
            self._paragraph(text)

    def _past_event(self, event: Event) -> None:
        match event:
            case UserSaid():
                self._spoke = False
                self._editor.send(schema.UserMessageChunk(content=schema.TextContentBlock(text=event.text)))
            case ContextAdded(kind="attachment"):
                text = f"\n[Attached: {event.label}]"
                self._editor.send(schema.UserMessageChunk(content=schema.TextContentBlock(text=text)))
            case RunEnded():  # at the time, the prompt's response said this
                self.notice("" if event.status == "done" else event.reason)
            case _:
                self._event(event)

    def _event(self, event: Event) -> None:
        match event:
            case RequestSent() if event.purpose == MAIN:
                self._end_reply()  # of an attempt that broke off
            case ModelReplied():
                if ReasoningDelta not in self._streamed:
                    self._think(event.reasoning)
                if TextDelta not in self._streamed:
                    self._say(event.message.text)
                self._end_reply()
                self._last_said = event.message.text
                self.calls.expect(event.message.calls)
            case ToolStarted():
                self._spoke = False
                self.calls.started(event)
            case ToolFinished():
                self._spoke = False
                self.calls.finished(event)
            case ChecklistSet():
                self._plan(event)
            case Noticed():
                self.notice(event.text)
            case WindowEdited():
                self.notice(event.summary)
            case Rerouted():
                self.notice(f"Now on {event.route.target.model} ({event.route.reason})")
            case _ if event.shown():
                self.notice(event.headline())

    def _plan(self, checklist: ChecklistSet) -> None:
        entries = [
            schema.PlanEntry(content=item.text, priority="medium", status=item.status)
            for item in checklist.items
            if item.status != "cancelled"
        ]
        self._editor.send(schema.AgentPlanUpdate(entries=entries))

    def _advertise(self) -> None:
        if (available := commands.available(self._bench)) != self._commands:
            self._commands = available
            self._editor.send(schema.AvailableCommandsUpdate(available_commands=available))

    def _end_reply(self) -> None:
        self._think(self._reasoning.finish())
        self._say(self._text.finish())
        self._streamed.clear()
        self._paragraph_ended = True
        while self._after_reply:
            self.notice(self._after_reply.pop(0))

    def _paragraph(self, text: str) -> None:
        if text:
            self._paragraph_ended = True
            self._say(text)
            self._paragraph_ended = True

    def _say(self, text: str) -> None:
        if text:
            text = f"\n\n{text}" if self._spoke and self._paragraph_ended else text
            self._spoke, self._paragraph_ended = True, False
            self._editor.send(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)))

    def _think(self, text: str) -> None:
        if text:
            self._editor.send(schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)))
