"""What a command line plainly touches, going by its words.

This decides what asks before it runs. It need not be complete, since the sandbox holds whatever it misses.
"""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

from amos_tui.schema.errors import ToolError
from amos_tui.tools.disk import read_bytes
from amos_tui.tools.shell.destructive import git_parts
from amos_tui.tools.shell.git_writes import files_git_writes
from amos_tui.tools.shell.needs_more import what_more, what_more_of_git, writes_to_git
from amos_tui.tools.shell.parse import Script, Word, parse
from amos_tui.tools.shell.read_only import TAKES_NO_PATHS, searched_paths
from amos_tui.tools.workspace import Workspace

MOST_COMMANDS, MOST_PATHS, MOST_NESTED = 300, 5000, 3
LONGEST_PATH, LARGEST_SCRIPT = 1024, 100_000
_WRAPPER = re.compile(r"sudo|doas|env|command|exec|nohup|nice|time|timeout|setsid|stdbuf|xargs")
_BEFORE_THE_WRAPPED = re.compile(r"-.*|[\d.]+[smh]?|\w+=.*|\{\}", re.DOTALL)
_SHELL = re.compile(r"(ba|z|da)?sh")
_REMOVES = ("rm", "rmdir", "unlink", "shred", "truncate")
_WRITES = ("touch", "mkdir", "tee", "chmod", "chown")
_WRITES_ITS_LAST = ("cp", "ln", "install", "rsync", "mv")
_LOOKS_AROUND = ("cd", "ls", "find", "du", "tree", "grep", "rg")


@dataclass
class Reach:
    """The paths that a command line names, by what it does with them, and what else it needs."""

    named: list[Path] = field(default_factory=list)  # those that exist
    written: list[Path] = field(default_factory=list)  # or removed
    removed: list[Path] = field(default_factory=list)  # with all below them
    amended: list[Path] = field(default_factory=list)  # of the written: what they hold is kept or edited
    searched: list[Path] = field(default_factory=list)  # folders whose files it may print
    more: list[str] = field(default_factory=list)  # why the sandbox will not do, as phrases that follow "it"
    writes_to_git: bool = False
    commands: list[list[str]] = field(default_factory=list)  # without wrappers such as `env` or `bash -c`

    @property
    def replaced(self) -> list[Path]:
        """The paths whose content it throws away, whatever that is."""
        return list(Counter(self.written) - Counter(self.amended))


def reach_of(command: str, script: Script, folder: Path, workspace: Workspace) -> Reach:
    """It blocks."""
    reader = _Reader(workspace, folder)
    reader.read(script, 0)
    reach = reader.reach
    in_background = re.search(r"(?<![&>|<])&(?![&>])", command[:LARGEST_SCRIPT]) is not None
    reach.more = list(dict.fromkeys(reach.more + what_more(reach.commands, starts_its_own=in_background)))
    return reach


