"""Declaring, finding and running commands."""

import re
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from amos_tui.commands.results import Result
from amos_tui.schema.discovery import modules_of
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import well_formed
from amos_tui.schema.values import Value
from amos_tui.workbench.bench import Workbench

Group = Literal["Core", "Tools", "Context & Session", "Utility"]
Handler = Callable[["Invocation"], Awaitable[Result]]
Completer = Callable[[Workbench], Iterable[str]]
_ELSEWHERE = {
    "approvals": "permissions",
    "bashes": "jobs",
    "login": "connector add",
    "memory": "instructions",
    "ps": "jobs",
    "stats": "spend",
    "todos": "task",
    "undo": "rewind",
}
_WORD = re.compile(r"""\s*((?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'\\])+)(?=\s|$)""", re.DOTALL)


class Command(Value):
    """A slash command or subcommand: its name, its help and its handler."""

    path: tuple[str, ...]  # ("session", "load")
    summary: str
    handler: Handler
    usage: str = ""
    aliases: tuple[str, ...] = ()  # for the last word of the path
    group: Group = "Utility"  # of a family; its subcommands follow it
    complete: Completer | None = None  # values for the first argument
    takes_prose: bool = False  # so its text may begin with the name of one of its forms
    replaceable: bool = False  # by a command of the user's or the project's

    @property
    def name(self) -> str:
        return "/" + " ".join(self.path)

    @property
    def signature(self) -> str:
        return f"{self.name} {self.usage}".strip()


@dataclass(frozen=True)
class Invocation:
    """One call of a command, with methods that parse its arguments."""

    bench: Workbench
    command: Command
    text: str  # all that follows the command's name, as typed

    def words(self, least: int = 0, most: int | None = None) -> list[str]:
        """The arguments, split as a shell would. `most` defaults to `least`; -1 is any number."""
        try:
            words = shlex.split(self.text)
        except ValueError as error:
            raise self.misuse(f"{error}.") from None
        most = least if most is None else most
        if len(words) < least or 0 <= most < len(words):
            raise self.misuse()
        return words

    def words_then_text(self, count: int) -> tuple[list[str], str]:
        """The first `count` arguments, and the rest word for word, less any quotes around all of it."""
        words, rest = [], self.text
        for _ in range(count):
            if not (found := _WORD.match(rest)):
                raise self.misuse()
            words += shlex.split(found[1])
            rest = rest[found.end() :]
        if not (rest := rest.strip()):
            raise self.misuse()
        return words, found[2] if (
            found := re.fullmatch(r"""(["'])((?:(?!\1).)+)\1""", rest, re.DOTALL)
        ) else rest

    def number(self, word: str, least: int = 0, most: int = 2**53) -> int:
        if not (word.isascii() and word.isdigit() and len(word) < 20 and least <= int(word) <= most):
            limits = f"from {least:,}" + (f" to {most:,}" if most < 2**53 else "")
            raise self.misuse(f"{word} is not a whole number {limits}.")
        return int(word)

    def misuse(self, problem: str = "") -> UsageError:
        """An error for the caller to raise, which gives `problem` and the command's usage."""
        return UsageError(f"{problem} Usage: {self.command.signature}".strip())

    def split_yes(self) -> "tuple[Invocation, bool]":
        """This call without a final `--yes`, and whether it had one."""
        text = re.sub(r"(^|\s)--yes$", "", self.text)
        return Invocation(self.bench, self.command, text), text != self.text

    async def confirm(self, question: str, detail: str = "") -> bool:
        """Ask before something that cannot be undone. A script answers with a final `--yes`."""
        asked = Question(
            text=question, detail=detail, options=("No", "Yes"), free_text=False, headless_hint="Add --yes."
        )
        return self.split_yes()[1] or await self.bench.interaction.ask(asked) == "Yes"


_declared: dict[tuple[str, ...], Command] = {}
_sources: list[Callable[[Workbench], Iterable[Command]]] = []
_guards: list[Callable[[Invocation], None]] = []


