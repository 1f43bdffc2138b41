"""/session."""

from pathlib import Path

from msgspec.structs import replace

from amos_tui.agent.envelope import STOPPED
from amos_tui.commands.intents import CloseSession, OpenBeside, OpenSessions, SwitchSession
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.evidence.queries import count_records
from amos_tui.schema.errors import SessionBusyError, UsageError
from amos_tui.schema.live import Activity, Changed
from amos_tui.schema.ports import Question
from amos_tui.schema.text import local_time, one_line, plural
from amos_tui.session.finding import find_info
from amos_tui.session.lock import WriterLock
from amos_tui.session.opening import new_info
from amos_tui.session.queries import SessionInfo, search_sessions
from amos_tui.tools.workspace import Workspace
from amos_tui.workbench.bench import Workbench

LISTED = 50
_KEEP, _PURGE = "Delete it, and keep its evidence", "Delete it and its evidence"


@command("session", "Show this session", aliases="sess s", group="Context & Session")
@command("session info", "The same as /session")
async def show(call: Invocation) -> Result:
    session, info = call.bench.session, call.bench.session.info
    facts = {
        "id": info.id,
        "title": info.title or "(none yet)",
        "workspace": info.workspace,
        "started": local_time(info.created),
        "turns": info.turns,
        "forked from": info.forked_from or "(nothing)",
        "saved": "read-only: it is open elsewhere" if session.read_only else "at every step",
    }
    return Table(title="Session", columns=("", ""), rows=list(facts.items()), data=facts)


@command("session list", "Find a session by anything said in it", "[WORDS]", aliases="ls")
@command(
    "resume", "Find a session and carry on in it", "[WORDS]", aliases="sessions", group="Context & Session"
)
async def browse(call: Invocation) -> Result:
    bench = call.bench
    if bench.launch.has_screen:
        return OpenSessions(query=call.text)
    rows = [
        (
            s.id,
            s.id == bench.session.id,
            local_time(s.updated),
            s.turns,
            s.title,
            s.workspace,
        )
        for s, _ in await search_sessions(bench.store, call.text, None, LISTED)
    ]
    columns = ("id", "current", "updated", "turns", "title", "workspace")
    shown = [(row[0], "*" if row[1] else "", *row[2:]) for row in rows]
    data = [dict(zip(columns, row, strict=True)) for row in rows]
    return Table(
        title="Sessions", columns=columns, rows=shown, data=data, note="" if rows else "No sessions found."
    )


@command("rename", "Name this session", "NAME", group="Context & Session")
@command("session save", "Name this session; every step is saved anyway", "[NAME]")
@command("session rename", "The same as /session save", "NAME")
async def save(call: Invocation) -> Result:
    session = call.bench.session
    await session.update_info(title=call.words_then_text(0)[1] if call.text else None)
    return Text(text=f"Saved {session.id} as “{session.info.title}”.", data={"id": session.id})


@command("session load", "Carry on in another session", "ID", aliases="open")
async def load(call: Invocation) -> Result:
    bench, info = call.bench, await find_info(call.bench.store, call.words(1)[0])
    if bench.launch.interactive and _opens_beside(bench, info):
        return OpenBeside(session=info.id)
    await bench.switch_session(info)
    return Text(text=f"Now in {info.id}: {info.title}", data={"id": info.id})


def _opens_beside(bench: Workbench, info: SessionInfo) -> bool:
    """Whether that session of this project cannot take this one's place, or is open already."""
    there = Workspace(Path(info.workspace))
    elsewhere = there.root != bench.workspace.root or any(
        other.session.id == info.id for other in bench.neighbours
    )
    return there.project == bench.workspace.project and (elsewhere or bench.runs.busy)


