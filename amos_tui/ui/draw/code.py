"""Syntax highlighting of code."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING

from amos_tui.ui.draw.lines import Line, Span, chop, fit, with_role, wrap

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
_highlighting = ContextVar("highlighting", default=True)


@contextmanager
def without_highlighting() -> Iterator[None]:
    """Turn highlighting off, for a quick first paint: each language takes 10 ms or more to load."""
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


def syntax_of(file_name: str) -> str | None:
    """The name of the lexer for a file, going by its name."""
    name = file_name.rpartition("/")[2]
    return (
        _syntax_for(name[name.rfind(".") :] if "." in name else name)
        if name and _highlighting.get()
        else None
    )


@lru_cache(maxsize=256)
def _syntax_for(ending: str) -> str | None:
    from pygments.lexers import get_all_lexers

    wanted = {ending, f"*{ending}"}
    known = [
        names for _, names, patterns, _ in get_all_lexers(plugins=False) if names and wanted & {*patterns}
    ]
    return ending[1:] if any(ending[1:] in names for names in known) else known[0][0] if known else None


@lru_cache(maxsize=512)
def _role(token: object) -> str:
    return next((role for prefix, role in _ROLES.items() if str(token).startswith(prefix)), "")


def highlighted(code: str, syntax: str | None, width: int) -> list[Line]:
    """Lay code out as highlighted lines.

    `code` must be displayable already. `syntax` is a Pygments lexer's name; an unknown one gives plain text.
    """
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
