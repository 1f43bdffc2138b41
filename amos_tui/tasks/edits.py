"""Edits of the task state. Each takes a state and returns the next one, or raises and changes nothing."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from msgspec.structs import replace

from amos_tui.schema.errors import UsageError
from amos_tui.schema.tasks import Category, Note, TaskState, UnknownAction, Verdict
from amos_tui.schema.tokens import estimate_text

Edit = Callable[[TaskState], TaskState]
MAX_ENTRIES, MAX_TOKENS, MAX_ID, MAX_TEXT, MAX_PROOF = 100, 8000, 128, 2000, 400
MAX_PROPOSALS = 10  # so that a model cannot fill the task state


class TaskError(UsageError):
    """A refused edit of the task state. Its message ends with a `TASK_STATE_` code."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{message} (TASK_STATE_{code})")


def apply(state: TaskState, edit: Edit, expected_revision: int | None = None) -> TaskState:
    if expected_revision not in (None, state.revision):
        raise TaskError(
            "CONFLICT",
            f"The task is at revision {state.revision}, not {expected_revision}. Nothing changed. "
            "Read it with /context task, then try again.",
        )
    return replace(edit(state), revision=state.revision + 1)


def add(state: TaskState, category: Category, text: str, note_id: str | None = None) -> TaskState:
    return _with_note(state, Note(id=note_id or _free_id(state), category=category, text=text))


def add_all(state: TaskState, notes: Iterable[tuple[Category, str]]) -> TaskState:
    for category, text in notes:
        state = add(state, category, text)
    return state


def correct(state: TaskState, old_id: str, text: str, new_id: str | None = None) -> TaskState:
    """Supersede a note with a new text. Correcting a proposal accepts it, in the user's words."""
    old = _active(state, old_id)
    new = Note(id=new_id or _free_id(state), category=old.category, text=text, supersedes=old_id)
    return _with_note(_changed(state, replace(old, status="superseded")), new)


def resolve(state: TaskState, note_id: str) -> TaskState:
    return _changed(state, replace(_active(state, note_id), status="resolved"))


def prune(state: TaskState, note_ids: Sequence[str]) -> TaskState:
    for note_id in note_ids:
        if _note(state, note_id).status == "active":
            raise TaskError("INVALID", f"{note_id} is active. Resolve it first, or use resolve-prune.")
    return _without(state, note_ids)


def resolve_and_prune(state: TaskState, note_ids: Sequence[str]) -> TaskState:
    return _without(state, [_note(state, note_id).id for note_id in note_ids])


def propose(state: TaskState, category: Category, text: str) -> TaskState:
    if any(note.text == text and note.status == "active" for note in state.notes):
        raise TaskError("INVALID", "That note is pinned or proposed already.")
    if len(state.proposals) >= MAX_PROPOSALS:
        raise TaskError("CAPACITY", f"{MAX_PROPOSALS} proposals wait for the user already.")
    return _with_note(state, Note(id=_free_id(state), category=category, text=text, authority="proposal"))


def accept(state: TaskState, note_id: str) -> TaskState:
    return _changed(state, replace(_proposal(state, note_id), authority="host"))


def reject(state: TaskState, note_id: str) -> TaskState:
    return _without(state, [_proposal(state, note_id).id])


def record_unknown(state: TaskState, action: UnknownAction) -> TaskState:
    """Add an action whose outcome is unknown.

    It is never refused: the truth about an action outranks the task state's limits.
    """
    return state if action in state.actions else replace(state, actions=(*state.actions, action))


def settle_repeated(state: TaskState, fingerprint: str, repeat_id: str) -> TaskState:
    """Mark the unresolved actions with this fingerprint as repeated.

    Once the user has let an action run again, the repeat's outcome is the one that counts.
    """
    proof = f"the user approved running it again, as {repeat_id}"
    actions = (
        replace(action, verdict="repeated", proof=proof)
        if action.verdict is None and action.fingerprint == fingerprint
        else action
        for action in state.actions
    )
    return replace(state, actions=tuple(actions))


def confirm(state: TaskState, action_id: str, verdict: Verdict, proof: str) -> TaskState:
    action = unresolved(state, action_id)
    if not proof.strip() or len(proof) > MAX_PROOF:
        raise TaskError("INVALID", f"A proof takes 1 to {MAX_PROOF} characters. Say how you know.")
    confirmed = replace(action, verdict=verdict, proof=proof)
    return replace(state, actions=tuple(confirmed if other is action else other for other in state.actions))


def prune_actions(state: TaskState, action_ids: Sequence[str]) -> TaskState:
    for action_id in action_ids:
        if not any(action.id == action_id and action.verdict for action in state.actions):
            raise TaskError(
                "INVALID",
                f"No confirmed action is called {action_id}. Confirm it first, or use confirm-prune.",
            )
    return replace(state, actions=tuple(a for a in state.actions if not (a.verdict and a.id in action_ids)))


def unresolved(state: TaskState, action_id: str) -> UnknownAction:
    if action := next((action for action in state.unresolved if action.id == action_id), None):
        return action
    raise TaskError("INVALID", f"No unresolved action is called {action_id}. See /context task.")


def _free_id(state: TaskState) -> str:
    taken = {note.id for note in state.notes}
    return next(name for n in count(1) if (name := f"n{n}") not in taken)


def _note(state: TaskState, note_id: str) -> Note:
    if note := next((note for note in state.notes if note.id == note_id), None):
        return note
    raise TaskError("INVALID", f"No note is called {note_id}. See /context task.")


def _active(state: TaskState, note_id: str) -> Note:
    if (note := _note(state, note_id)).status != "active":
        raise TaskError("INVALID", f"{note_id} is {note.status} already. See /context task.")
    return note


def _proposal(state: TaskState, note_id: str) -> Note:
    if (note := _active(state, note_id)).authority != "proposal":
        raise TaskError("INVALID", f"{note_id} is your own note, not a proposal. See /context task.")
    return note


def _changed(state: TaskState, note: Note) -> TaskState:
    return replace(state, notes=tuple(note if other.id == note.id else other for other in state.notes))


def _without(state: TaskState, note_ids: Sequence[str]) -> TaskState:
    """Remove notes and the links to them. A pruned id may be used again, and must inherit no link."""
    kept = (note for note in state.notes if note.id not in note_ids)
    return replace(
        state, notes=tuple(replace(n, supersedes=None) if n.supersedes in note_ids else n for n in kept)
    )


def _with_note(state: TaskState, note: Note) -> TaskState:
    if any(other.id == note.id for other in state.notes):
        raise TaskError("INVALID", f"A note called {note.id} exists. Choose another id.")
    if not note.text.strip() or len(note.text) > MAX_TEXT or len(note.id) > MAX_ID:
        raise TaskError("INVALID", f"A note takes 1 to {MAX_TEXT:,} characters, and its id up to {MAX_ID}.")
    notes = (*state.notes, note)
    if len(notes) + len(state.unresolved) > MAX_ENTRIES or (
        sum(estimate_text(kept.text) for kept in notes) > MAX_TOKENS
    ):
        raise TaskError(
            "CAPACITY",
            f"The notebook holds {MAX_ENTRIES} entries and {MAX_TOKENS:,} tokens. Nothing changed. "
            "Make room with /context task prune, resolve-prune or confirm-prune.",
        )
    return replace(state, notes=notes)
