"""/changes, /diff and /revert."""

import re

from amos_tui.commands.intents import OpenChanges, ReadText
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.workbench.changes import reverting, wording
from amos_tui.workbench.changes.comparing import TITLES, Scope, compare, scopes_of, totals, usual_scope

_SCOPES = "[turn|session|git|worktree]"


def _scope(call: Invocation) -> Scope:
    scope = "".join(call.words(0, 1)).lower() or usual_scope(call.bench.workspace)
    if scope not in TITLES:
        raise call.misuse()
    return scope


@command(
    "changes",
    "Review, revert or comment on changed files",
    _SCOPES,
    group="Context & Session",
    complete=lambda bench: scopes_of(bench.workspace),
)
async def changes(call: Invocation) -> Result:
    scope = _scope(call)
    if call.bench.launch.has_screen:
        return OpenChanges(scope=scope)
    files = await compare(call.bench, scope)
    return Table(
        title=f"Changes {TITLES[scope]}",
        columns=("file", "state", "added", "removed"),
        rows=[(file.name, file.state, file.added, file.removed) for file in files],
        note=totals(files),
    )


@command(
    "diff",
    "Show the changed files as a diff",
    _SCOPES,
    group="Context & Session",
    complete=lambda bench: scopes_of(bench.workspace),
)
async def diff(call: Invocation) -> Result:
    scope = _scope(call)
    if not (files := await compare(call.bench, scope)):
        return Text(text=f"No file has changed {TITLES[scope]}.")
    text = "\n".join([totals(files), *(file.text for file in files)])
    return ReadText(
        title=f"Changes {TITLES[scope]}", text=text, syntax="diff", headless=Text(text=text, syntax="diff")
    )


@command(
    "revert",
    "Undo this session's changes to one file, or one step such as e12",
    "FILE|STEP [--yes]",
    group="Context & Session",
)
async def revert(call: Invocation) -> Result:
    bench, (_, given) = call.bench, call.split_yes()[0].words_then_text(0)
    bench.runs.require_idle("revert")
    path = bench.workspace.root / given.removeprefix("@")
    path = bench.workspace.resolve(str(path.parent)) / path.name
    if file := next((file for file in await compare(bench, "session") if file.path == str(path)), None):
        what, plan = file.name, reverting.file_plan(file)
    elif re.fullmatch(r"[eE][0-9]{1,9}", given):
        seq = await reverting.step_of(bench.session, int(given[1:]))
        what, plan = f"the step {given.lower()}", await reverting.step_plan(bench.session, seq)
    else:
        raise UsageError(f"This session has not changed {given}. /changes lists the files that it has.")
    detail = wording.in_sections(wording.plan_lists(plan, bench.workspace))
    if not plan.writes:
        return Text(text=f"There is nothing to revert in {what}.\n{detail}".strip())
    if not await call.confirm(f"Revert {what}?", detail):
        return Text(text="Nothing changed.")
    meanwhile = await reverting.revert(bench, what, plan)
    return Text(text=f"{wording.report(plan, meanwhile, bench.workspace)} /redo reverses this.")
