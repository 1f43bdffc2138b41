"""The next request as bars: shared by the Context pane and its zoomed view."""

import re
from collections.abc import Sequence
from heapq import nlargest

from amos_tui.context.budget import Budget
from amos_tui.schema.text import one_line, short_count
from amos_tui.state.session import SessionState
from amos_tui.state.window import Window
from amos_tui.ui.draw.lines import BLANK, Line, Span, clip, fit, spread

_INKS = {
    "tool results": "primary",
    "conversation": "accent",
    "instructions": "secondary",
    "tools": "muted",
    "task and notes": "warning",
    "attachments": "error",
    "receipts": "faint",
    "summary": "faint",
}
_STATUS = {"ok": ("", ""), "warning": (" filling", "warning"), "critical": (" full", "error")}
_UNSENT = ("draft", "reply")
LARGE_TOKENS = 200
_NAME_WIDTH, _FIGURE_WIDTH = 15, 7


def _unsent(component: str) -> bool:
    return component.startswith(_UNSENT)


def ink(component: str) -> str:
    """The colour role of a component.

    One that is not listed is part of the instructions, such as AGENTS.md.
    """
    return "success" if _unsent(component) else _INKS.get(component, "secondary")


def stacked_bar(budget: Budget, width: int) -> Line:
    """Draw the request's components as one bar.

    The whole width is the capacity, and the tick is where the next compaction is expected. What is unsent is
    shaded.
    """
    whole = max(budget.capacity, budget.total)
    cells: list[Span] = []
    tokens = 0
    for name, size in sorted(budget.rows.items(), key=lambda row: _unsent(row[0])):
        tokens += size
        least = len(cells) + 1 if _unsent(name) else 1
        reach = min(width, max(least, round(tokens * width / whole)))
        cells += [("▒" if _unsent(name) else "█", ink(name))] * (reach - len(cells))
    filled = len(cells)
    cells += [(" ", "on-panel")] * (width - filled)
    if cells and budget.next_fold:
        tick = min(width - 1, budget.next_fold * width // whole)
        cells[tick] = ("│", "warning on-panel" if tick >= filled else f"{cells[tick][1]} reverse")
    return tuple(cells)


def totals_line(budget: Budget, width: int) -> Line:
    word, role = _STATUS[budget.status]
    left = [
        (f"≈{short_count(budget.total)}", "bold"),
        (f" of {short_count(budget.capacity)} tokens", "muted"),
    ]
    return spread(left, [(f"{budget.share:.0%}{word}", f"bold {role}")], width)


def next_compaction_line(budget: Budget, width: int) -> Line:
    """Says what the bar's tick means."""
    if not budget.next_fold:
        return BLANK
    return clip(
        [("│ ", "warning"), (f"compacts near {short_count(budget.next_fold)} tokens", "faint")], width
    )


def largest_lines(window: Window, budget: Budget, width: int, room: int) -> list[Line]:
    """The window's largest items under a heading, if any is worth a look and there is room."""
    from amos_tui.context.inventory import label_of

    largest = nlargest(max(0, room - 2), window.items.values(), key=lambda item: window.sizes[item.id])
    rows = [
        spread([(re.sub(r"^e\d+ |: done$", "", label_of(item)), "muted")], [(short_count(size), "")], width)
        for item in largest
        if (size := round(window.sizes[item.id] * budget.scale)) >= LARGE_TOKENS
    ]
    return (
        [BLANK, spread([("Largest", "secondary bold")], [("tokens", "faint")], width), *rows] if rows else []
    )


def component_lines(budget: Budget, width: int, most: int) -> list[Line]:
    """Draw a bar for each component, in at most `most` rows.

    The rows add up to the total: those that do not fit are summed in one. Unsent components always show.
    """
    unsent = [row for row in budget.rows.items() if _unsent(row[0])]
    rows = [row for row in budget.rows.items() if not _unsent(row[0])]
    if len(rows) > (room := max(1, most - len(unsent))):
        rest = rows[room - 1 :]
        rows[room - 1 :] = [(f"{len(rest)} more", sum(size for _, size in rest))]
    largest = max((size for _, size in rows + unsent), default=1)
    length = max(1, width - _NAME_WIDTH - _FIGURE_WIDTH)
    return [
        (
            *fit([(one_line(name, _NAME_WIDTH - 1), "")], _NAME_WIDTH),
            (thin_bar(size / largest, length).ljust(length), ink(name) if name in budget.rows else "faint"),
            (
                f"{'+' if _unsent(name) else ''}{short_count(size)}".rjust(_FIGURE_WIDTH),
                "success" if _unsent(name) else "",
            ),
        )
        for name, size in (rows + unsent)[:most]
    ]


def legend_line(budget: Budget, width: int) -> Line:
    spans: list[Span] = []
    for name, size in budget.rows.items():
        spans += [("■ ", ink(name)), (f"{one_line(name, 24)} ", "muted"), (f"{short_count(size)}  ", "")]
    return clip(spans, width)


def thin_bar(share: float, width: int) -> str:
    """A thin bar of up to `width` cells. Unlike full blocks, it stays apart from the rows above and below."""
    halves = max(round(min(share, 1) * width * 2), share > 0)
    return "━" * (halves // 2) + "╸" * (halves % 2)


def sparkline(sizes: Sequence[int], width: int) -> str:
    shown = sizes[-width:] if width > 0 else []
    return "".join("▁▂▃▄▅▆▇█"[size * 7 // max(1, *shown)] for size in shown)


def last_request_line(state: SessionState, width: int) -> Line:
    usage = state.last_usage
    if not state.request_sizes:
        return ((f"No {'answer' if state.last_request else 'request'} yet.", "faint"),)
    if not usage.input:
        said = "The last size was not reported"
    else:
        cached = "" if usage.cache_read is None else f", {usage.cache_read / usage.input:.0%} cached"
        said = f"Sent {short_count(usage.input)} tokens{cached}"
    chart = sparkline(state.request_sizes, width - len(said) - 1) * (len(state.request_sizes) > 1)
    return spread([(said, "muted")], [(chart, "primary")] * bool(chart), width)
