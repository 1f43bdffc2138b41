"""A session's event log. Each event is committed, then applied to the state, then published."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from amos_tui.masking.notices import masking_notice
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.changes import ChangeTracker
from amos_tui.schema.errors import SessionBusyError
from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.events.checklist import ChecklistSet
from amos_tui.schema.events.conversation import ModelReplied, RunStarted, TaskEdited, UserSaid
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.evidence import Capture
from amos_tui.schema.live import Changed, Channel
from amos_tui.schema.messages import Message
from amos_tui.schema.tasks import TaskState
from amos_tui.schema.text import one_line, well_formed
from amos_tui.session.lock import WriterLock
from amos_tui.state.session import FOLD_VERSION, SessionState
from amos_tui.store import events, evidence, learnt_credentials, sessions, tasks
from amos_tui.store.codec import decode, encode, map_strings
from amos_tui.store.database import Db, Store
from amos_tui.store.sessions import SessionInfo
from amos_tui.tasks import edits

T = TypeVar("T")
CHECKPOINT_EVERY = 256
TITLE_LENGTH = 60
# Another event soon follows these, so they leave the session's row and its indexes as they are.
_MID_STEP = (RequestSent, CallEnded, ToolStarted)
# Fields that hold ids, paths, schemas or encoded bytes. A mask there would break what refers to them.
_NOT_CONTENT = frozenset(
    {"id", "call_id", "seen", "seen_in_part", "reads", "fingerprint", "manifest", "model", "image", "images"}
)


class Session:
    """One session's event log, and the state derived from it.

    Nothing is stored until the first event. A sub-run has its own log and window, and shares the evidence,
    task state and lock of its `root`.
    """

    def __init__(
        self,
        store: Store,
        info: SessionInfo,
        secrets: Secrets,
        *,
        task_id: str | None = None,
        parent: "Session | None" = None,
    ) -> None:
        self.store, self.info, self.secrets, self.parent = store, info, secrets, parent
        self.root: Session = parent.root if parent else self
        self.task_id: str = parent.task_id if parent else task_id or info.id
        self.lock = WriterLock(store.path, self.root.info.id)
        self.state = SessionState()
        self.channel = Channel()
        self.changes: ChangeTracker | None = None  # a root's, while a workbench has it open
        self.read_only = False
        self.last_evidence = 0
        self.users_calls: set[str] = set()  # running now, beside any run, so no run settles them
        self.sub_run_steps: dict[str, int] = {}  # for each delegate, the seq of the call that started it
        self.live_jobs: set[int] = set()  # those that this process watches; any other in the state was lost
        self.in_instructions: set[int] = set()  # the records that a worker's requests hold outside the window
        self._task = TaskState()
        self._checkpointed = self._credentials_saved = 0
        self._turnstile = asyncio.Lock()

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def task(self) -> TaskState:
        return self.root._task

    async def load(self) -> None:
        """Rebuild the state from the stored events.

        Take the lock first, unless the session is only to be read.
        """

        def read(db: Db) -> None:
            saved = sessions.checkpoint(db, self.id, FOLD_VERSION)
            state = decode(SessionState, saved) if saved else SessionState()
            self._checkpointed = state.seq
            for logged in events.between(db, self.id, after=state.seq):
                state.apply(logged)
            self.state, self._task = state, tasks.current(db, self.task_id)
            self.last_evidence = max(self.last_evidence, evidence.last_number(db, self.id))

        await self.store.read(read)

    async def state_before(self, seq: int) -> SessionState:
        """The state as it was just before the event at `seq`."""

        def replay(db: Db) -> SessionState:
            state = SessionState()
            for logged in events.between(db, self.id, before=seq):
                state.apply(logged)
            return state

        return await self.store.read(replay)

    async def append(
        self,
        *new: Event,
        captures: Sequence[Capture] = (),
        also: Callable[[Db, int], None] | None = None,
        durable: bool = False,
    ) -> int:
        """Commit events, evidence and `also(db, seq)` together, and return the last event's seq."""
        return await to_completion(self._commit(lambda db: new, captures, also, durable))

    async def edit_task(
        self, edit: edits.Edit, summary: str, expected_revision: int | None = None
    ) -> TaskState:
        """Commit an edit of the task state, and return the new state.

        The edit sees the stored state, which another session with the same task id may have changed.
        """

        def revise(db: Db) -> list[Event]:
            given = edits.apply(tasks.current(db, self.task_id), edit, expected_revision)
            state = self.store_task_edit(db, lambda _: given, summary)
            told = masking_notice(encode(given).decode(), encode(state).decode(), "your note")
            return [TaskEdited(revision=state.revision, summary=summary), *told]

        await to_completion(self.root._commit(revise, (), None, False))
        return await self.refresh_task()

    def store_task_edit(
        self, db: Db, edit: edits.Edit, summary: str, expected_revision: int | None = None
    ) -> TaskState:
        """Store an edit of the task state from inside a commit. Call `refresh_task` afterwards."""
        state = self.clean(edits.apply(tasks.current(db, self.task_id), edit, expected_revision))[0]
        tasks.insert(db, self.task_id, state, self.clean_text(summary))
        return state

    async def refresh_task(self) -> TaskState:
        self.root._task = await self.store.read(tasks.current, self.task_id)
        self.root.channel.publish(Changed(topic="task"))
        return self.task

    async def save_partial_reply(self, text: str) -> None:
        masked = self.secrets.mask(well_formed(text), learning=False)  # the whole reply may exempt it
        await self.store.write(sessions.save_partial_reply, self.id, masked)

    async def update_info(self, *, title: str | None = None, workspace: str | None = None) -> None:
        async with self._turnstile:
            self._claim()
            title = one_line(self.clean_text(title)) if title else self.info.title
            info = replace(
                self.info, title=title, workspace=workspace or self.info.workspace, updated=time.time()
            )
            await self.store.write(sessions.save, info)
            self.info = info
        self.channel.publish(Changed(topic="title"))

    def step_in_root(self, seq: int) -> int:
        """Where in the root's log something at `seq` belongs: for a delegate, at the call that started it."""
        return self.root.sub_run_steps.get(self.id, self.root.state.seq) if self.parent else seq

    def next_evidence_number(self) -> int:
        self.root.last_evidence += 1
        return self.root.last_evidence

    async def checkpoint(self) -> None:
        """Save a snapshot of the state, if enough has happened since the last one."""
        if self.state.seq - self._checkpointed >= CHECKPOINT_EVERY and not self.root.read_only:
            self._checkpointed = self.state.seq
            await self.store.write(sessions.save_checkpoint, self.id, FOLD_VERSION, encode(self.state))

    def clean(self, value: T) -> tuple[T, bytes]:
        """`value` with credentials masked in its text and that text well formed, and its stored form."""
        payload = encode(value)
        if b"\xef\xbf\xbd" not in payload and not self.secrets.may_mask(payload):
            return value, payload
        cleaned = encode(map_strings(value, self.clean_text, _NOT_CONTENT))
        return (
            (value, payload)
            if cleaned == payload and b"\xef\xbf\xbd" not in payload
            else (decode(type(value), cleaned), cleaned)
        )

    def note_written_by_model(self, message: Message) -> None:
        """Keep what our own loop's model has made up from being taken for a credential."""
        if self.secrets.may_mask(encode(message)):
            map_strings([message, *(call.parsed() for call in message.calls)], self.secrets.note_made_up)

    def clean_text(self, text: str) -> str:
        return self.secrets.mask(well_formed(text))

    def _claim(self) -> None:
        if self.root.read_only or not self.root.lock.acquire():
            raise SessionBusyError(
                f"Session {self.root.id} is open in another AMOS, so it is read-only here. "
                "Carry on in a copy with /session fork, or close the other one and load it again."
            )

    async def _commit(
        self,
        make: Callable[[Db], Sequence[Event]],
        captures: Sequence[Capture],
        also: Callable[[Db, int], None] | None,
        durable: bool,
    ) -> int:
        def write(db: Db) -> tuple[SessionInfo, list[Logged]]:
            now = time.time()
            cleaned = [self.clean(event) for event in make(db)]
            batch = [
                Logged(seq=n, at=now, event=event) for n, (event, _) in enumerate(cleaned, self.state.seq + 1)
            ]
            info = _noting(self.info, batch, now)
            if self.parent and not self.parent.state.seq:
                sessions.save(db, self.parent.info)
            if not (self.state.seq and batch and all(isinstance(e, _MID_STEP) for e, _ in cleaned)):
                sessions.save(db, info)
            for logged, (_, payload) in zip(batch, cleaned, strict=True):
                events.insert(db, self.id, logged, payload)
                if isinstance(logged.event, ModelReplied):
                    sessions.clear_partial_reply(db, self.id)
            seq = self.state.seq + len(batch)
            for capture in captures:
                evidence.insert(db, capture, self.step_in_root(seq), self.id)
            if unsaved := self.secrets.learnt[self._credentials_saved :]:
                learnt_credentials.insert(db, self.root.id, unsaved)
            if also:
                also(db, seq)
            return info, batch

        async with self._turnstile:
            self._claim()
            learnt = len(self.secrets.learnt)
            self.info, batch = await (self.store.write_durably(write) if durable else self.store.write(write))
            self._credentials_saved = learnt
            for logged in batch:
                self.state.apply(logged)
            for logged in batch:  # only now, so that no listener can leave the state behind the store
                self.channel.publish(logged)
            if any(isinstance(logged.event, ChecklistSet) for logged in batch):
                self.channel.publish(Changed(topic="task"))
            if captures:
                self.root.channel.publish(Changed(topic="evidence"))
            return self.state.seq


def _noting(info: SessionInfo, batch: list[Logged], now: float) -> SessionInfo:
    said = (
        one_line(logged.event.text, TITLE_LENGTH) for logged in batch if isinstance(logged.event, UserSaid)
    )
    turns = info.turns + sum(isinstance(logged.event, RunStarted) for logged in batch)
    return replace(info, title=info.title or next(said, ""), turns=turns, updated=now)
