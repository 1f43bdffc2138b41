"""/pin, /task and /context task."""

from typing import cast, get_args

from amos_tui.commands.intents import OpenTask
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.evidence.queries import latest_receipts
from amos_tui.schema.evidence import title
from amos_tui.schema.tasks import Category, TaskState, Verdict
from amos_tui.schema.text import local_time, plural
from amos_tui.session.queries import task_history
from amos_tui.tasks.view import verdict_line
from amos_tui.workbench.features.task import NOT_A_GUARD, Tasks

LISTED = 20


@command("pin", "Keep a note in every request, word for word", "[TEXT]", group="Context & Session")
async def pin(call: Invocation) -> Result:
    if not call.text:
        rows = [(note.id, note.category, note.text) for note in call.bench.session.task.pinned]
        note = NOT_A_GUARD if rows else "Nothing is pinned. /pin TEXT keeps a note in every request."
        return Table(title="Pinned", columns=("id", "category", "text"), rows=rows, note=note)
    text = call.words_then_text(0)[1]
    known = _tasks(call).pinned_as(text)
    note_id = (known or (await _tasks(call).add("constraint", text)).notes[-1]).id
    done = "" if call.bench.launch.has_screen else f"Pinned as {note_id}. "  # a screen shows the event
    return Text(
        text=f"That is pinned already, as {note_id}." if known else done + NOT_A_GUARD,
        data={"id": note_id, "revision": call.bench.session.task.revision},
    )


@command(
    "unpin",
    "Remove pinned notes",
    "ID...",
    group="Context & Session",
    complete=lambda bench: [note.id for note in bench.session.task.pinned],
)
async def unpin(call: Invocation) -> Result:
    return _saved(await _tasks(call).resolve_and_prune(call.words(1, -1), None))


@command("task", "Open the task editor", group="Context & Session")
async def task(call: Invocation) -> Result:
    return OpenTask(headless=await show(call))


@command("context task", "Show the notes, proposals, unresolved actions and latest receipts")
async def show(call: Invocation) -> Result:
    session = call.bench.session
    state, done = await session.refresh_task(), await list_receipts(call)
    rows: list[tuple[str, ...]] = [
        (a.id, "action", verdict_line(a), f"{a.tool} {a.summary}") for a in state.actions
    ]
    rows += [(note.id, note.category, verdict_line(note), note.text) for note in state.notes]
    heading = f"Task {session.task_id}, revision {state.revision}"
    entries = Table(
        title=heading,
        columns=("id", "kind", "state", "text"),
        rows=rows,
        note="" if rows else f"{heading}: no notes. /pin TEXT adds one.",
        data={"task": session.task_id, "state": state},
    )
    return Several(parts=[entries, done])


@command(
    "context task receipts", "List the calls that could change something, with what allowed them", "[COUNT]"
)
async def list_receipts(call: Invocation) -> Table:
    count = call.number(call.text, 1, 10_000) if call.text else LISTED
    found = await latest_receipts(call.bench.store, call.bench.session.id, count)
    rows = [
        (
            r.record.id,
            local_time(r.record.at, seconds=True),
            title(r.record),
            r.record.outcome.label,
            r.approval,
        )
        for r in found
    ]
    return Table(
        title="Receipts, newest first",
        columns=("id", "time", "action", "outcome", "allowed by"),
        rows=rows,
        note="A receipt shows what ran here, not what came of it elsewhere." if rows else "No receipts yet.",
    )


@command("context task history", "List the task's revisions", "[COUNT]")
async def history(call: Invocation) -> Result:
    count = call.number(call.text, 1, 10_000) if call.text else LISTED
    found = await task_history(call.bench.store, call.bench.session.task_id, count)
    rows = [(revision.number, local_time(revision.at, seconds=True), revision.summary) for revision in found]
    note = "" if rows else "The task has not been edited."
    return Table(title="Revisions, newest first", columns=("revision", "time", "edit"), rows=rows, note=note)


@command("context task add", "Add a note", "REV CATEGORY ID TEXT")
async def add(call: Invocation) -> Result:
    (revision, category, note_id), text = call.words_then_text(3)
    kind = cast(Category, _one_of(call, category, get_args(Category)))
    return _saved(await _tasks(call).add(kind, text, note_id, call.number(revision)))


@command("context task correct", "Replace a note with a new one", "REV OLD NEW TEXT")
async def correct(call: Invocation) -> Result:
    (revision, old, new), text = call.words_then_text(3)
    return _saved(await _tasks(call).correct(old, text, new, call.number(revision)))


@command("context task resolve", "Mark a note resolved", "REV ID")
async def resolve(call: Invocation) -> Result:
    revision, note_id = call.words(2)
    return _saved(await _tasks(call).resolve(note_id, call.number(revision)))


@command("context task prune", "Remove resolved or superseded notes", "REV ID...")
async def prune(call: Invocation) -> Result:
    revision, *ids = call.words(2, -1)
    return _saved(await _tasks(call).prune(ids, call.number(revision)))


@command("context task resolve-prune", "Resolve and remove notes", "REV ID...")
async def resolve_prune(call: Invocation) -> Result:
    revision, *ids = call.words(2, -1)
    return _saved(await _tasks(call).resolve_and_prune(ids, call.number(revision)))


@command("context task accept", "Pin a note that the model proposed", "REV ID")
async def accept(call: Invocation) -> Result:
    revision, note_id = call.words(2)
    return _saved(await _tasks(call).accept(note_id, call.number(revision)))


@command("context task reject", "Remove a note that the model proposed", "REV ID")
async def reject(call: Invocation) -> Result:
    revision, note_id = call.words(2)
    return _saved(await _tasks(call).reject(note_id, call.number(revision)))


@command("context task confirm", "Say what became of an action, and how you know", "REV EXEC STATUS PROOF")
@command("context task confirm-prune", "Confirm an action and remove it", "REV EXEC STATUS PROOF")
async def confirm(call: Invocation) -> Result:
    (revision, action_id, status), proof = call.words_then_text(3)
    verdict = cast(Verdict, _one_of(call, status, get_args(Verdict)))
    remove = call.command.path[-1] == "confirm-prune"
    return _saved(await _tasks(call).confirm(action_id, verdict, proof, call.number(revision), prune=remove))


@command("context task prune-action", "Remove confirmed actions", "REV EXEC...")
async def prune_action(call: Invocation) -> Result:
    revision, *ids = call.words(2, -1)
    return _saved(await _tasks(call).prune_actions(ids, call.number(revision)))


@command("context task plan", "Edit the last answer's plan, and pin its steps", "[LINES]")
async def plan(call: Invocation) -> Result:
    count = await _tasks(call).pin_plan(call.text)
    text = (
        f"Pinned {plural(count, 'note')}. Resolve each in /task when it is done."
        if count
        else "Nothing changed."
    )
    return Text(text=text, data={"pinned": count or 0, "revision": call.bench.session.task.revision})


def _tasks(call: Invocation) -> Tasks:
    return call.bench.feature(Tasks)


def _one_of(call: Invocation, word: str, allowed: tuple[str, ...]) -> str:
    if word.lower() not in allowed:
        raise call.misuse(f"{word} is not one of {', '.join(allowed)}.")
    return word.lower()


def _saved(state: TaskState) -> Result:
    return Text(text=f"The task is now at revision {state.revision}.", data={"revision": state.revision})
