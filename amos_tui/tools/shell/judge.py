"""Working out which permissions a command line needs before it may run."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from amos_tui.masking.secret_files import is_secret_file_name, is_secret_path
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.tools.git import names_programs
from amos_tui.tools.path_needs import to_read, to_write
from amos_tui.tools.shell.destructive import is_destructive
from amos_tui.tools.shell.grants import grant_for
from amos_tui.tools.shell.parse import Script, Word, parse
from amos_tui.tools.shell.reach import Reach, reach_of
from amos_tui.tools.shell.read_only import TAKES_NO_PATHS, is_read_only, searched_paths, searches_folders
from amos_tui.tools.tool import Need
from amos_tui.tools.workspace import Workspace

MAX_COMMAND_CHARACTERS = 4_000_000
MAX_PATHS = 5000
MAX_FOLDERS = 16
MAX_WRAPPERS = 4
MAX_FILES_SHOWN = 50
_PRINTERS = ("cat", "head", "tail", "sed", "nl", "bat", "less", "more", "tee")
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree")
_WRAPPER = re.compile(r"sudo|doas|env|command|exec|nohup|nice|time|timeout|setsid|xargs")
_CATASTROPHIC = re.compile(r"rm( -\S+)* (/|'/\*'|'~/?')( |$)|mkfs\S*( |$)|dd .*of=/dev/(?!null)")
_FORK_BOMB = re.compile(r":\(\)\s*\{\s*:\s*\|\s*:\s*&")


class Judgement(Value):
    """Whether a command line only reads, the permissions that it needs, and the commands in it."""

    read_only: bool
    needs: tuple[Need, ...]
    commands: tuple[str, ...]
    reach: Reach
    files: tuple[Path, ...] = ()  # those whose text it may print, or write from its own


def judge(command: str, workspace: Workspace, folder: Path | None = None) -> Judgement:
    """Work out what a command line needs. `folder` is where it starts, if not at the top of the workspace."""
    if len(command) > MAX_COMMAND_CHARACTERS:
        raise ToolError(f"A command takes up to {MAX_COMMAND_CHARACTERS:,} characters. Split it up.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    script = parse(command)
    commands = tuple(form for words in script.commands for form in _forms([word.text for word in words]))
    if _FORK_BOMB.search(command) or any(_CATASTROPHIC.match(form) for form in commands):
        raise ToolError("That command could destroy the system, so AMOS never runs it.")
    folders = [folder or workspace.root]  # a `cd` may or may not have happened, so paths are judged from each
    files = tuple(dict.fromkeys(islice(_files_shown(script, [*folders], workspace), MAX_FILES_SHOWN)))
    reach = reach_of(command, script, folders[0], workspace)
    needs = list(_against_the_blocklist(reach, workspace))
    if script.unclear:
        needs.append(
            Need(kind="command", subject=command, reason="runs a command that may do more than read")
        )
        return Judgement(read_only=False, needs=tuple(needs), commands=commands, reach=reach, files=files)
    needs += to_read(workspace, folders[0])
    for words in filter(None, script.commands):
        needs += _needs_of(words, folders, workspace)
    for word in script.inputs:
        needs += [need for path in _paths(word, folders, workspace) for need in to_read(workspace, path)]
    for word in script.outputs:
        needs += [need for path in _paths(word, folders, workspace) for need in to_write(workspace, path)]
        needs.append(Need(kind="command", subject=command, reason=f"redirects its output to {word.text}"))
    read_only = all(need.kind == "read" for need in needs)
    return Judgement(
        read_only=read_only, needs=tuple(dict.fromkeys(needs)), commands=commands, reach=reach, files=files
    )


def _against_the_blocklist(reach: Reach, workspace: Workspace) -> Iterator[Need]:
    """A need for each blocked path that the line plainly reads or changes, so that the rules refuse it."""
    if not (blocked := workspace.blocked()).rules:
        return
    unreadable = blocked.places("read")
    below = [path for path in unreadable if any(map(path.is_relative_to, (*reach.searched, *reach.removed)))]
    for path in (*reach.named, *reach.written, *filter(os.path.lexists, below)):
        if blocked.rule_against("read", path):
            yield Need(kind="read", subject=str(path), reason=f"reads {path}, which is blocked")
    below = [path for path in blocked.places("write") if any(map(path.is_relative_to, reach.removed))]
    for path in (*reach.written, *filter(os.path.lexists, below)):
        if blocked.rule_against("write", path):
            yield Need(kind="write", subject=str(path), reason=f"changes {path}, which is blocked")


def _files_shown(script: Script, folders: list[Path], workspace: Workspace) -> Iterator[Path]:
    words = [*script.inputs, *script.outputs]
    for program, *arguments in filter(None, script.commands[:MAX_FILES_SHOWN]):
        if program.text == "cd" and arguments:
            folders.append(workspace.resolve(arguments[0].text, folders[-1]))
        elif program.text in _PRINTERS:
            words += arguments[:MAX_FILES_SHOWN]
    for word in words:
        for folder in folders[-MAX_FOLDERS:]:
            names = _matches(word, folder) if word.is_pattern else [word.text]
            yield from (workspace.resolve(name, folder) for name in names if not name.startswith("-"))


def _forms(words: list[str], depth: int = 0) -> Iterator[str]:
    """The command, and those that it may wrap, so that `sudo` or `bash -c` does not hide one from a block."""
    yield shlex.join(words)
    if depth == MAX_WRAPPERS or not words:
        return
    name, inner = Path(words[0]).name, []
    if _WRAPPER.fullmatch(name):
        inner = [words[start:] for start in range(1, min(len(words), 12))]
    elif name == "git" and len(words) > 2 and words[1].startswith("-"):
        yield from _forms([name, *words[3 if words[1] in _GIT_OPTIONS_WITH_VALUE else 2 :]], depth + 1)
    elif name == "eval" or (name.endswith("sh") and len(words) > 2 and words[1].endswith("c")):
        line = " ".join(words[1:]) if name == "eval" else words[2]
        inner = [[word.text for word in command] for command in parse(line).commands]
    for command in inner:
        yield from _forms(command, depth + 1)


def _needs_of(words: list[Word], folders: list[Path], workspace: Workspace) -> list[Need]:
    texts = [word.text for word in words]
    subject, typed = shlex.join(texts), " ".join(word.source for word in words)
    destroys = any(is_destructive(texts, folder) for folder in folders)
    grant = subject if destroys and grant_for(texts) else grant_for(texts)
    runs = Need(kind="command", subject=subject, reason=f"runs {typed}", grant=grant, exact=destroys)
    # A file named like an option would become one.
    expanded = [
        name for word in words if word.is_pattern for folder in folders for name in _matches(word, folder)
    ]
    if (
        not is_read_only(texts)
        or len(expanded) >= MAX_PATHS
        or any(name.startswith("-") for name in expanded)
        or any(map(_may_match_parent, words))
    ):
        return [runs]
    if texts[0] == "uniq" and len(expanded) > 1:  # the second file would be its output
        return [runs]
    if texts[0] == "git" and any(names_programs(folder, workspace.root) for folder in folders):
        return [
            replace(runs, reason=f"runs {typed}, and with it programs that this repository's settings name")
        ]
    if texts[0] in TAKES_NO_PATHS and not expanded:
        return []
    paths = [path for word in words[1:] for path in _paths(word, folders, workspace)]
    if texts[0] == "cd":
        # `cd link/..` goes back along the link, and not to the parent of its target.
        names = expanded or [os.path.expanduser(texts[1])]  # noqa: PTH111
        named_so = [Path(os.path.normpath(folder / name)) for folder in folders for name in names]
        paths += [workspace.resolve(str(folder)) for folder in named_so]
        folders[:] = dict.fromkeys([*folders, *paths, *named_so])
        if len(folders) > MAX_FOLDERS:
            raise ToolError("The command changes folder too often to be checked. Split it up.")
    needs = [need for path in paths for need in to_read(workspace, path)]
    if searches_folders(texts) and not needs:
        named = len(folders) == 1 and any((folders[0] / name).exists() for name in searched_paths(texts))
        tops = [path for path in paths if path.is_dir()] + ([] if named else folders)
        hidden_too = texts[0] != "rg" or any(re.match(r"-\w*g|--glob", word) for word in texts)
        needs += [
            need
            for top in tops
            for path in islice(secrets_below(top, hidden_too), 1)
            for need in to_read(workspace, path)
        ]
    return needs


def _matches(word: Word, folder: Path) -> list[str]:
    return list(islice(glob.iglob(_widened(word), root_dir=folder), MAX_PATHS))  # noqa: PTH207


def _widened(word: Word) -> str:
    """The word as a glob with `*` for each `[...]`, since bash and Python read brackets differently."""
    return re.sub(r"\[[^/]*\]", "*", os.path.expanduser(word.text))  # noqa: PTH111


def _may_match_parent(word: Word) -> bool:
    """Whether a glob could expand to `..`, as `.*` does in bash before version 5.2."""
    parts = _widened(word).split("/") if word.is_pattern else []
    return any(part[:1] == "." and part != ".." and fnmatchcase("..", part) for part in parts)


def _paths(word: Word, folders: list[Path], workspace: Workspace) -> Iterator[Path]:
    """Every path that a word might name: itself, the value of an option, or the file in git's `REV:file`."""
    for folder in folders:
        names = {
            word.text,
            re.split("[=:]", word.text)[-1],
            *(_matches(word, folder) if word.is_pattern else ()),
        }
        if word.text.startswith("-") and not word.text.startswith("--") and len(word.text) > 3:
            names.add(word.text[2:])
        for name in names:
            path = workspace.resolve(name, folder)
            # A search pattern such as `/api/` looks like a path, but there is nothing there to read.
            if os.path.lexists(path) or workspace.holds(path) or word.is_pattern or name == word.text:
                yield path


def secrets_below(top: Path, hidden_too: bool) -> Iterator[Path]:
    """The secret files that a search of this folder would read. It blocks."""
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if name != ".git" and (hidden_too or name[0] != ".")]
        all_secret = is_secret_path(f"{folder}/name")  # a folder such as .aws
        for name in names:
            if (all_secret or is_secret_file_name(name) or name == "keys.toml") and (
                hidden_too or name[0] != "."
            ):
                yield Path(folder, name)