class _Reader:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.reach = Reach()
        self._workspace, self._folder = workspace, folder
        self._left = MOST_PATHS
        self._new_repository = False

    def read(self, script: Script, depth: int) -> None:
        for words in filter(None, script.commands[:MOST_COMMANDS]):
            self._command(words, depth)
        self.reach.named += filter(os.path.lexists, self._paths(script.inputs))
        self.reach.written += self._paths(script.outputs)
        self.reach.amended += self._paths(script.appended)

    def _command(self, words: Sequence[Word], depth: int) -> None:
        reach = self.reach
        while words and _WRAPPER.fullmatch(Path(words[0].text).name):
            if "-v" in (word.text for word in words[1:2]):  # `command -v` only looks a program up
                return
            reach.commands.append([word.text for word in words])
            words = words[
                1 + len([*takewhile(lambda word: _BEFORE_THE_WRAPPED.fullmatch(word.text), words[1:])]) :
            ]
        if not words:
            return
        texts = [word.text for word in words]
        name, operands = Path(texts[0]).name, [word for word in words[1:] if not word.text.startswith("-")]
        reach.commands.append(texts)
        if (
            _SHELL.fullmatch(name)
            and len(texts) > 2
            and re.fullmatch(r"-\w*c", texts[1])
            and depth < MOST_NESTED
        ):
            self.read(parse(texts[2]), depth + 1)
            return
        paths = [] if name in TAKES_NO_PATHS else self._paths(operands)
        programs = self._paths(words[:1]) if "/" in texts[0] else []
        reach.named += (
            p for p in (*programs, *paths) if os.path.lexists(p) and (p.name or name in _LOOKS_AROUND)
        )
        if name == "cd":
            self._folder = paths[0] if paths else self._folder if operands else Path.home()
        elif name == "git":
            self._git(texts, paths)
        elif name == "rg" or (
            name in ("grep", "diff") and any(re.match(r"-[A-Za-z]*[rR]|--recursive", t) for t in texts)
        ):
            says_where = any(os.path.lexists(self._folder / given) for given in searched_paths(texts))
            reach.searched += [*filter(os.path.isdir, paths), *[self._folder] * (not says_where)]
        elif _SHELL.fullmatch(name) or name.endswith(".sh"):
            self._script(paths[:1] if _SHELL.fullmatch(name) else programs)
        else:
            self._changes(name, texts, operands, paths)

    def _changes(self, name: str, texts: Sequence[str], operands: Sequence[Word], paths: list[Path]) -> None:
        reach = self.reach
        if name in _REMOVES or name == "mv":
            # These act on a link itself, and not on where it leads.
            gone = self._paths(operands[:-1] if name == "mv" else operands, follow=False)
            reach.removed += gone
            reach.written += gone
        if name in _WRITES:
            reach.written += paths[name.startswith("ch") :]
            reach.amended += paths if name != "tee" or "-a" in texts else ()
        elif name in _WRITES_ITS_LAST:
            reach.written += paths[-1:]
            reach.amended += filter(os.path.isdir, paths[-1:])
        elif name in ("sed", "perl") and any(re.match(r"-[a-zE]*i|--in-place", text) for text in texts):
            reach.written += filter(os.path.isfile, paths)
            reach.amended += paths

    def _git(self, texts: Sequence[str], paths: list[Path]) -> None:
        reach, (subcommand, arguments) = self.reach, git_parts(texts)
        self._new_repository |= subcommand in ("init", "clone") and not (self._folder / ".git").exists()
        if self._new_repository or self._folder.is_relative_to("/tmp") > self._workspace.holds(self._folder):
            return
        reach.writes_to_git |= writes_to_git(texts)
        reach.written += files_git_writes(texts, self._folder, self._workspace.root)
        reach.more += filter(None, [what_more_of_git(texts, self._folder)])
        if subcommand in ("show", "cat-file"):
            stored = (word.partition(":")[2] for word in arguments if ":" in word and word[0] != "-")
            named = (self._workspace.resolve(name, self._folder) for name in stored if name)
            reach.named += [path for path in named if self._workspace.blocked().rule_against("read", path)]
        elif subcommand == "grep":
            reach.searched.append(self._folder)
        elif subcommand == "clean" and "--dry-run" not in arguments:
            letters = "".join(word for word in arguments if re.fullmatch(r"-\w+", word))
            if "x" in letters.lower() and "n" not in letters:
                reach.removed += [*filter(os.path.lexists, paths)] or [self._folder]

    def _script(self, paths: Sequence[Path]) -> None:
        """Let a script that the line names use git as the line itself could."""
        for path in filter(self._workspace.holds, paths):
            try:
                text = (read_bytes(path, LARGEST_SCRIPT) or b"").decode(errors="replace")
            except (ToolError, OSError):
                continue
            commands = (
                [[word.text for word in words] for words in parse(text).commands if words]
                if "git " in text
                else []
            )
            if not any(
                what_more_of_git(words, self._folder) or words[0] in (*_REMOVES, "mv") for words in commands
            ):
                self.reach.writes_to_git |= any(map(writes_to_git, commands))

    def _paths(self, words: Sequence[Word], *, follow: bool = True) -> list[Path]:
        names = list(islice(self._names(words), self._left))
        self._left -= len(names)
        paths, resolve = [], self._workspace.resolve
        for name in names:
            above, last = os.path.split(name)
            whole = follow or last in ("", ".", "..", "~")
            paths.append(resolve(name, self._folder) if whole else resolve(above, self._folder) / last)
        return paths

    def _names(self, words: Sequence[Word]) -> Iterator[str]:
        for word in words:
            text = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", word.text)
            if not text or len(text) > LONGEST_PATH or re.search(r"[$`\n]", text):
                continue
            if word.is_pattern:
                yield from glob.iglob(os.path.expanduser(text), root_dir=self._folder)  # noqa: PTH111, PTH207
            else:
                yield text
