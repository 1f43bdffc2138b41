"""Running git for something that the user asked of a worktree."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from amos_tui.config.programs import find_program
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import UsageError
from amos_tui.tools.git import GUARDED_GIT

MOST_SAID = 2000  # characters
_AS_AMOS = {f"GIT_{who}_{part}": "amos" for who in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class GitError(UsageError):
    """Git failed. The message ends with what it said."""

    def __init__(self, subcommand: str, code: int, output: str, errors: str) -> None:
        super().__init__(f"git {subcommand} failed: {(output + errors).strip()[-MOST_SAID:]}")
        self.code, self.output = code, output


async def git(folder: Path, *words: str, given: str = "", as_user: bool = False) -> str:
    """Run git and return its output. It has no time limit, and a cancellation ends it.

    With `as_user`, the repository's hooks run, and a commit is the user's.
    """
    if not (program := find_program("git", folder)):
        raise UsageError("Worktrees need git, which is not installed.")
    process = await asyncio.create_subprocess_exec(
        program,
        *words,
        cwd=folder,
        env=os.environ | ({} if as_user else GUARDED_GIT | _AS_AMOS),
        stdin=PIPE if given else DEVNULL,
        stdout=PIPE,
        stderr=PIPE,
        start_new_session=True,  # so that nothing asks for a password over the screen
    )
    try:
        output, errors = map(os.fsdecode, await process.communicate(os.fsencode(given) or None))
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)  # on which git removes its locks
        await to_completion(process.wait())
        raise
    if process.returncode:
        raise GitError(words[0], process.returncode, output, errors)
    return output


async def names(folder: Path, subcommand: str, *words: str) -> list[str]:
    """The entries that a git command lists."""
    return (await git(folder, subcommand, "-z", *words)).split("\0")[:-1]


async def commit_of(folder: Path, name: str) -> str:
    """The id of the commit that `name` means, or nothing if there is none."""
    with suppress(GitError):
        return (await git(folder, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")).strip()
    return ""