@command("session new", "Start afresh", aliases="clear")
@command(
    "new",
    "Start a new session, beside this one if it is working",
    aliases="clear reset",
    group="Context & Session",
)
async def new(call: Invocation) -> Result:
    bench = call.bench
    if bench.runs.busy and bench.launch.interactive:
        return OpenBeside()
    await bench.switch_session(None)
    if not bench.launch.interactive:
        await bench.session.update_info()  # so that -c finds it
    return Text(text=f"Started the session {bench.session.id}.", data={"id": bench.session.id})


@command("beside", "Open another session beside this one", "[PROMPT]", group="Context & Session")
async def beside(call: Invocation) -> Result:
    return OpenBeside(prompt=call.text)


@command("switch", "Go to another open session", "[N]", group="Context & Session")
async def switch(call: Invocation) -> Result:
    return SwitchSession(number=next((call.number(word, 1) for word in call.words(0, 1)), None))


@command("close", "Close this session, and leave the others open", group="Context & Session")
async def close(call: Invocation) -> Result:
    return CloseSession()


@command("session fork", "Carry on in a copy, leaving this session as it is", "[NAME]")
@command("fork", "Carry on in a copy of this session", "[NAME]", group="Context & Session")
async def fork(call: Invocation) -> Result:
    from amos_tui.session import copies

    bench, source = call.bench, call.bench.session
    bench.runs.require_idle("fork")
    if not source.state.seq:
        raise UsageError("There is nothing to fork yet.")
    title = one_line(source.clean_text(call.text or f"{source.info.title.removesuffix(' (fork)')} (fork)"))
    fresh = new_info(source.info.workspace)
    copy = replace(source.info, id=fresh.id, title=title, updated=fresh.updated, forked_from=source.id)
    if not await bench.switch_to_new("forking", lambda: copies.fork(source, copy)):
        return STOPPED
    return Text(
        text=f"Now in {copy.id}, a fork of {source.id}.", data={"id": copy.id, "forked_from": source.id}
    )


@command(
    "session delete",
    "Delete a session, and perhaps its evidence",
    "ID [keep-evidence|purge-evidence] [--yes]",
    aliases="rm",
)
async def delete(call: Invocation) -> Result:
    from amos_tui.session import copies

    bench, (bare, sure) = call.bench, call.split_yes()
    prefix, *choice = bare.words(1, 2)
    if choice not in ([], ["keep-evidence"], ["purge-evidence"]):
        raise call.misuse()
    info = await find_info(bench.store, prefix)
    if any(other.session.id == info.id for other in bench.neighbours):
        raise SessionBusyError(f"Session {info.id} is open beside this one. Go to it, and /close it first.")
    answer: str | None = _PURGE if choice == ["purge-evidence"] else _KEEP
    if not sure:
        records = await count_records(bench.store, info.id)
        detail = f"{plural(info.turns, 'turn')} and {plural(records, 'evidence record')}. Its forks are not affected."
        answer = await bench.interaction.ask(
            Question(
                text=f"Delete “{info.title or info.id}”?",
                detail=detail,
                options=("Cancel", _KEEP, _PURGE),
                free_text=False,
                headless_hint="Add --yes.",
            )
        )
    if answer not in (_KEEP, _PURGE):
        return Text(text="Nothing changed.")
    if info.id == bench.session.id and not bench.session.read_only:
        await bench.switch_session(None)
    lock = WriterLock(bench.store.path, info.id)
    if not lock.acquire():
        raise SessionBusyError(f"Session {info.id} is open in another AMOS. Close it there first.")

    async def erase() -> bool:
        return await copies.delete(bench.store, info.id, with_evidence=answer == _PURGE)

    try:
        if await bench.runs.run_store_operation(Activity(label="deleting"), erase) is None:
            return Text(text="Stopped. Nothing was deleted.")
    finally:
        lock.release()
    bench.channel.publish(Changed(topic="purge"))
    return Text(
        text=f"Deleted {info.id}" + (" and its evidence." if answer == _PURGE else ". Its evidence is kept.")
    )
