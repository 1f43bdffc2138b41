"""Recognizing the variants of a command that destroy something."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree")
_VERB = re.compile(
    r"(\w+[:-])?(rmi?|rb|mv|remove|del|delete|destroy|terminate|drop\w*|purge|prune|wipe|erase|reset|flush\w*"
    r"|truncate|uninstall|unpublish|yank|kill|down|rollback|drain|clean|clear)([:-].*)?",
    re.IGNORECASE,
)
_OPTION = re.compile(
    r"--?(force|delete|destroy|remove|prune|purge|hard|mirror|overwrite|clear|wipe)([-=].*)?"
)
_STATEMENT = re.compile(r"\b(drop|truncate) \w|\bdelete from\b|^(-X|--request=)?delete$", re.IGNORECASE)
# By git's subcommand, an argument with which it discards commits, branches, tags or stashes.
_AGAINST_HISTORY = {
    **dict.fromkeys(("rebase", "filter-branch", "filter-repo", "gc", "prune", "update-ref", "replace"), ".*"),
    "commit": "--amend",
    "branch": r"-\w*[DfMC]\w*|--force",
    "tag": r"-\w*[df]\w*|--delete|--force",
    "stash": "drop|clear",
    "reflog": "expire|delete",
    "reset": "--hard|--merge|--keep",
    "checkout": "-B",
    "switch": "-C|--force-create",
    "worktree": "remove|prune",
}
# The same for what else it discards: uncommitted work, or something on a remote.
_AGAINST_WORK = {
    **dict.fromkeys(("restore", "clean", "rm"), ".*"),
    "checkout": r"--|-\w*[fp]\w*|--(force|ours|theirs|patch|pathspec-from-file.*)",
    "switch": "-f|--force|--discard-changes",
    "push": r"-\w*[fd]\w*|--(force.*|delete|mirror|prune)|[+:].*",
    "fetch": r"-\w*[fpP]\w*|--(force|prune.*)|\+.*",
    "branch": r"-\w*d\w*|--delete",
    "pull": r"-f|--force",
    "mv": "-f|--force",
    "remote": "remove|rm|prune",
    "submodule": "deinit|foreach|-f|--force",
    **dict.fromkeys(("merge", "cherry-pick", "revert", "am"), "--abort"),
}


def git_parts(words: Sequence[str]) -> tuple[str, list[str]]:
    """A git command's subcommand and that one's arguments. Empty for any other command."""
    rest = list(words[1:]) if Path(words[0]).name == "git" else []
    while rest and rest[0].startswith("-"):
        del rest[: 1 + (rest[0] in _GIT_OPTIONS_WITH_VALUE)]
    return (rest[0], rest[1:]) if rest else ("", [])


def rewrites_history(words: Sequence[str], folder: Path) -> bool:
    subcommand, arguments = git_parts(words)
    if subcommand == "reset":
        before_paths = arguments[: arguments.index("--")] if "--" in arguments else arguments
        if any(
            word != "HEAD" and word[:1] != "-" and not _names_files(word, folder) for word in before_paths
        ):
            return True  # it moves the branch
    return _has(_AGAINST_HISTORY, subcommand, arguments)


def is_destructive(words: Sequence[str], folder: Path) -> bool:
    """Whether the command removes or overwrites something, as far as its words tell."""
    subcommand, arguments = git_parts(words)
    if not subcommand:
        verbs = [word for word in words[1:] if not word.startswith("-")][:5]
        return any(map(_VERB.fullmatch, verbs)) or any(
            _OPTION.fullmatch(w) or _STATEMENT.search(w) for w in words[1:]
        )
    if subcommand == "checkout" and "-b" not in arguments:
        operands = [word for word in arguments if not word.startswith("-")]
        if len(operands) > 1 or any(_names_files(word, folder) for word in operands):
            return True
    return rewrites_history(words, folder) or _has(_AGAINST_WORK, subcommand, arguments)


def _has(table: dict[str, str], subcommand: str, arguments: Sequence[str]) -> bool:
    if subcommand not in table:
        return False
    # git takes any unambiguous start of a long option.
    options = re.findall(r"(?<![\w-])--[a-z-]+", table[subcommand]) + ["--force"] * (
        "force" in table[subcommand]
    )
    shortened = any(len(word) > 3 and option.startswith(word) for word in arguments for option in options)
    return shortened or any(re.fullmatch(table[subcommand], word) for word in (*arguments, ""))


def _names_files(word: str, folder: Path) -> bool:
    return bool(re.search(r"[*?]|^:", word)) or os.path.lexists(folder / word)
