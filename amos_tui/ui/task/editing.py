"""The dialogs behind each edit of task state."""

from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import cast, get_args

from msgspec.structs import replace

from amos_tui.evidence.queries import recent_records
from amos_tui.evidence.references import UnknownRecordError
from amos_tui.schema.evidence import title
from amos_tui.schema.ports import Question
from amos_tui.schema.tasks import Category, Note, UnknownAction, Verdict
from amos_tui.schema.text import one_line, visible
from amos_tui.tasks.edits import TaskError
from amos_tui.ui.dialogs.base import show
from amos_tui.ui.dialogs.question import QuestionDialog
from amos_tui.ui.host import SessionHost
from amos_tui.workbench.features.task import NOT_A_GUARD, Tasks

PROOFS_OFFERED = 8
_VERDICTS: dict[str, Verdict] = {
    "It took effect": "completed",
    "It failed": "failed",
    "It never started": "skipped",
    "It was stopped part way": "cancelled",
}
_WITH_PROOF = "Answer, and say how I know…"


class Editing:
    """Runs the dialogs for an edit of the task, and saves it.

    `revision` is the one on screen. If `careful`, an edit that one stray key could make asks first.
    """

    def __init__(self, host: SessionHost, revision: int, careful: bool) -> None:
        self._host, self._revision, self._careful = host, revision, careful
        self._tasks = host.bench.feature(Tasks)

    async def add(self) -> None:
        kinds = Question(
            text="What kind of note?", options=get_args(Category), default="constraint", free_text=False
        )
        if kind := cast(Category | None, await self._ask(kinds)):
            question = Question(text=f"The new {kind}, as the model should read it:", detail=NOT_A_GUARD)
            await self._until_saved(question, lambda text: self._tasks.add(kind, text))

    async def correct(self, note: Note) -> None:
        question = Question(
            text=f"Correct this {note.category}:", default=note.text, multiline="\n" in note.text
        )
        await self._until_saved(
            question, lambda text: self._tasks.correct(note.id, text, None, self._revision)
        )

    async def resolve(self, note: Note) -> None:
        if await self._sure("Resolve this note? The model will no longer be held to it.", note):
            await self._tasks.resolve(note.id, self._revision)

    async def accept(self, note: Note) -> None:
        if await self._sure(f"Pin this {note.category}, which the model proposed?", note):
            await self._tasks.accept(note.id, self._revision)

    async def reject(self, note: Note) -> None:
        if await self._sure("Reject this proposal?", note):
            await self._tasks.reject(note.id, self._revision)

    async def prune(self, entry: Note | UnknownAction) -> None:
        if isinstance(entry, UnknownAction):
            await self._tasks.prune_actions([entry.id], self._revision)
        elif entry.status != "active":
            await self._tasks.prune([entry.id], self._revision)
        elif await self._sure("Remove this note? It stays in the history.", entry):
            await self._tasks.resolve_and_prune([entry.id], self._revision)

    async def confirm(self, action: UnknownAction) -> None:
        """One choice is enough. Giving a proof is a further step, for those who want it on record."""
        question = Question(
            text="What became of this?",
            detail=f"{action.tool} {action.summary}\nAMOS did not see it end. Check first, perhaps with a !command.",
            options=(*_VERDICTS, _WITH_PROOF),
            free_text=False,
        )
        if (answer := await self._ask(question)) == _WITH_PROOF:
            if answer := await self._ask(replace(question, options=tuple(_VERDICTS))):
                await self._confirm_with_proof(action, _VERDICTS[answer])
        elif answer:
            revision = self._host.bench.session.task.revision
            await self._tasks.confirm(action.id, _VERDICTS[answer], "the user checked", revision)

    async def _confirm_with_proof(self, action: UnknownAction, verdict: Verdict) -> None:
        session = self._host.bench.session
        latest = await recent_records(session.store, session.id, PROOFS_OFFERED)
        later = [
            record
            for record in takewhile(lambda record: record.id != action.id, latest)
            if record.outcome.completion == "settled" and not record.private
        ]
        question = Question(
            text="How do you know?",
            detail="Choose the record that shows it, or say how you checked." if later else "",
            options=tuple(one_line(f"{r.id} {title(r)}: {r.outcome.label}", 200) for r in later),
        )
        await self._until_saved(
            question, lambda proof: self._tasks.confirm(action.id, verdict, proof, self._revision)
        )

    async def _ask(self, question: Question) -> str | None:
        return await show(self._host, QuestionDialog(question))

    async def _sure(self, text: str, note: Note) -> bool:
        question = Question(text=text, detail=visible(note.text), options=("No", "Yes"), free_text=False)
        return not self._careful or await self._ask(question) == "Yes"

    async def _until_saved(self, question: Question, save: Callable[[str], Awaitable[object]]) -> None:
        """Ask until the answer is saved or the dialog is dismissed.

        A refused edit is asked again, with the reason and with what was typed.
        """
        while text := await self._ask(question):
            try:
                await save(text)
                return
            except (TaskError, UnknownRecordError) as error:
                self._revision = self._host.bench.session.task.revision
                question = replace(question, detail=str(error), default=text, options=())


async def confirm_latest(host: SessionHost) -> None:
    task = host.bench.session.task
    if task.unresolved:
        await Editing(host, task.revision, careful=False).confirm(task.unresolved[-1])
    else:
        host.tell("No outcome is unknown.")
