"""The notice on one page of a collection. Count, total, position and coverage are separate facts."""

from msgspec.structs import replace

from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, plural
from amos_tui.tools.tool import ToolResult

_COVERAGE = ("complete", "incomplete", "unknown")


def with_page_notice(tool: str, result: ToolResult, page: object) -> ToolResult:
    """`result` with a notice of the page's count, total, position and coverage.

    It is unchanged unless the tool is named `*_page` and `page` has the whole shape of a page.
    """
    if not tool.endswith("_page") or not isinstance(page, dict):
        return result
    items, count, total = page.get("items"), page.get("returnedCount"), page.get("reportedTotal")
    coverage, position = page.get("searchCoverage"), _position(page)
    counted = isinstance(items, list) and type(count) is int and count == len(items)
    if not (counted and position and coverage in _COVERAGE and (total is None or _is_count(total))):
        return result
    facts = (
        f"This page: {plural(len(page['items']), 'item')}",
        "no total reported" if total is None else f"reported total {total:,}",
        position,
        f"search coverage {coverage}",
    )
    lost = position.startswith("position unknown") and result.outcome.ok
    outcome = Outcome(status="failed", detail="position unknown") if lost else result.outcome
    return replace(result, notice=" · ".join(facts), outcome=outcome)


def is_not_last_page(page: dict[str, object]) -> bool:
    """Whether this is a page that says that more may follow."""
    return "returnedCount" in page and _position(page) not in (None, "last page")


def _is_count(total: object) -> bool:
    return type(total) is int and total >= 0


def _position(page: dict[str, object]) -> str | None:
    """The page's position in words, or None if it is malformed.

    A position is an object with a `kind`, or a word whose details are other fields of the page.
    """
    position = page.get("position")
    match position if isinstance(position, dict) else page | {"kind": position}:
        case {"kind": "more", "continuation": str(continuation), "positionId": str()} if continuation:
            return "more pages follow"
        case {"kind": "end"}:
            return "last page"
        case {"kind": "unknown", "reason": str(reason)}:
            return f"position unknown ({one_line(reason, 80)})"
    return None
