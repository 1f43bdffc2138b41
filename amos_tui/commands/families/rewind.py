"""/rewind and /diff."""

import asyncio
from datetime import datetime
from pathlib import Path

from amos_tui.commands.intents import ReadText, ReturnPrompt
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Text
from amos_tui.schema.errors import ToolError, UsageError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line, plural
from amos_tui.session.queries import changed_paths, original_content
from amos_tui.tools.disk import read_bytes
from amos_tui.tools.editing.diffs import unified_diff
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.window import rewind

_SCOPES = {"both": "Conversation and files", "conversation": "Conversation only", "files": "Files only"}


@command(
    "rewind",
    "Go back to before a prompt",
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
    preview = await rewind.preview(bench.session, point)
    if not sure:
        possible = list(_SCOPES) if preview.restored else ["conversation"]
        offered = [scope] if scope else possible
        detail = _describe(preview, bench)
        answer = await bench.interaction.ask(
            Question(
                text=f"Rewind to before “{one_line(point.prompt, 70)}”?",
                detail=detail,
                options=(*(_SCOPES[name] for name in offered), "Cancel"),
                free_text=False,
                headless_hint=f"\n{detail}\nTo go ahead: /rewind {words[0]} {offered[0]} --yes",
            )
        )
        if not (scope := next((name for name, label in _SCOPES.items() if label == answer), "")):
            return Text(text="Nothing changed.")
    restored = preview.restored if scope != "conversation" else ()

    async def apply() -> bool:
        if restored:
            await rewind.restore_files(bench.session, restored)
        if scope != "files":
            await rewind.rewind_conversation(bench.session, point)
        return True

    if not await bench.runs.operate("a rewind", apply):
        raise UsageError("The rewind was stopped. /diff shows the state of the files.")
    others = ", ".join(bench.workspace.show(Path(path)) for path in preview.kept)
    kept = f" Edits that AMOS did not make stay in {others}." if others and scope != "conversation" else ""
    done = Text(
        text=f"Restored {plural(len(restored), 'file')}.{kept} Spend, receipts and pinned notes stay."
    )
    return done if scope == "files" else ReturnPrompt(prompt=point.prompt, report=done, headless=done)


def _describe(preview: rewind.Preview, bench: Workbench) -> str:
    def shown(path: str) -> str:
        return bench.workspace.show(Path(path))

    lists = {
        "Files to restore": [
            shown(c.path) + (" (will be deleted)" if c.after is None else "") for c in preview.restored
        ],
        "Changed by someone else since; those edits stay": list(map(shown, preview.kept)),
        "Cannot be undone": preview.lasting,
        "Pinned since then, and kept": preview.newer_pins,
    }
    parts = [
        f"{title}:\n" + "\n".join(f"  {line}" for line in lines) for title, lines in lists.items() if lines
    ]
    return "\n".join(parts) or "No file was changed since then."


@command("diff", "Show how the files that this session edited differ from before", group="Context & Session")
async def diff(call: Invocation) -> Result:
    bench, session, parts = call.bench, call.bench.session, []
    for path in await changed_paths(bench.store, session.id):
        before = await original_content(bench.store, session.id, path)
        parts.append(await asyncio.to_thread(_file_diff, bench, Path(path), before))
    if not (text := session.clean_text("\n".join(filter(None, parts)))):
        return Text(
            text="No file that this session edited differs from before. Shell commands are not tracked."
        )
    return ReadText(
        title="Changes in this session",
        text=text,
        syntax="diff",
        headless=Text(text=text, syntax="diff"),
    )


def _file_diff(bench: Workbench, path: Path, before: bytes | None) -> str:
    name = bench.workspace.show(path)
    try:
        now = read_bytes(path)
    except (ToolError, OSError) as error:
        return f"{name} cannot be compared: {error}"
    if now == before:
        return ""
    if bench.workspace.is_secret(path):
        return f"{name} differs. It may hold secrets, so it is not shown."
    old, new = ((content or b"").decode("utf-8-sig", "replace") for content in (before, now))
    names = ("/dev/null" if before is None else f"a/{name}", "/dev/null" if now is None else f"b/{name}")
    return f"--- {names[0]}\n+++ {names[1]}\n{unified_diff(old, new)}"
