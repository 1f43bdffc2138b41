"""Rendering Markdown as lines."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from amos_tui.schema.evidence import CITED_PATTERN
from amos_tui.schema.text import displayable
from amos_tui.ui.draw.code import code_block
from amos_tui.ui.draw.lines import BLANK, Line, Span, divider, hang, wrap
from amos_tui.ui.draw.tables import table_lines

CITATION = re.compile(rf"\[(?:cite:)?({CITED_PATTERN})\]")
CITATION_ROLE = "accent underline"
_INLINE_ROLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "primary underline"}


@cache
def parser() -> MarkdownIt:
    """The shared Markdown parser.

    HTML and link definitions are off, so each top-level block means the same alone as in its text.
    """
    return MarkdownIt("js-default", {"maxNesting": 20}).disable("reference")


def markdown_lines(source: str, width: int) -> list[Line]:
    return _blocks(iter(parser().parse(displayable(source))), width)


def _blocks(tokens: Iterator[Token], width: int, spaced: bool = True) -> list[Line]:
    """Render blocks, consuming the tokens up to the one that closes the enclosing block."""
    lines: list[Line] = []
    for token in tokens:
        if token.nesting < 0:
            break
        block = _block(token, tokens, width)
        lines += [BLANK, *block] if lines and spaced else block
    return lines


def _block(token: Token, tokens: Iterator[Token], width: int) -> list[Line]:
    match token.type:
        case "paragraph_open" | "heading_open":
            role = {"p": "", "h1": "primary bold underline", "h2": "primary bold"}.get(token.tag, "bold")
            inline, _ = next(tokens), next(tokens)
            return wrap(_inline(inline, role), width)
        case "fence" | "code_block":
            syntax = next(iter(token.info.lower().split()), None)
            return code_block(token.content.removesuffix("\n"), syntax, width)
        case "bullet_list_open" | "ordered_list_open":
            return _list(token, tokens, width)
        case "blockquote_open":
            return hang(_blocks(tokens, width - 2) or [BLANK], ("▎ ", "faint decor"), ("▎ ", "faint decor"))
        case "table_open":
            return _table(tokens, width)
        case _:
            return [divider(width, "faint decor")]


def _list(opening: Token, tokens: Iterator[Token], width: int) -> list[Line]:
    lines: list[Line] = []
    start = opening.attrGet("start")
    for number, token in enumerate(tokens, 1 if start is None else int(start)):
        if token.nesting < 0:
            break
        marker = f"{number}. " if opening.tag == "ol" else "• "
        lines += hang(_blocks(tokens, width - len(marker), spaced=False) or [BLANK], (marker, "muted"))
    return lines


def _table(tokens: Iterator[Token], width: int) -> list[Line]:
    rows: list[list[Line]] = []
    right_aligned = []
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            right_aligned.append(token.attrGet("style") == "text-align:right")
        elif token.type == "inline":
            rows[-1].append(tuple(_inline(token, "")))
    return table_lines(rows[0], rows[1:], width, right_aligned)


def _inline(inline: Token, role: str) -> Sequence[Span]:
    spans: list[Span] = []
    roles, address, link_start = [role], "", 0
    for token in inline.children or ():
        name = token.type.rpartition("_")[0]
        if token.nesting > 0:
            roles.append(f"{roles[-1]} {_INLINE_ROLES.get(name, '')}")
            if name == "link":
                address, link_start = str(token.attrGet("href")), len(spans)
        elif token.nesting < 0:
            roles.pop()
            if name == "link" and address != "".join(text for text, _ in spans[link_start:]):
                spans.append((f" ({address})", "muted"))  # a link's text must not hide where it leads
        elif token.type == "code_inline":
            spans.append((token.content, f"{roles[-1]} accent"))
        elif token.type.endswith("break"):
            spans.append(("\n", ""))
        elif token.type == "image":
            spans.append((f"[image: {token.content}] ({token.attrGet('src')})", "muted"))
        else:
            for index, part in enumerate(CITATION.split(displayable(token.content))):
                spans.append((f"[{part}]", CITATION_ROLE) if index % 2 else (part, roles[-1]))
    return spans
