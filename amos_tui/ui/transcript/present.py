"""Turning events and command results into transcript blocks."""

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
from amos_tui.schema.events.tools import USER_SHELL, ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.text import displayable, one_line, plural, short_count, short_size
from amos_tui.schema.tokens import estimate_text
from amos_tui.state.spend import cost_label
from amos_tui.ui.draw.code import code_block
from amos_tui.ui.draw.diffs import diff_lines
from amos_tui.ui.draw.lines import (
    MARK_ROLES,
    PAGE_CHARACTERS,
    Line,
    Span,
    chop,
    clip,
    fit,
    hang,
    page_starts,
    paragraph,
    spread,
    with_role,
)
from amos_tui.ui.draw.markdown import markdown_lines
from amos_tui.ui.draw.splitter import Piece, Splitter
from amos_tui.ui.draw.tables import table_lines
from amos_tui.ui.transcript.blocks import Block, Look

if TYPE_CHECKING:
    from amos_tui.commands.results import Table, Text

FOLDED_DIFF_LINES = 12
FOLDED_ERROR_LINES = 3
FOLDED_PROMPT_LINES = 16
FOLDED_END_LINES = 6  # of those: the question follows a paste, and the verdict ends a command's output
_LEVELS = {"info": ("· ", "muted"), "warning": ("! ", "warning"), "error": ("✗ ", "error")}
_GUTTER: Span = ("│ ", "faint decor")


def event_blocks(logged: Logged) -> list[Block]:
    seq = logged.seq
    match event := logged.event:
        case UserSaid():
            return _paged(event.text, seq, partial(_prompt, event), _prompt_lines)
        case ModelReplied():
            return reply_blocks(event, seq, split(event.message.text))
        case ToolFinished():
            return [
                Block(
                    partial(_tool, event),
                    seq,
                    source=event.text,
                    evidence=event.evidence,
                    sub_run=event.sub_run,
                    tool=True,
                )
            ]
        case ContextAdded() if event.kind == "attachment":
            return [
                Block(partial(_attachment, event), seq, source=event.text, evidence=event.evidence, tool=True)
            ]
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

    return _paged(text, seq, opening, lines) if text.strip() else []


