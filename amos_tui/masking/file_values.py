"""The values in a secret file's text. It goes line by line, so that it also reads a fragment or a diff."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amos_tui.masking.randomness import looks_random

UNNAMED = "value"
_OPEN = re.compile(
    r"(?i)[-+]?\d+(\.\d+)?|true|false|null|none|[\[\]{}(),|>+\s-]*|<<-?\w+|\[masked:[^\]]*\],?"
)
_NO_VALUE = re.compile(
    r"\s*(\[+[\w .\"/-]+\]+|-----(BEGIN|END) [A-Z0-9 ]+-----|[\w .\"-]+\{|</?[\w .?=\"-]+>|EO[FT])\s*"
)
_SETTING = re.compile(
    r"""[\s#;-]*(?:(?:export|set|setenv)\s+(?:-\w+\s+)?)?["']?(?P<name>//[^\s=]+|@?[\w.$/-]+(?::registry)?)["']?\s*(?:=|:(?=\s))\s*"""
)
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"(\s*:)?')
_QUOTED = re.compile(r"""(["'`])((?:(?!\1)[^\\]|\\.)*+)\1\s*,?\s*(#.*)?$""")
_LOGIN = re.compile(r"\b(machine|login|password|account)\s+(\S+)")
_ELEMENT = re.compile(r"<([\w.-]+)[^<>]*>([^<>]+)</")


class Value(NamedTuple):
    """A value's name, and its place in its line."""

    name: str
    start: int
    end: int


def values_in(line: str) -> Iterator[Value]:
    """The values of one line, but for numbers, true and false. A line of no known form is all one value."""
    for value in _parts(line.rstrip()):
        if not _OPEN.fullmatch(line[value.start : value.end]):
            yield value


def masked_line(line: str) -> str:
    for value in reversed(list(values_in(line))):
        line = f"{line[: value.start]}[masked:{value.name}]{line[value.end :]}"
    return line


def masked_text(text: str) -> str:
    return "\n".join(map(masked_line, text.split("\n")))


def masked_diff(hunks: str) -> str:
    return "\n".join(
        line if line.startswith("@@") else line[:1] + masked_line(line[1:]) for line in hunks.split("\n")
    )


def _parts(line: str) -> Iterator[Value]:
    bare = line.lstrip("\ufeff \t")
    if _NO_VALUE.fullmatch(bare):
        return
    if re.match(r'[{\[]\s*["{\[]|"(?:[^"\\]|\\.)*+"\s*(:|,|$)', bare):
        name = UNNAMED
        for string in _JSON_STRING.finditer(line):
            if string[2]:
                name = _label(string[1])
            else:
                yield Value(name, *string.span(1))
    elif (setting := _SETTING.match(line, len(line) - len(bare))) and _is_name(
        setting["name"], line[setting.end() :]
    ):
        name, start = _label(setting["name"]), setting.end()
        if quoted := _QUOTED.match(line, start):
            yield Value(name, *quoted.span(2))
        else:
            comment = None if line[start : start + 1] in "\"'" else re.search(r"\s+#\s", line[start:])
            yield Value(name, start, start + comment.start() if comment else len(line))
    elif bare.startswith(("#", ";", "// ")):
        for inner in re.finditer(r"(\w+)=(\S+)", line):
            yield Value(inner[1], *inner.span(2))
    elif pairs := [*_LOGIN.finditer(line)] * bool(_LOGIN.match(bare)) or [*_ELEMENT.finditer(line)]:
        yield from (Value(_label(pair[1]), *pair.span(2)) for pair in pairs)
    elif not re.fullmatch(r"[\w. -]+:", bare):
        yield Value(UNNAMED, len(line) - len(bare.removeprefix("- ")), len(line))


def _is_name(name: str, rest: str) -> bool:
    """False for a line of base64, whose padding looks like an equals sign."""
    return bool(rest.strip("=\"'")) or not ((len(name) > 15 and "_" not in name) or looks_random(name))


def _label(name: str) -> str:
    return re.sub(r"[^\w.-]", "", name.rpartition(":")[2])[:60] or UNNAMED
