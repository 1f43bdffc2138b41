"""Masking a secret file's earlier versions, which git prints without the file's name."""

import re
from collections.abc import Iterable

from amos_tui.masking.file_values import UNNAMED, masked_line, masked_text, values_in
from amos_tui.masking.names import is_secret_name
from amos_tui.masking.secret_files import is_secret_path

_SHOWN = re.compile(r"""\bgit\b.*?\b(?:show|cat-file)\b.*?[\s"'][\w@{}~^./-]*:([^\s"'\\;|&]+)""")
_BLAMED = re.compile(r"\bgit\b[^;|&]*?\b(?:blame|annotate)\b([^;|&]*)")
_FILTERED_DIFF = re.compile(r"\bgit\b[^;|&]*?\b(?:log|show|diff)\b[^;|&]*(?:2>&1 *)?\|")
_SEVERAL_COMMANDS = re.compile(r";|&&")
_BLAME_LINE = re.compile(r"(?m)^(\^?[0-9a-f]{7,40}\s.*?\s\d+\) ?)(.*)")


def reads_history(command: str) -> bool:
    return "git" in command and (_shows(command) or _blames(command) or bool(_FILTERED_DIFF.search(command)))


def with_history_masked(text: str, command: str, files: Iterable[str]) -> str:
    """Mask what `command` printed of secret files. `files` are their present texts, which give the names."""
    if _blames(command):
        return _BLAME_LINE.sub(lambda line: line[1] + masked_line(line[2]), text)
    if not _shows(command):  # a filter has taken away the diff's headers
        names = {v.name for file in files for line in file.split("\n") for v in values_in(line)}
        secret = "|".join(re.escape(name) for name in names if is_secret_name(name)) or "(?!)"
        setting = rf"(?m)^((?:\d+[:-])?[-+ ])((?:export )?(?:{secret})=.*)"
        return re.sub(setting, lambda line: line[1] + masked_line(line[2]), text)
    if text.startswith("fatal: "):
        return text
    if not _SEVERAL_COMMANDS.search(re.sub(r"\bcd [^;&]+(;|&&)", "", command)):
        return masked_text(text)
    return "\n".join(  # the other commands' words are among them
        line if all(value.name == UNNAMED for value in values_in(line)) else masked_line(line)
        for line in text.split("\n")
    )


def _shows(command: str) -> bool:
    return any(map(is_secret_path, _SHOWN.findall(command)))


def _blames(command: str) -> bool:
    return any(
        is_secret_path(word.strip("\"'\\},")) for words in _BLAMED.findall(command) for word in words.split()
    )
