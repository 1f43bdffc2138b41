"""Tool calls, as the cards that an editor shows for them."""

from collections.abc import Sequence
from secrets import token_hex
from typing import Any

from acp import schema

from amos_tui.acp.diffs import edits_in
from amos_tui.acp.editor import Editor
from amos_tui.schema.events.tools import FILE_TOOLS, USER_SHELL, ToolFinished, ToolStarted
from amos_tui.schema.live import ToolOutput
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.ports import Approval
from amos_tui.schema.text import fenced, one_line, visible
from amos_tui.workbench.bench import Workbench

TITLE_LENGTH = 200
_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(FILE_TOOLS, "edit"),
    **dict.fromkeys(("read_file", "list_directory", "evidence_read", "evidence_list"), "read"),
    **dict.fromkeys(("grep", "glob", "evidence_search", "web_search"), "search"),
    **dict.fromkeys(("bash", "job", USER_SHELL), "execute"),
    **dict.fromkeys(("checklist", "delegate"), "think"),
    **dict.fromkeys(("web_fetch", "web_scrape"), "fetch"),
}


class ToolCalls:
    """Keeps each call's card up to date, from its approval to its result."""

    def __init__(self, bench: Workbench, editor: Editor) -> None:
        self._bench, self._editor = bench, editor
        self._coming: list[str] = []  # the latest reply's calls that have not begun
        self._running: set[str] = set()
        self._open: set[str] = set()  # the cards that have no result yet

    def expect(self, calls: Sequence[ToolCall]) -> None:
        self._coming = [call.id for call in calls]

    def started(self, event: ToolStarted) -> None:
        self._begun(event.call_id)
        self._running.add(event.call_id)
        self._show(event.call_id, status="in_progress", **self._heading(event.tool, event.summary))

    def printed(self, output: ToolOutput) -> None:
        if output.call_id in self._running and output.tail.strip():
            tail = self._bench.secrets.mask_quoted(output.tail)
            self._show(output.call_id, content=[_text(fenced(tail))])

    def finished(self, event: ToolFinished) -> None:
        self._begun(event.call_id)
        self._running.discard(event.call_id)
        content, locations = self._changes(event.tool, event.summary, event.diff)
        if not content:
            content = [_text(fenced(event.text))] if event.text.strip() else []
        remarks = ("" if event.outcome.ok else event.outcome.label, event.notice)
        self._show(
            event.call_id,
            status="completed" if event.outcome.ok else "failed",
            content=content + [_text(remark) for remark in remarks if remark],
            locations=locations or [schema.ToolCallLocation(path=path) for path in event.seen],
            **self._heading(event.tool, event.summary),
        )
        self._open.discard(event.call_id)

    def awaiting(self, approval: Approval) -> tuple[schema.ToolCallUpdate, bool]:
        """Show a call that needs approval. Returns its card, and whether events will complete that.

        An approval does not name its call. Calls are ruled on in order, once those before them have ended, so
        it is the reply's next one. If a call is still running, a sub-run is asking, whose events are elsewhere.
        """
        own = bool(self._coming) and not self._running
        diff = approval.preview if approval.syntax == "diff" else ""
        content, locations = self._changes(approval.tool, approval.summary, diff)
        content = [
            _text(_why(approval)),
            *(content or [_text(fenced(visible(approval.preview), approval.syntax))]),
        ]
        fields = {
            "content": content,
            "locations": locations,
            **self._heading(approval.tool, approval.summary),
        }
        return self._pending(self._coming[0] if own else _new_id(), fields), own

    def asking(self, question: str, detail: str) -> schema.ToolCallUpdate:
        """Show a question. The protocol offers choices only on a tool call's card."""
        content = [_text(text) for text in (question, detail) if text]
        title = self._title(question)
        return self._pending(_new_id(), {"title": title, "kind": "other", "content": content})

    def close(self, card: str, *, ok: bool) -> None:
        if card in self._open:
            self._show(card, status="completed" if ok else "failed")
            self._open.discard(card)

    def end_turn(self) -> None:
        """Fail the cards of calls whose result could not be recorded, so that none spins for ever."""
        for card in self._open & {*self._coming, *self._running}:
            self.close(card, ok=False)
        self._coming, self._running = [], set()

    def _begun(self, call_id: str) -> None:
        self._coming = [other for other in self._coming if other != call_id]

    def _pending(self, card: str, fields: dict[str, Any]) -> schema.ToolCallUpdate:
        self._show(card, status="pending", **fields)
        return schema.ToolCallUpdate(tool_call_id=card, status="pending", **fields)

    def _show(self, card: str, **fields: Any) -> None:
        kind = schema.ToolCallProgress if card in self._open else schema.ToolCallStart
        self._open.add(card)
        self._editor.send(kind(tool_call_id=card, **fields))

    def _changes(self, tool: str, summary: str, diff: str) -> tuple[list[Any], list[schema.ToolCallLocation]]:
        edits = list(edits_in(diff, summary, self._bench.workspace)) if diff and tool in FILE_TOOLS else []
        if diff and not edits:
            return [_text(fenced(visible(diff), "diff"))], []
        return [edit for edit, _ in edits], [location for _, location in edits]

    def _heading(self, tool: str, summary: str) -> dict[str, str]:
        return {"title": self._title(f"{tool} {summary}"), "kind": _KINDS.get(tool, "other")}

    def _title(self, text: str) -> str:
        """Masked before it is cut, which could split a secret."""
        return one_line(self._bench.session.clean_text(text), TITLE_LENGTH)


def _why(approval: Approval) -> str:
    """Who asks, since several sub-agents may be asking at once, and what a yes allows."""
    reasons = dict.fromkeys(approval.reasons)
    why = f"It {'; '.join(reasons)}." if reasons else "It needs your approval."
    return f"Asked by the sub-agent “{approval.asker}”. {why}" if approval.asker else why


def _text(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=text))


def _new_id() -> str:
    return f"amos-{token_hex(6)}"
