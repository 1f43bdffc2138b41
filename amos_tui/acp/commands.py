"""Slash commands in an editor: which are offered, and their results as Markdown."""

from acp import schema

from amos_tui.acp.markdown import in_syntax
from amos_tui.agent.spec import RunResult
from amos_tui.commands.intents import OpenBeside, ReadText, ReturnPrompt
from amos_tui.commands.registry import all_commands, execute, resolve
from amos_tui.commands.results import Intent, Result, Several, Text
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import fenced
from amos_tui.workbench.bench import Workbench

# An editor finds a thread again by its session's id, so a thread must stay in one session.
_CHANGE_SESSION = frozenset(
    {
        "/new",
        "/clear",
        "/fork",
        "/resume",
        "/session new",
        "/session load",
        "/session fork",
        "/beside",
        "/switch",
        "/close",
    }
)
_FOR_THE_SCREEN = frozenset({"/cls", "/copy", "/exit", "/find", "/keys", "/quit", "/theme"})


def available(bench: Workbench) -> list[schema.AvailableCommand]:
    """The families of commands. The protocol's names are one word, so a family's forms are in its hint."""
    commands, offered = all_commands(bench), []
    forms: dict[str, list[str]] = {}
    for path, command in commands.items():
        if len(path) == 2 and command.name not in _CHANGE_SESSION:
            forms.setdefault(path[0], []).append(path[1])
    for path, command in commands.items():
        if len(path) == 1 and command.name not in _CHANGE_SESSION | _FOR_THE_SCREEN:
            hint = " | ".join(filter(None, [command.usage, *forms.get(path[0], [])]))
            given = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint)) if hint else None
            offered.append(schema.AvailableCommand(name=path[0], description=command.summary, input=given))
    return offered


def interrupts(bench: Workbench, line: str) -> bool:
    """Whether the command is about the turn under way, and so must not wait for its end."""
    return resolve(line, bench)[0].name == "/background"


async def run(bench: Workbench, line: str) -> Result:
    """Run a command that the user sent."""
    if (name := resolve(line, bench)[0].name) in _CHANGE_SESSION:
        raise UsageError(f"{name} is not available here. Start or open another thread in the editor instead.")
    if isinstance(result := await execute(bench, line), OpenBeside):
        raise UsageError(
            "A thread stays in its folder. To work in a worktree, open that folder in the editor, "
            "or add an agent whose arguments are: acp --worktree NAME"
        )
    return result


def as_reply(result: Result) -> RunResult:
    """A command's result as that of a turn, whose text is Markdown."""
    return result if isinstance(result, RunResult) else RunResult(status="done", text=_markdown(result))


def _markdown(result: Result) -> str:
    match result:
        case Several():
            return "\n\n".join(map(_markdown, result.parts))
        case ReadText():
            return in_syntax(result.text, result.syntax)
        case ReturnPrompt():
            return f"{_markdown(result.report)}\n\n{fenced(result.prompt)}"
        case Intent() if result.headless is not None:
            return _markdown(result.headless)
        case Text() if result.syntax:
            return in_syntax(result.text, result.syntax)
    text = as_text(result)
    return fenced(text) if "\n" in text.strip() else text
