"""Evidence records: everything that was ever read, run or folded away."""

from collections.abc import Iterator

from amos_tui.schema.effects import Effect
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.values import Value

DATA_OF = (
    "data of "  # starts the summary of the record that holds a call's bare value, beside its whole output
)
MAX_RECORD_BYTES = 64 * 2**20
PREFIX_LENGTH = 8  # of a session's id, in a reference to its record
ID_PATTERN = r"(?:[0-9a-f]{6,12}:)?e\d{1,9}"  # the prefix names another session
CITED_PATTERN = rf"{ID_PATTERN}(?:[,;] ?{ID_PATTERN})*"  # what stands between a citation's brackets


class EvidenceRecord(Value):
    """The metadata of one piece of evidence. Its content is stored separately."""

    session: str
    number: int  # `e12` is number 12; numbers count within a session and its sub-runs
    at: float
    tool: str
    summary: str
    arguments: str = ""
    effect: Effect = "read"
    outcome: Outcome = Outcome()
    size: int = 0
    cut: int = 0  # bytes of the original that were not kept
    masked: bool = False
    private: bool = False  # kept from the model
    purged: bool = False
    seq: int = 0  # where in the session's log it was made

    @property
    def id(self) -> str:
        return f"e{self.number}"


class Capture(Value):
    """A record and its content, ready to be committed with an event."""

    record: EvidenceRecord
    body: bytes
    digest: bytes


def call_text(record: EvidenceRecord) -> str:
    """The text that a call wrote or ran, if it could change something and its summary does not hold it all."""

    def strings(value: object) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from strings(inner)

    given = ToolCall(id="", name="", arguments=record.arguments).parsed() if record.effect != "read" else None
    return "\n".join(text for text in strings(given) if text not in record.summary)


def title(record: EvidenceRecord) -> str:
    return f"{record.tool} {record.summary}"


def reference(record: EvidenceRecord, viewer: str) -> str:
    """What the record is called in the session `viewer`."""
    return record.id if record.session == viewer else f"{record.session[:PREFIX_LENGTH]}:{record.id}"


def passage_name(record: EvidenceRecord, viewer: str) -> str:
    """The name of an attachment that was taken from the record. A purge finds it by this name."""
    return f"passage of {reference(record, viewer)}"
