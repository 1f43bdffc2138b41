"""The files that a git command would rewrite, which its words do not name.

Git that is stopped half way leaves a mixed tree, or work in the stash, so such a command must ask first.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from amos_tui.tools.git import names_programs, run_git
from amos_tui.tools.repository import repository_top
from amos_tui.tools.shell.destructive import git_parts

MOST_FILES = 5000


def files_git_writes(words: Sequence[str], folder: Path, workspace: Path) -> list[Path]:
    """It asks git, and so blocks."""
    questions = _questions(*git_parts(words), folder)
    if not (questions and (top := repository_top(folder))) or names_programs(folder, workspace):
        return []
    listed = b"".join(run_git(top, *question, workspace=workspace) or b"" for question in questions)
    return [top / os.fsdecode(name) for name in listed.split(b"\0")[:-1][:MOST_FILES]]


def _questions(subcommand: str, arguments: list[str], folder: Path) -> list[tuple[str, ...]]:
    operands = [word for word in arguments if not word.startswith("-")]
    differing = ("diff", "--name-only", "--no-renames", "--ignore-submodules", "-z")
    if subcommand == "stash" and operands[:1] in (["pop"], ["apply"]):
        return [("stash", "show", "--name-only", "--include-untracked", "-z")]
    if "--" in arguments[:-1] and arguments[-1] != ".":  # it names its files
        return []
    if subcommand == "stash" and operands[:1] not in (["list"], ["show"]):
        others = {"-u", "-a", "--include-untracked", "--all"}.intersection(arguments)
        return [(*differing, "HEAD"), *[("ls-files", "--others", "--exclude-standard", "-z")] * bool(others)]
    if subcommand in ("checkout", "restore") and "." in operands:
        return [differing]
    targets = [word for word in operands[-1:] if not os.path.lexists(folder / word)] + ["@{-1}"] * (
        "-" in arguments
    )
    spans = {
        "switch": "HEAD..{}",
        "checkout": "HEAD..{}",
        "merge": "HEAD...{}",
        "cherry-pick": "{}^!",
        "revert": "{}^!",
    }
    return [(*differing, spans[subcommand].format(target), "--") for target in targets if subcommand in spans]
