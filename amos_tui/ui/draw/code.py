"""Highlighted code, and diffs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING

from amos_tui.ui.draw.lines import BLANK, Line, Span, chop, fit, with_role, wrap

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_HIGHLIGHTED = 20_000  # characters; some lexers are far from linear
_ROLES = {
    "Token.Comment": "muted italic",
    "Token.Keyword.Type": "accent",
    "Token.Keyword.Constant": "warning",
    "Token.Keyword": "secondary",
    "Token.Operator.Word": "secondary",
    "Token.Literal.String": "success",
    "Token.Literal.Number": "warning",
    "Token.Name.Function": "primary",
    "Token.Name.Tag": "primary",
    "Token.Name.Class": "accent",
    "Token.Name.Builtin": "accent",
    "Token.Name.Decorator": "accent",
    "Token.Name.Attribute": "accent",
    "Token.Generic.Inserted": "success",
    "Token.Generic.Deleted": "error",
    "Token.Generic.Heading": "bold",
    "Token.Generic.Subheading": "primary",
}
_FILE_HEADER = re.compile(r"--- (a/|/dev/null$)|\+\+\+ (b/|/dev/null$)")
_highlighting = ContextVar("highlighting", default=True)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


@contextmanager
def without_highlighting() -> Iterator[None]:
    """For a first look: each language takes 10 ms or more to load."""
    token = _highlighting.set(False)
    try:
        yield
    finally:
        _highlighting.reset(token)


@lru_cache(maxsize=64)
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(name, stripnl=False, ensurenl=True)
    except ClassNotFound:
        return None


@lru_cache(maxsize=512)
def _role(token: object) -> str:
    return next((role for prefix, role in _ROLES.items() if str(token).startswith(prefix)), "")


def highlighted(code: str, syntax: str | None, width: int) -> list[Line]:
    """`code` must be displayable already. `syntax` is a Pygments lexer's name; an unknown one gives plain text."""
    wanted = _highlighting.get() and syntax != "text" and len(code) <= MAX_HIGHLIGHTED
    lexer = _lexer(syntax) if syntax and wanted else None
    if lexer is None:
        return chop([(code, "")], width)
    spans: list[Span] = []
    for token, text in lexer.get_tokens(code + "\n"):
        role = _role(token)
        if spans and (spans[-1][1] == role or text.isspace()):
            spans[-1] = (spans[-1][0] + text, spans[-1][1])
        else:
            spans.append((text, role))
    break_lines = wrap if syntax == "markdown" else chop  # prose breaks between words
    return break_lines(spans, width)[:-1]


def code_block(code: str, syntax: str | None, width: int) -> list[Line]:
    lines = highlighted(code, syntax, width - 2)
    return [with_role(fit(((" ", "decor"), *line), width), "on-surface") for line in lines]


def diff_lines(diff: str, width: int) -> list[Line]:
    """A unified diff, displayable already, with line numbers."""
    lines: list[Line] = []
    old = new = 1
    digits = max((len(found[2]) + 1 for found in _HUNK.finditer(diff)), default=2)
    for text in diff.split("\n"):
        mark = text[:1]
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            if lines and new > 1:
                lines.append((("⋮".rjust(digits), "faint decor"),))
        elif _FILE_HEADER.match(text):
            if mark == "-" and lines:
                lines.append(BLANK)
            lines += chop([(text, "bold")], width)
        elif mark in ("+", "-", " "):
            number = old if mark == "-" else new
            old, new = old + (mark != "+"), new + (mark != "-")
            ink, ground = {"+": ("success", "on-added"), "-": ("error", "on-removed"), " ": ("muted", "")}[
                mark
            ]
            for index, piece in enumerate(chop([(text[1:], "" if ground else ink)], width - digits - 3)):
                gutter = (f"{'' if index else number:>{digits}} ", "muted decor"), (f"{mark} ", ink)
                lines.append(with_role(fit((*gutter, *piece), width), ground))
        else:
            lines += chop([(text, "muted")], width)
    return lines
