"""Sections of text that a terminal prints and the screen draws, and where a run's data goes."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.plan import Plan
from amos_tui.schema.models import Target
from amos_tui.schema.text import plural, visible

Sections = dict[str, list[str]]  # a heading, and its entries; one may start with a mark


def as_text(sections: Sections) -> str:
    """Sections as plain text.

    Control characters show as symbols, since the user must judge exactly what is there.
    """
    blocks = (
        "\n  ".join([heading, *(entry.replace("\n", "\n  ") for entry in entries)])
        for heading, entries in sections.items()
    )
    return visible("\n\n".join(blocks))


def filled(sections: Sections) -> Sections:
    """`sections` without empty entries, and without headings that are left with none."""
    return {heading: kept for heading, entries in sections.items() if (kept := list(filter(None, entries)))}


def address(target: Target) -> str:
    where = "this machine" if target.local else urlsplit(target.base_url).hostname or target.connector
    return f"{target.model} on {where}"


def destination(plan: Plan) -> str:
    assert plan.route
    return f"{address(plan.route.target)} ({plan.route.reason})"


def opening(plan: Plan, items: Sequence[Item], resumed: bool) -> str:
    sources = ", ".join(dict.fromkeys(item.source for item in items))
    given = f" · {plural(len(items), 'chunk')} of {sources}" if items else ""
    return f"Worker {plan.worker.title}{' resumes' * resumed} · your data goes to {destination(plan)}{given}"
