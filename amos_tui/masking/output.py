"""Masking a secret file's text where it shows in the output of a command or a tool.

The same line in another file is no secret, so each way of doing this needs a sign that the text is that file's.
"""

import re
from collections.abc import Sequence

from amos_tui.masking.file_values import UNNAMED, masked_line, masked_text, values_in
from amos_tui.masking.names import is_secret_name
from amos_tui.masking.secret_files import HINT, is_secret_path

_HINT = re.compile(HINT)
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_FILE_HEADER = re.compile(
    r"""diff (?:--git|--cc|-\S+) (?:.* )?"?(\S+?)"?$|(?:---|\+\+\+) "?([^\t"]+)"?(?:\t.*)?$"""
)
_HUNK_HEADER = re.compile(r"@@+ [-+\d, ]+ @@+")
_PLACE = r"([^\s:]{1,300}?)(?::\d+:|-\d+-|:))(.*)"
_FROM_A_SEARCH = (
    re.compile(f"({_PLACE}"),
    re.compile(rf"([\w./~^-]+:{_PLACE}"),
)  # git may put a revision first


def with_files_masked(text: str) -> str:
    """Mask the lines that the text itself gives to a secret file: in a diff, or after the file's name."""
    lines, secret, in_hunk = text.split("\n"), False, False
    for number, raw in enumerate(lines):
        line = _COLOUR.sub("", raw) if "\x1b" in raw else raw
        mark = line[:1]
        if line.startswith(("--- a/", "--- /", "diff ")):
            in_hunk = False
        if in_hunk and mark in ("+", "-", " ", "\\"):
            lines[number] = mark + masked_line(line[1:]) if secret and mark != "\\" else raw
        elif header := _FILE_HEADER.match(line):
            secret = is_secret_path((header[1] or header[2]).rstrip()) or (secret and mark == "+")
        elif hunk := _HUNK_HEADER.match(line):
            in_hunk, lines[number] = True, hunk[0] if secret else raw  # git quotes a nearby line there
        else:
            in_hunk = in_hunk and not line
            readings = (form.match(line) for form in _FROM_A_SEARCH) if _HINT.search(line, 0, 300) else ()
            if found := next((each for each in readings if each and _quotes_secret_file(each)), None):
                lines[number] = found[1] + masked_line(found[3])
    return "\n".join(lines)


def _quotes_secret_file(found: re.Match[str]) -> bool:
    """False for a message about the file, as in `.env: No such file`, for a count, and for code such as `a.key: b`."""
    is_prose = not found[1][-2].isdigit() and re.match(r" \S", found[3])
    return is_secret_path(found[2]) and not is_prose


def with_known_values_masked(text: str, files: Sequence[str], spared: Sequence[str]) -> str:
    """Mask these files in `text`. `spared` are the whole texts of ordinary files, which stay as they are."""
    if not files:
        return text
    for other in spared:
        if (
            other in text
            and text.count(other) == 1
            and not any(other in f"{f}\n" or f.strip() in other for f in files)
        ):
            before, _, after = text.partition(other)
            return other.join(with_known_values_masked(part, files, spared) for part in (before, after))
    lines = set()
    for file in map(str.strip, files):
        printed_whole = "\n" in file and file in text
        text = text.replace(file, masked_text(file)) if printed_whole else text
        lines |= {  # its plain settings in the rest of the text are then another file's
            line.strip()
            for line in file.split("\n")
            if not printed_whole or any(is_secret_name(value.name) for value in values_in(line))
        }
    return _with_lines_masked(text, lines)


def _with_lines_masked(text: str, lines: set[str]) -> str:
    """Mask the values of these lines where one stands in its line, after its name, or alone on a line."""
    for line in sorted(lines, key=len, reverse=True):
        if line in text and (masked := masked_line(line)) != line:
            text = re.sub(rf"(?m)(?<![\w/.]){re.escape(line)}(?=\s*$)", masked.replace("\\", "\\\\"), text)
    values = {(value.name, line[value.start : value.end]) for line in lines for value in values_in(line)}
    for name, value in sorted(values, key=lambda pair: -len(pair[1])):
        if value in text:
            literal, mask = re.escape(value), f"[masked:{name}]"
            before = r"^[ \t]*(?:\d+[\t:-])?[\"']?" if name == UNNAMED else rf"{re.escape(name)}\W{{1,8}}?"
            text = re.sub(rf"(?m)({before}){literal}(?!\w)", rf"\g<1>{mask}", text)
            text = re.sub(rf"(?m)^([ \t]*[\"']?){literal}(?=[\"']?\r?$)", rf"\g<1>{mask}", text)
    return text
