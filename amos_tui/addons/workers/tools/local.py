"""Tools that involve the user or their machine: a question, a shell command and a reminder."""

import asyncio
import re
from datetime import UTC, date, datetime
from typing import Literal
from uuid import uuid4

from msgspec.structs import replace
from pydantic import Field

from amos_tui.addons.workers.sources.local import read_bytes
from amos_tui.addons.workers.tools.context import WorkerToolContext, as_result, builtin, private
from amos_tui.config.files import save_text
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.config.sections.workers import WorkerSettings
from amos_tui.schema.errors import ToolError
from amos_tui.schema.outcomes import FileWrite
from amos_tui.schema.ports import Question
from amos_tui.schema.text import displayable
from amos_tui.schema.values import Json
from amos_tui.tools.builtin.bash import bash_tool
from amos_tui.tools.outside import permission_to_run
from amos_tui.tools.path_needs import file_path, to_write
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult

_EMPTY_CALENDAR = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//AMOS//Workers//EN\r\nEND:VCALENDAR\r\n"
_PRIORITIES = {"high": 1, "medium": 5, "low": 9}


class Ask(Arguments):
    question: str = Field(min_length=1)
    hint: str = ""
    options: list[str] = Field([], max_length=20)
    allowOther: bool = True


@private("ask_user", "Ask the user one question. The run pauses, and their answer is the next message.", Ask)
async def ask_user(given: Ask, worker_context: WorkerToolContext) -> Json:
    free = given.allowOther or not given.options
    if not worker_context.ask(
        Question(text=given.question, detail=given.hint, options=tuple(given.options), free_text=free)
    ):
        return {"error": "Another question is waiting. Ask this one after its answer."}
    return {"status": "asked", "question": given.question, "answer": "is the user's next message"}


class Shell(Arguments):
    command: str = Field(min_length=1)
    timeout: int | None = Field(None, gt=0, description="Milliseconds")


@builtin("shell.execute", "Run a shell command in the user's workspace.", Shell)
async def shell_execute(given: Shell, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    bash = bash_tool(
        None, worker_context.host.settings.get(ToolSettings).command_timeout_ms
    )  # it leaves nothing running
    action = await bash.prepare(given.model_dump(), context)
    # A worker needs approval even to read the workspace.
    reading = permission_to_run("worker", "shell.execute", "lets the worker read your workspace")
    return replace(action, needs=action.needs or (reading,))


class Reminder(Arguments):
    title: str = Field(min_length=1)
    due_date: str = Field("", description="An ISO 8601 date, or date and time")
    priority: Literal["low", "medium", "high"] = "medium"
    notes: str = ""


@builtin("create_reminder", "Add a reminder to the user's calendar file.", Reminder)
async def create_reminder(given: Reminder, worker_context: WorkerToolContext, context: ToolContext) -> Action:
    path = file_path(context.workspace, worker_context.host.settings.get(WorkerSettings).reminders_file)
    worker_context.note(context, target=path.name)
    uid = str(uuid4())
    entry = _event(given, uid)

    def read() -> bytes | None:
        return read_bytes(path) if path.exists() else None

    before = await asyncio.to_thread(read)
    try:
        head, end, tail = ((before or b"").decode("utf-8-sig") or _EMPTY_CALENDAR).rpartition("END:VCALENDAR")
    except UnicodeDecodeError:
        end = ""
    if not end:
        raise ToolError(f"{path} is not an iCalendar file, so it is left alone.")
    after = head + entry + end + tail

    def write() -> ToolResult:
        if read() != before:
            raise ToolError(f"{path} changed meanwhile, so nothing was added. Try again.")
        save_text(path, after)
        worker_context.note(context, providerReference=uid)
        return as_result({"status": "created", "id": uid, "file": path.name})

    return Action(
        summary=f"{given.title} {given.due_date}",
        effect="write",
        needs=to_write(context.workspace, path),
        writes=(FileWrite(path=str(path), before=before, after=after.encode()),),
        run=lambda: asyncio.to_thread(write),
    )


def _event(given: Reminder, uid: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\;,]", r"\\\g<0>", displayable(text)).replace("\n", "\\n")

    lines = [
        "BEGIN:VEVENT",
        f"UID:{uid}",
        f"DTSTAMP:{datetime.now(UTC):%Y%m%dT%H%M%SZ}",
        _start(given.due_date.strip() or date.today().isoformat()),
        f"SUMMARY:{escaped(given.title)}",
        *([f"DESCRIPTION:{escaped(given.notes)}"] if given.notes else []),
        f"PRIORITY:{_PRIORITIES[given.priority]}",
        "END:VEVENT",
    ]
    return "".join(f"{_folded(line)}\r\n" for line in lines)


def _start(due: str) -> str:
    try:
        moment = datetime.fromisoformat(due)
    except ValueError:
        raise ToolError(
            f"due_date must be ISO 8601, such as 2030-01-31 or 2030-01-31T09:00, not {due}."
        ) from None
    if len(due) <= len("2030-01-31"):
        return f"DTSTART;VALUE=DATE:{moment:%Y%m%d}"
    return (
        f"DTSTART:{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        if moment.tzinfo
        else f"DTSTART:{moment:%Y%m%dT%H%M%S}"
    )


def _folded(line: str) -> str:
    """Fold a long iCalendar line. RFC 5545 allows 75 bytes a line, and no break inside a character."""
    return b"\r\n ".join(re.findall(rb".{1,74}(?![\x80-\xbf])", line.encode())).decode()
