"""/rewind and /redo."""

from datetime import datetime

from amos_tui.commands.intents import ReturnPrompt
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.restores import RestoreBegan
from amos_tui.schema.ports import Question
from amos_tui.schema.text import listed, one_line
from amos_tui.undo.unwinding import Unwound
from amos_tui.workbench.changes import conversation, restores, rewind, wording

_SCOPES = {"both": "Conversation and files", "conversation": "Conversation only", "files": "Files only"}


@command(
    "rewind",
    "Undo: put the files and the conversation back to before a prompt",
    "[N [both|conversation|files] [--yes]]",
    aliases="undo",
    group="Context & Session",
)
async def go_back(call: Invocation) -> Result:
    bench, (bare, sure) = call.bench, call.split_yes()
    words = bare.words(0, 2)
    points = await rewind.points(bench.session)
    if not words or not points:
        options = [
            Option(
                label=one_line(p.prompt, 70),
                detail=f"{datetime.fromtimestamp(p.at):%a %H:%M}",
                command=f"/rewind {n}",
            )
            for n, p in enumerate(points, 1)
        ]
        note = (
            "Nothing changes until you have seen a preview."
            if options
            else "There is no prompt to go back to."
        )
        return Choice(title="Rewind to before…", options=options, note=note)
    point, scope = points[call.number(words[0], 1, len(points)) - 1], "".join(words[1:]).lower()
    if scope not in ("", *_SCOPES) or (sure and not scope):
        raise call.misuse()
    bench.runs.require_idle("rewind")
    if agent := bench.external_agent:
        if scope not in ("", "files"):
            raise UsageError(
                f"{agent.name} keeps its own history, which AMOS cannot rewind. Use /rewind {words[0]} files."
            )
        scope = "files"
    for other in bench.neighbours:  # so that what their running commands have changed is known to be theirs
        if other.runs.busy and other.tracker.started:
            await other.tracker.catch_up()
    preview = await rewind.preview(bench.session, point)
    before = f"before “{one_line(point.prompt, 50)}”"
    if not sure:
        offered = [scope] if scope else list(_SCOPES) if preview.files.writes else ["conversation"]
        lists = wording.plan_lists(preview.files, bench.workspace) | {
            "Whatever else these did cannot be undone, such as a commit or a change of branch": preview.lasting,
            "Pinned since then, and kept": preview.newer_pins,
        }
        detail = wording.in_sections(lists) or "No file was changed since then."
        answer = await bench.interaction.ask(
            Question(
                text=f"Rewind to {before}?",
                detail=detail,
                options=(*(_SCOPES[name] for name in offered), "Cancel"),
                free_text=False,
                headless_hint=f"\n{detail}\nTo go ahead: /rewind {words[0]} {offered[0]} --yes",
            )
        )
        if not (scope := next((name for name, label in _SCOPES.items() if label == answer), "")):
            return Text(text="Nothing changed.")
    plan = Unwound() if scope == "conversation" else preview.files
    began = RestoreBegan(
        cause="rewind",
        summary=f"rewound the files to {before}" if scope == "files" else f"rewound to {before}",
        files=len(restores.files_in(plan.writes)),
        rewinds_to=None if scope == "files" else point.seq,
    )
    meanwhile = await restores.carry_out(bench, began, plan.writes)
    report = (
        "No file was touched."
        if scope == "conversation"
        else wording.report(plan, meanwhile, bench.workspace)
    )
    done = Text(text=f"{report} Spend, receipts and pinned notes stay. /redo reverses this.")
    return done if scope == "files" else ReturnPrompt(prompt=point.prompt, report=done, headless=done)


@command("rewind finish", "Complete a restore of files that was cut off")
async def finish(call: Invocation) -> Result:
    if not (cut_off := await restores.unfinished(call.bench.session)):
        return Text(text="No restore was cut off.")
    left = await restores.finish(call.bench, cut_off)
    kept = f" Edits that AMOS did not make stay in {listed(left)}." * bool(left)
    return Text(text=f"The restore is complete: you {cut_off.began.summary}.{kept}")


@command("redo", "Reverse the last rewind or revert", "[--yes]", group="Context & Session")
async def redo(call: Invocation) -> Result:
    bench, session = call.bench, call.bench.session
    call.split_yes()[0].words(0)
    bench.runs.require_idle("redo")
    if not (undone := await rewind.to_redo(session)):
        return Text(text="There is no rewind or revert to reverse.")
    last, plan = undone[-1], await rewind.redo_plan(session, undone)
    talk = ""
    if last.began.rewinds_to is not None and last.ended:
        returns = await conversation.redoable(session, last.seq)
        talk = (
            "The conversation comes back too." if returns else "The conversation has moved on, so it stays."
        )
    lists = wording.in_sections(wording.plan_lists(plan, bench.workspace))
    detail = "\n".join(filter(None, [f"You {last.began.summary}.", talk, lists]))
    if not await call.confirm(f"Reverse the last {last.began.cause}?", detail):
        return Text(text="Nothing changed.")
    began = RestoreBegan(
        cause="redo",
        summary=f"reversed the last {last.began.cause}",
        files=len(restores.files_in(plan.writes)),
        reverses=tuple(each.seq for each in undone),
    )
    meanwhile = await restores.carry_out(bench, began, plan.writes)
    return Text(text=f"{wording.report(plan, meanwhile, bench.workspace)} {talk}".strip())
