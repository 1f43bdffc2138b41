"""The detail side of the Routing view, for one run or the whole session."""

from collections.abc import Sequence

from amos_tui.routing import ledger
from amos_tui.routing.caps import CapUsage
from amos_tui.routing.explain import ESTIMATE, decision_facts
from amos_tui.routing.ledger import Entry, RunRecord
from amos_tui.schema.text import displayable, money, one_line
from amos_tui.state.spend import NEAR_CAP, total
from amos_tui.ui.draw.lines import BLANK, Line, bar, clip, hang, paragraph
from amos_tui.ui.draw.tables import table_lines

MOST_CALLS = 200  # more would take too long to lay out between two keys
MOST_ERRORS = 3
BAR_CELLS = 20


def run_lines(
    run: RunRecord, entries: Sequence[Entry], others: Sequence[tuple[str, str, str]], width: int
) -> list[Line]:
    lines = fact_lines(decision_facts(run, entries), width)
    if run.ended and run.ended.reason:
        lines += paragraph(run.ended.reason, "warning", width)
    if route := run.started.route:
        lines += _heading("Rules tried", width)
        for trial in route.trials:
            mark, verdict = (("✓ ", "success"), "matched") if trial.matched else (("✗ ", "muted"), "no match")
            said = paragraph(trial.rule, "bold" if trial.matched else "", width - 2)
            lines += hang(said + paragraph(f"{verdict}: {trial.why}", "muted", width - 2), mark)
        if not route.trials:
            none = (
                "None: a forced route skips the rules." if route.source == "explicit" else "There were none."
            )
            lines += paragraph(none, "muted", width)
    lines += _calls(entries, width)
    if others:
        lines += _heading("On other routes (estimate)", width) + _table((), others, width, words=3)
        lines += paragraph(ESTIMATE, "muted", width)
    return lines


def session_lines(entries: Sequence[Entry], cap_usage: Sequence[CapUsage], width: int) -> list[Line]:
    lines = _table(ledger.PURPOSE_COLUMNS, ledger.purpose_rows(entries), width, words=1) if entries else []
    lines += _heading("Caps", width)[not entries :]
    for each in cap_usage:
        share = 1 - each.left / each.cap.amount
        filled = bar(share, BAR_CELLS)
        gauge = (
            (filled, "warning" if share >= NEAR_CAP else "primary"),
            ("░" * (BAR_CELLS - len(filled)), "faint"),
        )
        lines.append(clip([*gauge, (f"  {each.cap.label} a {each.cap.scope}", "bold")], width))
        lines += paragraph(each.label, "muted", width)
    if not cap_usage:
        lines += paragraph("None is set. c sets one.", "muted", width)
    return lines + _calls(entries, width)


def fact_lines(facts: Sequence[tuple[str, str]], width: int) -> list[Line]:
    return table_lines((), [[((name, "muted"),), ((displayable(fact), ""),)] for name, fact in facts], width)


def _calls(entries: Sequence[Entry], width: int) -> list[Line]:
    """Lay out the model calls, in a table for each model: a model column would crowd out the figures."""
    spend = total(entry.call for entry in entries)
    lines = _heading(f"Calls · {spend.calls:,} · {spend.label}" if entries else "Calls", width)
    if not entries:
        return lines + paragraph("No model has been called.", "muted", width)
    if len(entries) > MOST_CALLS:
        lines += paragraph(
            f"The last {MOST_CALLS}. /spend calls {len(entries)} lists them all.", "muted", width
        )
    by_model: dict[str, list[tuple[str, ...]]] = {}
    for number, entry in list(enumerate(entries, 1))[-MOST_CALLS:]:
        purpose, model, *figures = entry.cells()
        by_model.setdefault(model, []).append((str(number), purpose, *figures))
    columns = ("#", *(name for name in ledger.CALL_COLUMNS if name != "model"))
    for index, (model, rows) in enumerate(by_model.items()):
        lines += [
            *([BLANK] if index else []),
            *paragraph(model, "accent", width),
            *_table(columns, rows, width, words=3),
        ]
    errors = dict.fromkeys(entry.call.error for entry in entries if entry.call.error)
    for error in list(errors)[-MOST_ERRORS:]:
        lines += hang(paragraph(one_line(error, 400), "muted", width - 2), ("✗ ", "error"))
    if spend.saved > 0:
        saving = f"Sub-agents on cheaper models saved about {money(spend.saved)}, at the main model's prices."
        lines += paragraph(saving, "success", width)
    unknowns = ledger.unknowns(spend)
    return lines + (paragraph(unknowns, "warning", width) if unknowns else [])


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]], width: int, words: int) -> list[Line]:
    """Lay out a table. The columns after the first `words` hold figures, and are right-aligned."""
    cells = [[((one_line(cell, 200), ""),) for cell in row] for row in rows]
    right = [index >= words for index in range(len(rows[0]))]
    return table_lines([((name, "muted"),) for name in columns], cells, width, right)


def _heading(text: str, width: int) -> list[Line]:
    return [BLANK, clip([(text, "primary bold")], width)]
