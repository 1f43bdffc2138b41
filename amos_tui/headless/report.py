"""What a headless run prints: the answer or JSON lines on stdout, and progress on stderr."""

import errno
import os
import sys
import traceback
from collections.abc import Callable
from typing import TextIO

import msgspec
from msgspec.structs import replace

from amos_tui.agent.spec import RunResult
from amos_tui.commands.results import Result
from amos_tui.headless.results import as_data, as_text
from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.events.conversation import ModelReplied, Noticed, Rerouted
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.live import Announcement, InSubRun, TextDelta
from amos_tui.schema.text import displayable, short_count, well_formed
from amos_tui.schema.values import Json
from amos_tui.state.spend import Spend
from amos_tui.store.codec import map_strings

LINE_VERSION = 1


class Report:
    """Prints a headless run's events and result."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.on_closed: Callable[[], object] = lambda: None  # the reader of stdout has gone
        self.output_lost = False  # its reader is still there, and has only part of it
        self.mask: Callable[[str], str] = str
        self._spend = Spend()
        self._unsaved: list[str] = []  # what has streamed since the last commit
        self._models: dict[str, None] = {}
        self._step = ""  # of the sub-run whose event is being printed

    def follow(self, signal: object) -> None:
        event = signal.event if isinstance(signal, Logged) else signal
        if isinstance(event, RequestSent | ModelReplied):
            self._unsaved.clear()
        match event:
            case InSubRun():
                self._step = event.step
                try:
                    self.follow(event.signal)
                finally:
                    self._step = ""
            case TextDelta():
                self._unsaved.append(event.text)
            case RequestSent():
                self._emit(
                    "request",
                    estimated_input_tokens=event.estimated_input_tokens,
                    model=event.target.model,
                    connector=event.target.connector,
                    purpose=event.purpose,
                    attempt=event.attempt,
                )
            case CallEnded():
                self._spend.add(event)
                self._models[event.target.model] = None
                self._emit(
                    "usage", status=event.status, purpose=event.purpose, usage=event.usage, cost=event.cost
                )
            case ModelReplied() if event.message.text.strip():
                self._emit("message", text=event.message.text, partial=event.partial)
            case ToolStarted():
                self._emit("tool_started", id=event.call_id, tool=event.tool, summary=event.summary)
            case ToolFinished():
                self._tool_finished(event)
            case WindowEdited():
                self._emit("compaction", cause=event.cause, before=event.before, after=event.after)
                self._progress(
                    f"{event.summary}: {short_count(event.before)} to {short_count(event.after)} tokens"
                    if event.before  # a rewind measures nothing
                    else event.summary
                )
            case Rerouted():
                self.follow(Announcement(text=f"Now on {event.route.target.model} ({event.route.reason})"))
            case Noticed() | Announcement():
                self._emit("notice", level=event.level, text=event.text)
                self._progress(event.text)
            case Event() if event.shown() and event.headline():
                self._emit(event.KIND, **map_strings(event, str))
                self._progress(event.headline())

    def result(self, result: Result) -> RunResult:
        """Report a command's result, and return how the launch ends."""
        if isinstance(result, RunResult):
            return result
        self._emit("result", data=as_data(result))
        return RunResult(status="done", text=as_text(result))

    def done(self, result: RunResult, session: str | None) -> None:
        spend = self._spend
        if self._unsaved and result.status == "failed":
            result = replace(result, text="".join(self._unsaved))
        counted = {name: getattr(spend, name) for name in ("input", "output", "cache_read", "cache_write")}
        self._emit(
            "done",
            status=result.status,
            text=result.text,
            session=session,
            reason=result.reason or None,
            models=list(self._models),
            usage=(dict.fromkeys(counted) if spend.uncounted else counted) | {"calls": spend.calls},
            cost=None if spend.unpriced else spend.cost,
        )
        if result.text and not self.as_json:
            text = self.mask(well_formed("\n\n".join(filter(None, [result.text, result.footnotes]))))
            self._write(sys.stdout, displayable(text) if sys.stdout.isatty() else text)
        if result.reason:
            self._progress(f"amos: {result.reason}")

    def crashed(self, error: Exception) -> None:
        self._progress("".join(traceback.format_exception(error)))

    def _tool_finished(self, event: ToolFinished) -> None:
        outcome, evidence = event.outcome, event.evidence and f"e{event.evidence}"
        self._emit(
            "tool_finished",
            id=event.call_id,
            tool=event.tool,
            summary=event.summary,
            status=outcome.status,
            completion=outcome.completion,
            detail=outcome.detail,
            evidence=evidence,
        )
        self._progress(f"{outcome.mark} {event.receipt}" + (f"\n  {event.notice}" if event.notice else ""))

    def _emit(self, kind: str, **fields: object) -> None:
        if self.as_json:
            line: Json = {"type": kind, "v": LINE_VERSION, **fields} | (
                {"step": self._step} if self._step else {}
            )
            self._deliver(map_strings(line, lambda text: self.mask(well_formed(text))))

    def _deliver(self, line: Json) -> None:
        self._write(sys.stdout, msgspec.json.encode(line, enc_hook=str).decode())

    def _progress(self, text: str) -> None:
        self._write(sys.stderr, displayable(self.mask(f"{self._step}: {text}" if self._step else text)))

    def _write(self, stream: TextIO, text: str) -> None:
        try:
            stream.buffer.write(text.encode() + b"\n")
            stream.buffer.flush()
        except OSError as error:  # a closed pipe or terminal, or a full disk
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python complains at exit
            if stream is sys.stdout:
                if error.errno not in (errno.EPIPE, errno.EIO):
                    self.output_lost = True
                    self._progress(f"amos: Cannot write the output: {error.strerror}.")
                self.on_closed()
