"""Turning events and command results into transcript blocks."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import (
    ContextAdded,
    ModelReplied,
    Noticed,
    Rerouted,
    RunEnded,
    TaskEdited,
    UserSaid,
)
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.models import USUAL_REASON
from amos_tui.schema.text import displayable, one_line, plural, short_count, short_size
from amos_tui.state.spend import cost_label
from amos_tui.ui.draw.code import code_block
from amos_tui.ui.draw.diffs import diff_lines
from amos_tui.ui.draw.lines import (
    PAGE_CHARACTERS,
    Line,
    clip,
    fit,
    hang,
    page_starts,
    paragraph,
    width_of,
    with_role,
)
from amos_tui.ui.draw.markdown import markdown_lines
from amos_tui.ui.draw.splitter import Piece, Splitter
from amos_tui.ui.draw.tables import table_lines
from amos_tui.ui.transcript.blocks import Block, Look
from amos_tui.ui.transcript.reads import only_reads
from amos_tui.ui.transcript.tool_rows import attachment_lines, expanded_diff_lines, more_marker, tool_lines

if TYPE_CHECKING:
    from amos_tui.commands.results import Table, Text

PROMPT_LINES = 16  # of a long prompt, until it is expanded
PROMPT_END_LINES = 6  # of those: the question follows a paste
_LEVELS = {"info": ("· ", "muted"), "warning": ("! ", "warning"), "error": ("✗ ", "error")}
_NOT_ROUTED = (USUAL_REASON, "no rule matched", "your choice")  # reasons that say only that no route chose
_BY_HAND = ("pin", "drop", "restore", "edit", "undo", "rewind", "redo", "purge")  # any other cause compacts


def event_blocks(logged: Logged) -> list[Block]:
    seq = logged.seq
    match event := logged.event:
        case UserSaid():
            return _paged(event.text, seq, partial(_prompt, event), _prompt_lines)
        case ModelReplied():
            return reply_blocks(event, seq, split(event.message.text))
        case ToolFinished():
            return _tool_blocks(event, seq)
        case ContextAdded() if event.kind == "attachment":
            layout = partial(attachment_lines, event)
            return [Block(layout, seq, source=event.text, evidence=event.evidence, expands=True)]
        case ContextAdded():
            return [notice(f"AMOS told the model: {event.label}", "info", seq)]
        case RunEnded():
            return list(_run_end(event, seq))
        case Noticed():
            return [notice(event.text, event.level, seq)]
        case Rerouted():
            return [notice(f"Now on {event.route.target.model}: {event.route.reason}", "warning", seq)]
        case TaskEdited():
            return [notice(f"Task: {event.summary}. It applies from the next request.", "info", seq)]
        case WindowEdited():
            return [Block(partial(_window_edit, event), seq)]
    return [notice(event.headline(), "info", seq)] if event.headline() else []


def _tool_blocks(event: ToolFinished, seq: int) -> list[Block]:
    """A tool's row. A read has a place for a heading before it, and a long diff a block for each later page."""
    joins = only_reads(event)
    first, *later = pairwise([*page_starts(event.diff, whole_lines=True), len(event.diff)])
    row = Block(
        partial(tool_lines, event, first),
        seq,
        source=event.text,
        evidence=event.evidence,
        sub_run=event.sub_run,
        expands=True,
        joins=joins,
        read=event if joins else None,
    )
    if joins:
        return [Block(lambda look: (), seq, joins=True), row]
    return [row, *(Block(partial(expanded_diff_lines, event, page), seq, gap=False) for page in later)]


def split(text: str) -> list[Piece]:
    splitter = Splitter()
    return [*splitter.feed(text), splitter.tail]


def piece_block(piece: Piece, seq: int = 0, source: str | None = None) -> Block:
    return Block(
        lambda look: markdown_lines(piece.source, look.width),
        seq,
        source,
        gap=not piece.continues,
        answer=True,
    )


def reply_blocks(event: ModelReplied, seq: int, pieces: list[Piece]) -> list[Block]:
    blocks = reasoning_blocks(event.reasoning, seq)
    blocks += [
        piece_block(p, seq, None if n else event.message.text) for n, p in enumerate(pieces) if p.source
    ]
    if event.partial:
        blocks.append(notice("This answer was interrupted.", "warning", seq))
    return blocks


def reasoning_blocks(text: str, seq: int = 0) -> list[Block]:
    def lines(page: str, width: int, mark: str = "  ") -> list[Line]:
        return hang(paragraph(page, "muted italic", width - 2), (mark, "faint decor"))

    def opening(page: str, look: Look) -> list[Line]:
        if look.expanded:
            return lines(page, look.width, "▾ ")
        latest = one_line(text.strip()[-400:].rpartition("\n")[2], 400)
        return [clip([("▸ thought  ", "faint decor"), (latest, "muted italic")], look.width)]

    return _paged(text, seq, opening, lines, thought=True) if text.strip() else []


