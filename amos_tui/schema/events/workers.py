"""Runs of portable workers."""

import re

from msgspec import field

from amos_tui.schema.events.base import Event
from amos_tui.schema.ports import Question
from amos_tui.schema.values import Json, Value

SHIPPED = "amos:"  # in place of the folder of a worker that ships with AMOS, which moves with each install


class WorkerInputs(Value):
    """What the user gives a worker for a run. None of it enters the file."""

    input: str = ""
    files: tuple[str, ...] = ()  # text, images or audio to go with the input
    parameters: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # id to path, instead of the saved binding
    tools: dict[str, str] = field(default_factory=dict)  # a name in the file to one of the user's tools
    connector: str | None = None
    model: str | None = None
    approved: tuple[str, ...] = ()  # the ids of sources and checks that are approved in advance


class WorkerStarted(Event):
    """A worker's run has begun.

    This is committed with the chunks of its sources. Its `WorkerInputs` are stored separately, since a log
    can be exported and imported.
    """

    KIND = "worker_started"
    VERSION = 2
    run_id: str
    worker: str
    path: str | None
    version: int
    input: str
    chunks: dict[str, int]  # the lasting id of each chunk that the run is given, to its evidence
    summary: str

    @classmethod
    def upgrade(cls, payload: Json, version: int) -> Json:
        """Version 1 named a shipped worker by its whole path."""
        shipped = r'\["amos-(ask-documents|meeting-actions)", ".*/data/workers/\1\.agent"\]'
        if not (found := re.fullmatch(shipped, payload["worker"])):
            return payload
        path = f"{SHIPPED}{found[1]}.agent"
        return payload | {"worker": f'["amos-{found[1]}", "{path}"]', "path": path}

    def headline(self) -> str:
        return self.summary


class SourceRead(Event):
    """A worker's tool has fetched chunks of a source. This is committed with their records."""

    KIND = "source_read"
    chunks: dict[str, int]  # as in WorkerStarted

    def shown(self) -> bool:
        return False


class WorkerEnded(Event):
    """A worker's run has ended or paused, with its receipt."""

    KIND = "receipt"
    receipt: Json
    summary: str
    question: Question | None = None  # it is paused until this is answered

    def headline(self) -> str:
        return self.summary
