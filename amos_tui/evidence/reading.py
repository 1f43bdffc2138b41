"""A record's content, checked against its digest."""

from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.tools import USER_SHELL
from amos_tui.schema.evidence import EvidenceRecord, call_text
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.text import short_size
from amos_tui.store import evidence
from amos_tui.store.database import Store


async def read_bytes(store: Store, record: EvidenceRecord) -> bytes:
    body = await store.read(evidence.content, record.session, record.number)
    if body is None:
        raise UsageError(f"The content of {record.id} was purged by the user.")
    return body


async def read_text(store: Store, record: EvidenceRecord) -> str:
    """A record's content as text. Offsets into a record count the characters of this text."""
    return (await read_bytes(store, record)).decode(errors="replace")


def with_call(record: EvidenceRecord, text: str) -> str:
    """A record's text, followed by what its call wrote or ran."""
    return f"{text}\n[What the call wrote or ran:]\n{written}" if (written := call_text(record)) else text


def check_offset(record: EvidenceRecord, text: str, offset: int) -> None:
    if offset > len(text):
        raise UsageError(f"Offset {offset:,} is past the end: {record.id} has {len(text):,} characters.")


def command_of(record: EvidenceRecord) -> str:
    """The exact shell command behind a record, or empty for other tools.

    The record's summary will not do: it is cut, and on one line.
    """
    if record.tool == USER_SHELL:
        return record.arguments
    given = (
        ToolCall(id="", name=record.tool, arguments=record.arguments).parsed()
        if record.tool == "bash"
        else None
    )
    command = (given or {}).get("command")
    return command if isinstance(command, str) else ""


def caveats(record: EvidenceRecord) -> list[str]:
    """How the record differs from what its tool returned."""
    notes = {
        "secrets masked": record.masked,
        f"{short_size(record.cut)} not kept": record.cut > 0,
        "hidden from the model": record.private,
        "purged": record.purged,
    }
    return [note for note, applies in notes.items() if applies]