def _paged(
    text: str,
    seq: int,
    opening: Callable[[str, Look], list[Line]],
    lines: Callable[[str, int], list[Line]],
    *,
    thought: bool = False,
) -> list[Block]:
    """Make a block for each page of a text, so that only those in view are laid out.

    When collapsed, only the first block shows.
    """
    first, *rest = pairwise([*page_starts(text), len(text)])

    def page(start: int, end: int) -> str:
        return text[start:end] if end == len(text) else text[start:end].removesuffix("\n")

    def later(start: int, end: int, look: Look) -> list[Line]:
        return lines(page(start, end), look.width) if look.expanded else []

    return [
        Block(lambda look: opening(page(*first), look), seq, source=text, expands=thought, joins=thought),
        *(Block(partial(later, *bounds), seq, gap=False, joins=thought) for bounds in rest),
    ]


def notice(text: str, level: str, seq: int = 0) -> Block:
    mark, role = _LEVELS[level]
    return Block(lambda look: hang(paragraph(text, role, look.width - 2), (mark, role)), seq, source=text)


def result_blocks(result: "Text | Table", seq: int) -> list[Block]:
    from amos_tui.commands.results import Table

    if isinstance(result, Table):
        return [
            Block(partial(_table, result), seq, source="\n".join("\t".join(map(str, r)) for r in result.rows))
        ]
    text, syntax = displayable(result.text), result.syntax
    if syntax == "markdown":
        return [piece_block(piece, seq, None if n else text) for n, piece in enumerate(split(text))]

    def layout(look: Look) -> list[Line]:
        if syntax is None:
            return hang(paragraph(text, "", look.width - 2), ("» ", "accent decor"))
        return diff_lines(text, look.width) if syntax == "diff" else code_block(text, syntax, look.width)

    return [Block(layout, seq, source=result.text)] if text else []


def _prompt(event: UserSaid, first_page: str, look: Look) -> list[Line]:
    lines = paragraph(first_page, "", look.width - 3)
    start = lines[: PROMPT_LINES - PROMPT_END_LINES]
    if not look.expanded and len(event.text) > PAGE_CHARACTERS:
        ending = paragraph(event.text[-PAGE_CHARACTERS:], "", look.width - 3)[-PROMPT_END_LINES:]
        lines = [*start, more_marker(f"{short_size(len(event.text.encode()))} in all", look), *ending]
    elif not look.expanded and len(lines) > PROMPT_LINES + 1:
        marker = more_marker(plural(len(lines) - PROMPT_LINES, "more line"), look)
        lines = [*start, marker, *lines[-PROMPT_END_LINES:]]
    head: Line = (("you, during the run" if event.steering else "you", "primary bold decor"),)
    return _edged([head, *lines], look.width)


def _prompt_lines(page: str, width: int) -> list[Line]:
    return _edged(paragraph(page, "", width - 3), width)


def _edged(lines: list[Line], width: int) -> list[Line]:
    return [with_role(fit((("▌ ", "primary decor"), *line), width), "on-surface") for line in lines]


def _run_end(event: RunEnded, seq: int) -> Iterator[Block]:
    if event.reason:
        yield notice(event.reason, "error" if event.status == "failed" else "warning", seq)
    seconds = "" if event.seconds is None else f"{event.seconds:.1f} s"
    cost = cost_label(event.cost, event.unpriced)
    again = "/retry tries again" if event.status == "failed" else ""
    reason = "" if event.route_reason in _NOT_ROUTED else event.route_reason
    why = re.sub(r"^(?!fallback:)(\S+): ", r"route \1: ", reason)  # a rule's reason starts with a bare name
    facts = " · ".join(filter(None, [event.model, cost, seconds, why, again]))
    yield Block(lambda look: paragraph(one_line(facts, 300), "faint decor", look.width), seq)


def _window_edit(event: WindowEdited, look: Look) -> list[Line]:
    """A rule across the conversation that says what became of the window, with the particulars under it."""
    summary = one_line(re.sub(r"\b(folded|compacted)(?= [\d,]+ item)", "shortened", event.summary), 300)
    summary = summary[:1].upper() + summary[1:]
    sizes = f"from {short_count(event.before)} to {short_count(event.after)} tokens"
    if event.cause not in _BY_HAND:
        title, facts = f"Compacted {sizes}", [summary, "/uncompact reverses it"]
    else:
        shrank = event.after < event.before and event.cause not in ("purge", "redo")
        title, facts = summary, [f"The window went {sizes}"] * (event.before != event.after)
        facts += ["/context undo reverses it"] * shrank
    *above, last = hang(paragraph(title, "secondary", look.width - 4), ("── ", "faint decor"))
    rule = (*last, (" " + "─" * (look.width - width_of(last) - 1), "faint decor"))
    under = paragraph(" · ".join(facts), "muted", look.width - 3) if facts else []
    return [*above, rule, *hang(under, ("   ", "decor"))]


def _table(table: "Table", look: Look) -> list[Line]:
    lines = paragraph(table.title, "accent bold", look.width) if table.title and table.rows else []
    if table.rows:
        header = [((one_line(name), "muted"),) for name in table.columns]
        rows = [[((displayable(str(cell)), ""),) for cell in row] for row in table.rows]
        lines += table_lines(header, rows, look.width)
    return lines + (paragraph(table.note, "muted", look.width) if table.note else [])