def _paged(
    text: str, seq: int, opening: Callable[[str, Look], list[Line]], lines: Callable[[str, int], list[Line]]
) -> list[Block]:
    """Make a block for each page of a text, so that only those in view are laid out.

    When folded, only the first block shows.
    """
    first, *rest = pairwise([*page_starts(text), len(text)])

    def page(start: int, end: int) -> str:
        return text[start:end] if end == len(text) else text[start:end].removesuffix("\n")

    def later(start: int, end: int, look: Look) -> list[Line]:
        return lines(page(start, end), look.width) if look.expanded else []

    return [
        Block(lambda look: opening(page(*first), look), seq, source=text),
        *(Block(partial(later, *bounds), seq, gap=False) for bounds in rest),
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


def tool_line(mark: Span, tool: str, summary: str, detail: list[Span], right: str, width: int) -> Line:
    tool = tool.replace("__dot__", ".").replace("__col__", ":")  # as a worker's file names it
    ending = [*detail, (f"  {right}", "muted decor")]
    return spread(
        [mark, (f" {one_line(tool, 40)} ", "bold"), (one_line(summary, 400), "muted")], ending, width
    )


def output_lines(text: str, width: int) -> list[Line]:
    return hang(chop([(displayable(text), "muted")], width - 2), _GUTTER, _GUTTER)


def _folded(lines: list[Line], most: int, look: Look, tail: int = 0) -> list[Line]:
    """Cut `lines` to `most` and a fold marker, unless expanded. `tail` of those kept come from the end."""
    if look.expanded or len(lines) <= most + 1:
        return lines
    fold = ((f"  … {plural(len(lines) - most, 'more line')} · ^o expands", "faint decor"),)
    return [*lines[: most - tail], fold, *lines[len(lines) - tail :]]


def _prompt(event: UserSaid, first_page: str, look: Look) -> list[Line]:
    lines = paragraph(first_page, "", look.width - 3)
    if look.expanded or len(event.text) <= PAGE_CHARACTERS:
        lines = _folded(lines, FOLDED_PROMPT_LINES, look, FOLDED_END_LINES)
    else:
        fold = ((f"  … {short_size(len(event.text.encode()))} in all · ^o expands", "faint decor"),)
        ending = paragraph(event.text[-PAGE_CHARACTERS:], "", look.width - 3)[-FOLDED_END_LINES:]
        lines = [*lines[: FOLDED_PROMPT_LINES - FOLDED_END_LINES], fold, *ending]
    head: Line = (("you, steering" if event.steering else "you", "primary bold decor"),)
    return _edged([head, *lines], look.width)


def _prompt_lines(page: str, width: int) -> list[Line]:
    return _edged(paragraph(page, "", width - 3), width)


def _edged(lines: list[Line], width: int) -> list[Line]:
    return [with_role(fit((("▌ ", "primary decor"), *line), width), "on-surface") for line in lines]


def _attachment(event: ContextAdded, look: Look) -> list[Line]:
    right = f"e{event.evidence} {short_count(estimate_text(event.text)):>5}"
    line = tool_line(("+", "accent"), "attached", event.label, [], right, look.width)
    return [line, *(output_lines(event.text, look.width) if look.expanded else ())]


def _tool(event: ToolFinished, look: Look) -> list[Line]:
    outcome, role = event.outcome, MARK_ROLES[event.outcome.mark]
    plain = outcome.completion == "settled" and outcome.status in ("succeeded", "failed")
    facts = [
        outcome.detail
        if plain
        else f"became {outcome.detail}"
        if outcome.status == "running"
        else outcome.label,
        f"{event.seconds:.1f} s" if (event.seconds or 0) >= 1 else "",
    ]
    detail = [(" · ".join(filter(None, facts)), "muted" if outcome.ok else role)]
    right = (f"e{event.evidence} " if event.evidence else "") + f"{short_count(estimate_text(event.text)):>5}"
    lines = [tool_line((outcome.mark, role), event.tool, event.summary, detail, right, look.width)]
    body = event.text.partition("\n")[2] if event.evidence or not outcome.ok else event.text
    if event.diff:
        lines += _folded(
            diff_lines(displayable(event.diff), look.width, event.summary), FOLDED_DIFF_LINES, look
        )
    elif look.expanded:
        lines += output_lines(body, look.width)
    elif event.tool == USER_SHELL:
        lines += _folded(output_lines(body, look.width), FOLDED_PROMPT_LINES, look, FOLDED_END_LINES)
    elif not outcome.ok:
        ending = "\n".join(filter(str.strip, body[-2000:].split("\n")))
        lines += hang(paragraph(ending, "muted", look.width - 2)[-FOLDED_ERROR_LINES:], _GUTTER, _GUTTER)
    if event.changed and not event.diff:
        lines.append(_changed_files(event, look.width))
    if share := event.share_shown:
        lines.append(
            clip([(f"  showing the model {share}; e{event.evidence} has it all", "faint")], look.width)
        )
    if outcome.completion == "unknown":
        lines += hang(
            paragraph("It may have taken effect. Check before trying again.", role, look.width - 2),
            ("  ", ""),
        )
    if event.notice and not (event.tool == USER_SHELL and event.notice in body):
        lines += hang(paragraph(event.notice, "muted", look.width - 2), ("  ", ""))
    return lines


def _changed_files(event: ToolFinished, width: int) -> Line:
    count = len(event.changed) + event.more_changed
    names = one_line(", ".join(event.changed), 400) + ", …" * bool(event.more_changed)
    return clip(
        [(f"  changed {plural(count, 'file')}: " if count > 1 else "  changed ", "muted"), (names, "")], width
    )


def _run_end(event: RunEnded, seq: int) -> Iterator[Block]:
    if event.reason:
        yield notice(event.reason, "error" if event.status == "failed" else "warning", seq)
    seconds = "" if event.seconds is None else f"{event.seconds:.1f} s"
    cost = cost_label(event.cost, event.unpriced)
    again = "/retry tries again" if event.status == "failed" else ""
    facts = " · ".join(filter(None, [event.model, event.route_reason, cost, seconds, again]))
    yield Block(lambda look: [clip([(one_line(facts, 300), "faint decor")], look.width)], seq, gap=False)


def _window_edit(event: WindowEdited, look: Look) -> list[Line]:
    sizes = (
        f" · {short_count(event.before)} → {short_count(event.after)}" if event.before != event.after else ""
    )
    undo = " · /context undo" if event.after < event.before and event.cause not in ("purge", "redo") else ""
    summary = one_line(event.summary, max(20, look.width - len(f"── {sizes}{undo} ")))
    text = f"── {summary}{sizes}{undo} "
    return [clip([(text, "secondary"), ("─" * max(0, look.width - len(text)), "faint decor")], look.width)]


def _table(table: "Table", look: Look) -> list[Line]:
    lines = paragraph(table.title, "accent bold", look.width) if table.title and table.rows else []
    if table.rows:
        header = [((one_line(name), "muted"),) for name in table.columns]
        rows = [[((displayable(str(cell)), ""),) for cell in row] for row in table.rows]
        lines += table_lines(header, rows, look.width)
    return lines + (paragraph(table.note, "muted", look.width) if table.note else [])
