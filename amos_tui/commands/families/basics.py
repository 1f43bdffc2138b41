"""/help, /status, /history, /cls and /exit."""

from typing import get_args

from amos_tui.commands.completion import COMMON, by_use
from amos_tui.commands.intents import ClearScreen, Quit
from amos_tui.commands.registry import Group, Invocation, all_commands, command, resolve
from amos_tui.commands.results import Result, Several, Table, Text
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.text import local_time, one_line, short_count
from amos_tui.session.queries import END, latest_events


@command(
    "help",
    "List the commands, or explain one",
    "[COMMAND]",
    aliases="h ?",
    complete=lambda bench: [path[0] for path in all_commands(bench) if len(path) == 1],
)
async def show_help(call: Invocation) -> Result:
    commands = all_commands(call.bench).values()
    if call.text:
        family, _ = resolve(call.text, call.bench)
        forms = [c for c in commands if c.path[: len(family.path)] == family.path]
        rows = [(c.signature, c.summary, ", ".join(c.aliases)) for c in forms]
        return Table(title=family.name, columns=("command", "does", "also"), rows=rows)
    hidden = call.bench.hidden_commands()
    families = sorted((c for c in commands if len(c.path) == 1 and c.path[0] not in hidden), key=by_use)
    groups = {
        group: [c for c in families if c.group == group and c.path[0] not in COMMON]
        for group in get_args(Group)
    }
    groups["Most used"] = [
        c for c in families if c.path[0] in COMMON
    ]  # last, so that it is what stays on screen
    tables = [
        Table(title=title, columns=("command", "does"), rows=[(c.name, c.summary) for c in listed])
        for title, listed in groups.items()
    ]
    add_ons = f" Add-ons that are not set up: {', '.join(f'/{name}' for name in sorted(hidden))}." * bool(
        hidden
    )
    keys = ", and F1 the keys" * call.bench.launch.has_screen
    return Several(parts=[*tables, Text(text=f"/help COMMAND shows its forms{keys}.{add_ons}")])


@command("status", "Show the model, mode, session and spend", aliases="st")
async def status(call: Invocation) -> Result:
    bench, session = call.bench, call.bench.session
    facts: dict[str, object] = {"state": f"busy with {bench.runs.activity}" if bench.runs.busy else "idle"}
    try:
        spec = bench.spec()
    except ConfigError as error:
        facts["model"] = str(error)
    else:
        target, budget = spec.route.target, spec.budget(session)
        facts["connector"] = f"{target.connector} ({target.vendor}, {target.api})"
        facts["model"] = target.model
        facts["window"] = f"{target.window:,} tokens ({target.window_source})"
        facts["context"] = f"about {short_count(budget.total)} of {short_count(budget.capacity)} tokens"
        facts["tools"] = len(spec.toolbox.tools)
    facts |= {
        "mode": bench.permissions.mode,
        "workspace": str(bench.workspace.root),
        "session": session.id + (" (read-only)" if session.read_only else ""),
        "turns": session.state.turn,
        "pinned notes": len(session.task.pinned),
        "spend": session.state.spend.label,
    }
    return Table(title="Status", columns=("", ""), rows=list(facts.items()), data=facts)


@command(
    "history", "Show the last messages, compacted ones too", "[N]", aliases="hist", group="Context & Session"
)
async def history(call: Invocation) -> Result:
    wanted = next((call.number(word, 1, 1000) for word in call.words(0, 1)), 10)
    session = call.bench.session
    rows: list[tuple[str, str, str]] = []
    before = END
    while len(rows) < wanted and (
        page := await latest_events(session.store, session.id, (UserSaid, ModelReplied), wanted, before)
    ):
        before = page[0].seq
        for logged in reversed(page):
            if not session.state.is_rewound(logged.seq) and (text := logged.event.searchable().strip()):
                role = "user" if isinstance(logged.event, UserSaid) else "assistant"
                rows.append((local_time(logged.at), role, one_line(text, 200)))
    note = "" if rows else "Nothing has been said yet."
    return Table(title="History", columns=("time", "role", "text"), rows=rows[:wanted][::-1], note=note)


@command("cls", "Clear the screen; the conversation goes on")
async def clear_screen(call: Invocation) -> Result:
    return ClearScreen(headless=Text(text="There is no screen to clear. /clear starts afresh."))


@command("exit", "Quit, and print how to resume", aliases="quit q bye")
async def leave(call: Invocation) -> Result:
    return Quit(headless=Text(text=""))
