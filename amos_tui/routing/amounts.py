"""Amounts of money, calls, tokens and time, as people type and read them."""

import re

from amos_tui.config.sections.connectors import Price
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.limits import Measure
from amos_tui.schema.text import money, one_line, plural, short_count

_AMOUNT = re.compile(
    r"(\$?)([1-9]\d{0,2}(?:,\d{3}){1,4}|\d{1,15}(?:\.\d{1,9})?|\.\d{1,9}) ?([a-z]*)", re.ASCII
)
_UNITS: dict[Measure, dict[str, int]] = {
    "cost": {"": 1},
    "calls": {"": 1, "k": 1000},
    "tokens": {"": 1, "k": 1000, "m": 10**6},
    "seconds": {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600},
}
_EXAMPLES = {"cost": "5 or $0.50", "calls": "40", "tokens": "200000 or 200k", "seconds": "90, 10m or 2h"}


def parse_amount(kind: Measure, text: str) -> float:
    found = _AMOUNT.fullmatch(text.strip().lower())
    if found and found[3] in _UNITS[kind] and (kind == "cost" or not found[1]):
        amount = round(float(found[2].replace(",", "")) * _UNITS[kind][found[3]], 9)
        if amount > 0 and (kind in ("cost", "seconds") or amount.is_integer()):
            return int(amount) if amount.is_integer() else amount
    raise UsageError(f"{one_line(text, 40)} is not an amount above zero. Write it like {_EXAMPLES[kind]}.")


def amount_label(kind: Measure, amount: float) -> str:
    match kind:
        case "cost":
            return money(amount).removesuffix(".00")
        case "calls":
            return plural(int(amount), "call")
        case "tokens":
            return f"{short_count(int(amount))} tokens"
        case "seconds":
            return f"{round(amount, 1):g} s" if amount < 120 else f"{round(amount / 60, 1):g} min"


def parse_price(text: str) -> Price:
    """A model's price from "free", or from its USD for a million tokens of input and output, and of cached input."""
    if (text := text.strip().lower()) in ("free", "0"):
        return Price.model_validate({"input": 0, "output": 0})
    figures = re.split(r"\s*/\s*|,?\s+", text)
    if len(figures) not in (2, 3) or not all(
        re.fullmatch(r"\$?(\d{1,6}(\.\d*)?|\.\d+)", one) for one in figures
    ):
        raise UsageError(
            "Give the USD for a million tokens of input and of output, such as 2.5 10, or say free."
        )
    amounts = (float(figure.lstrip("$")) for figure in figures)
    return Price.model_validate(dict(zip(("input", "output", "cache_read"), amounts, strict=False)))
