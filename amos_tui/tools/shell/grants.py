"""How much of a command a lasting approval covers."""

import re
import shlex
from pathlib import Path

from amos_tui.tools.shell.read_only import READERS

# What these do depends wholly on their arguments, so no prefix of theirs is offered as a grant.
_RUNS_ANYTHING = re.compile(
    r"(ba|z|da|k|fi)?sh|python[\d.]*|node|perl|ruby|php|env|sudo|doas|xargs|eval|exec|command|builtin|source|\."
    r"|nohup|nice|time|timeout|watch|setsid|stdbuf|ssh|g?awk|trap|printf|cd|pushd"
    r"|rm|mv|cp|ln|tee|dd|truncate|shred|tar|rsync|scp|curl|wget|chmod|chown"
)
_HAS_SUBCOMMANDS = re.compile(
    r"git|p?np[mx]|yarn|bunx?|deno|docker|podman|kubectl|cargo|uvx?|pip[x3]?|go|gh|glab|make|aws|gcloud|az|helm|terraform"
)
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:-]*")
# After these words, it is the next one that says what the command does.
_GROUP = re.compile(
    r"(aws|gh|glab) \S+|(gcloud|az)( \S+){1,2}|git (stash|remote|worktree|submodule|lfs)|uv (pip|tool|python)"
    r"|(docker|podman) (compose|container|image|volume|network|system|buildx)|kubectl (config|rollout)|go mod"
)


def grant_for(words: list[str]) -> str | None:
    """The grant to offer for a command, or None if none is safe.

    It is the program with its subcommand, such as `git commit`, or else the whole command.
    """
    length = _prefix_length(words)
    if length is None:
        return shlex.join(words) if _has_operand(words) else None
    return shlex.join(words[:length])


def is_whole_command(words: list[str]) -> bool:
    """Whether a grant of these words covers nothing longer: `rm -r build` must not cover `rm -r build src`."""
    return bool(words) and _prefix_length(words) is None and _has_operand(words)


def _has_operand(words: list[str]) -> bool:
    return words[1:] not in (["run"], ["exec"]) and any(not word.startswith("-") for word in words[1:])


def _prefix_length(words: list[str]) -> int | None:
    """How many words say what the command does. None if it takes all of them."""
    name = Path(words[0]).name
    runs_module = name.startswith("python") and words[1:2] == ["-m"]
    if _depends_on_arguments(name) and not runs_module:
        return None
    if runs_module or words[1:2] in (["run"], ["exec"]):
        return 3 if len(words) > 2 and not _is_open(words[2]) else None
    if len(words) > 1 and _SUBCOMMAND.fullmatch(words[1]):
        length = 2
        while _GROUP.fullmatch(" ".join([name, *words[1:length]])) and _SUBCOMMAND.fullmatch(
            "".join(words[length : length + 1])
        ):
            length += 1
        return length
    return None if _HAS_SUBCOMMANDS.fullmatch(name) else 1


def _is_open(word: str) -> bool:
    return word.startswith("-") or _depends_on_arguments(word)


def _depends_on_arguments(name: str) -> bool:
    """Whether what a program does depends on its arguments, so that no prefix of it can be granted.

    That includes programs that mostly read: they ask only when an option makes them do more.
    """
    return name in READERS or _RUNS_ANYTHING.fullmatch(name) is not None
