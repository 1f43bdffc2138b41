"""The programs that only read, and the options with which that holds. Anything not listed needs approval."""

import re
from collections.abc import Sequence
from itertools import pairwise

# No option of these writes a file, runs a program, or reads a file that is not named in its arguments.
_HARMLESS = {
    *(
        "basename",
        "cat",
        "cd",
        "cmp",
        "column",
        "comm",
        "cut",
        "df",
        "dirname",
        "echo",
        "false",
        "fold",
        "head",
    ),
    *(
        "id",
        "nl",
        "nproc",
        "od",
        "paste",
        "pwd",
        "readlink",
        "realpath",
        "rev",
        "seq",
        "sleep",
        "stat",
        "tac",
    ),
    *("tail", "tr", "true", "uname", "which", "whoami"),
}
# Every option of these must match.
_OPTIONS = {
    "ls": r"-[1AaCcdFfGghiklmnopRrSstUuvXx]+|--(color|all|sort|time-style|group-directories-first)(=.*)?",
    "wc": r"-[clmwL]+",
    "du": r"-[abchkmsx]+|-d\d*|--max-depth=\d+",
    "tree": r"-[adfhisCFILP]+\d*|--(dirsfirst|gitignore|noreport)",
    "file": r"-[bi]+|--mime(-type)?",
    "sort": r"-[bdfghMnrsuVz]+|-[bdfghMnrsuVz]*[kt].*",
    "uniq": r"-[cdiu]+",
    "diff": r"-[abBciqsuwy]+|-[UC]\d*",
    "sha256sum": r"-b",
    "md5sum": r"-b",
    "grep": r"-[acEFHhIiLlnoPqrsvwxZz]*([ABCm]\d*|e.*)?|-\d+|--(color|include|exclude|exclude-dir)(=.*)?|--",
    "rg": r"-[acFHIiLlNnoPqSsUvwx]*([ABCmM]\d*|[egtT].*)?|--"
    r"|--(files|files-with-matches|count|glob|type|line-number|no-heading|color|max-count|fixed-strings)(=.*)?",
    "find": r"-(i?name|i?path|i?regex|type|maxdepth|mindepth|not|o|or|a|and|print0?|prune|size|empty|newer"
    r"|[acm](time|min)|perm|\d+\w?)",
    "sed": r"-n",
}
_GIT_READS = {
    "status",
    "diff",
    "log",
    "show",
    "blame",
    "ls-files",
    "ls-tree",
    "rev-parse",
    "shortlog",
    "describe",
}
_GIT_LISTS = {
    "branch": r"-[arv]+|--(show-current|list|all)",
    "remote": r"-v",
    "tag": r"-l|--list",
    "stash": "list",
}
_GIT_RISKY = re.compile(r"--(ou|ex[^c]|textc|no-in|cont|show-sig|help)|-[A-Za-z]*O|.*%G")
_SED_PRINT = re.compile(r"((\d+|\$)(,(\d+|\$))?p;?)+")
_TAKES_VALUE = re.compile(r"-\w*[ABCmMgtTU]|--(include|exclude|exclude-dir|glob|type|color|max-count)")
READERS = frozenset(_OPTIONS)
TAKES_NO_PATHS = {"echo", "basename", "dirname", "seq", "sleep", "tr", "which", "true", "false"}


def is_read_only(words: Sequence[str]) -> bool:
    program, *arguments = words
    options = [word for word in arguments if word.startswith("-") and word != "-"]
    operands = [word for word in arguments if word not in options]
    if program == "git":
        return _git_reads(arguments[1:] if arguments[:1] == ["--no-pager"] else arguments)
    if program == "cd":
        return len(operands) == 1 and not options and operands != ["-"]
    if program in _HARMLESS:
        return True
    if program not in _OPTIONS or not all(re.fullmatch(_OPTIONS[program], option) for option in options):
        return False
    if program == "sed":
        return bool(operands and _SED_PRINT.fullmatch(operands[0]))
    if program == "rg":
        return not any(re.fullmatch(r"-[A-Za-z]*L.*", option) for option in options)  # it follows links
    return program != "uniq" or len(operands) < 2  # a second operand is its output


def searches_folders(words: Sequence[str]) -> bool:
    """Whether the command prints the content of files that its arguments don't name."""
    if words[0] == "grep":
        return any(re.match(r"-[A-Za-z]*r", word) for word in words)
    return words[0] == "diff" or (words[0] == "rg" and "--files" not in words)


def searched_paths(words: Sequence[str]) -> list[str]:
    """The operands of a search that are surely paths: not its pattern, nor the value of an option."""
    operands = [
        word for before, word in pairwise(words) if word[:1] != "-" and not _TAKES_VALUE.fullmatch(before)
    ]
    return operands[1:]


def _git_reads(arguments: Sequence[str]) -> bool:
    if not arguments:
        return False
    command, *rest = arguments
    if command in _GIT_LISTS:
        return all(re.fullmatch(_GIT_LISTS[command], word) for word in rest) and (
            command != "stash" or bool(rest)
        )
    return command in _GIT_READS and not any(_GIT_RISKY.match(word) for word in rest)
