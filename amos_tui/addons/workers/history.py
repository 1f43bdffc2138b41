"""The state of a session's worker, read back from its log."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.schema.errors import BlockedError, UsageError
from amos_tui.schema.events.workers import WorkerEnded, WorkerInputs, WorkerStarted
from amos_tui.schema.ports import Question
from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session
from amos_tui.store import events, workers
from amos_tui.store.codec import decode, encode
from amos_tui.store.database import Store

if TYPE_CHECKING:
    from amos_tui.addons.workers.format.file import Worker


class WorkerSessionState(Value):
    """A worker's latest start in a session, with its question and receipt if it is paused."""

    started: WorkerStarted
    question: Question | None = None
    paused: Json | None = None  # the receipt so far

    async def worker(self, store: Store) -> "Worker":
        """The worker as it was when the session began, whatever has become of its file."""
        from amos_tui.addons.workers.format.file import parse, path_of  # most launches never need the format

        began = self.started
        if (text := await store.read(workers.version_text, began.worker, began.version)) is None:
            raise self._not_here()
        return parse(text, path_of(began.path) if began.path else None)

    async def run_inputs(self, store: Store) -> tuple[WorkerInputs, dict[str, str]]:
        """The inputs that the user gave the run, and the revision of each source at that time."""
        if (kept := await store.read(workers.get, self.started.worker, "order", self.started.run_id)) is None:
            raise self._not_here()
        return replace(decode(WorkerInputs, encode(kept["order"])), input=self.started.input), kept["pins"]

    def _not_here(self) -> UsageError:
        again = f"/agent run {self.started.path}"
        return UsageError(
            f"This session's worker is not set up here, so it cannot go on. Start afresh: {again}"
        )

    def accepted(self, answer: str) -> str:
        """Check an answer to the pending question, and return the text to send.

        Raises, leaving the run paused, if it is empty, or if the question allows only its options and this is
        none of them.
        """
        if self.question and not answer.strip():
            raise BlockedError(f"Still paused: {self.question.text} The answer is empty.")
        if not self.question or self.question.free_text:
            return answer
        for option in self.question.options:
            if option.strip().casefold() == answer.strip().casefold():
                return option
        raise BlockedError(
            f"Still paused: {self.question.text} Answer with one of: {', '.join(self.question.options)}."
        )


async def session_state_of(session: Session) -> WorkerSessionState | None:
    """The state of the session's worker, or None if it is not a worker's session."""
    logged = await session.store.read(events.latest, session.id, [WorkerStarted, WorkerEnded], 2)
    started = [entry.event for entry in logged if isinstance(entry.event, WorkerStarted)]
    if not started:
        return None
    last, undone = logged[-1].event, any(a <= logged[-1].seq < b for a, b in session.state.rewound)
    if isinstance(last, WorkerEnded) and last.question and not undone:
        return WorkerSessionState(started=started[-1], question=last.question, paused=last.receipt)
    return WorkerSessionState(started=started[-1])