def command(
    path: str,
    summary: str,
    usage: str = "",
    *,
    aliases: str = "",
    group: Group = "Utility",
    complete: Completer | None = None,
    takes_prose: bool = False,
    replaceable: bool = False,
) -> Callable[[Handler], Handler]:
    """Declare `/path`. Subcommands of one family may stand in different modules of `families/`."""

    def declare(handler: Handler) -> Handler:
        words = tuple(path.split())
        assert words not in _declared, f"/{path} is declared twice"
        _declared[words] = Command(
            path=words,
            summary=summary,
            handler=handler,
            usage=usage,
            aliases=tuple(aliases.split()),
            group=group,
            complete=complete,
            takes_prose=takes_prose,
            replaceable=replaceable,
        )
        return handler

    return declare


def command_source(source: Callable[[Workbench], Iterable[Command]]) -> None:
    """Declare commands that are known only at run time. They replace a built-in one only if it is `replaceable`."""
    _sources.append(source)


def command_guard(guard: Callable[[Invocation], None]) -> None:
    """Declare a check that can refuse any command, by raising."""
    _guards.append(guard)


def all_commands(bench: Workbench | None = None) -> dict[tuple[str, ...], Command]:
    """The commands by path. Without a workbench, only the built-in ones that have been loaded."""
    for package in bench.command_packages if bench else ():
        modules_of(package)
    extra = {found.path: found for source in _sources for found in source(bench)} if bench else {}
    fixed = {path: found for path, found in _declared.items() if not (found.replaceable and path in extra)}
    return dict(sorted((extra | fixed).items()))


def is_command(line: str) -> bool:
    """Whether the line is a slash command.

    A first word with a second slash is a path, and starts a prompt.
    """
    return re.match(r"\s*/[^\s/]*(\s|$)", line) is not None


def resolve(line: str, bench: Workbench | None = None) -> tuple[Command, str]:
    """The command with the longest name that `line` starts with, and the rest of the line."""
    commands = all_commands(bench)
    found: Command | None = None
    rest = line.strip().removeprefix("/")
    while words := rest.split(maxsplit=1):
        parent, word = found.path if found else (), words[0].lower()
        named = (c for path, c in commands.items() if path[:-1] == parent and word in c.aliases)
        if not (child := commands.get((*parent, word)) or next(named, None)):
            break
        if found and found.takes_prose and words[1:]:
            break
        found, rest = child, "".join(words[1:])
    if found is None:
        name = words[0] if words else ""
        close = _meant(name.lower(), {path[0] for path in commands})
        raise UsageError(
            f"There is no command /{name}.{f' Did you mean /{close}?' if close else ''} See /help."
        )
    if rest and not found.usage:
        forms = ", ".join(path[-1] for path in commands if path[:-1] == found.path)
        hint = f"Its forms: {forms}." if forms else "It takes no arguments."
        raise UsageError(f"{found.name} has no form {rest.split()[0]}. {hint} See /help {found.path[0]}.")
    return found, rest


def _meant(typed: str, names: set[str]) -> str | None:
    """The command that another agent calls `typed`, or the only one that it starts or is one slip away from."""
    from rapidfuzz.distance import OSA

    near = [
        n
        for n in names
        if len(typed) > 2 and (n.startswith(typed) or (n[0] == typed[0] and OSA.distance(n, typed) == 1))
    ]
    return _ELSEWHERE.get(typed) or (near[0] if len(near) == 1 else None)


async def execute(bench: Workbench, line: str) -> Result:
    """Run a command line that the user typed or chose. Never pass it text from a model or a tool."""
    if "\0" in line or well_formed(line) != line:
        raise UsageError("A command must be UTF-8 text without NUL characters.")
    found, rest = resolve(line, bench)
    invocation = Invocation(bench, found, rest)
    for guard in _guards:
        guard(invocation)
    try:
        return await found.handler(invocation)
    except OSError as error:  # a name that is too long, a folder that is closed to us, a full disk
        place = f" ({error.filename})" if error.filename else ""
        raise UsageError(f"{found.name} failed: {error.strerror or error}{place}.") from error
