"""What a table's cells mean, as people write numbers and dates. A cell with two meanings has none."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from amos_tui.schema.values import Value

Mark = Literal[".", ","]
Ordered = tuple[str, Any]  # what kind of value it is, and the value. Only those of one kind compare
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_AMOUNT = re.compile(r"([-+(]?) ?([$€£¥₹]?) ?(-?)(\d[\d.,' ]{0,60}?) ?([$€£¥₹%]?)([-)]?)")
_GROUPED = {
    mark: re.compile(rf"(\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y")
_LIKE_A_DATE = re.compile(r"\w{1,4}[-/. ]\w{1,3},?[-/. ]\d{1,4}")


class Notation(Value):
    """The decimal marks and date formats that a column may be written in."""

    marks: Collection[str]
    dates: Collection[str] = ()

    def read(self, cell: str) -> Ordered | None:
        text = folded(cell)
        readings = {_amount(text, mark) for mark in self.marks} | {_date(text, form) for form in self.dates}
        if readings := readings - {None}:
            return readings.pop() if len(readings) == 1 else None
        if "." in self.marks and PLAIN_NUMBER.fullmatch(text):
            return "number", Decimal(text)
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return "moment" if moment.tzinfo else "local-time", moment
        return None


def notation_of(cells: Iterable[str], mark: Mark | None) -> Notation:
    """A column's notation. One cell such as 1,200.50 or 25/01/2030 settles how the others are read."""
    texts = set(map(folded, cells))

    def best(choices: Iterable[str], read: Callable[[str, str], object]) -> list[str]:
        fits = {choice: {text for text in texts if read(text, choice)} for choice in choices}
        return [choice for choice, mine in fits.items() if not any(mine < other for other in fits.values())]

    return Notation(marks=[mark] if mark else best(_GROUPED, _amount), dates=best(_DATES, _date))


def folded(cell: str) -> str:
    """A cell without the differences that make none: letter case, width, and how an accent is encoded."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-").casefold()


def _amount(text: str, mark: str) -> Ordered | None:
    """A number such as $1,200.50, 1.200,50 € or (7.10), read with this decimal mark."""
    if not ((parts := _AMOUNT.fullmatch(text)) and (digits := _GROUPED[mark].fullmatch(parts[4]))):
        return None
    if (sign := parts[1] + parts[3] + parts[6]) not in ("", "+", "-", "()"):
        return None
    number = f"{'-' * (sign in ('-', '()'))}{re.sub('[^0-9]', '', digits[1])}.{digits[2] or ''}"
    return (f"number {parts[2]}{parts[5]}".strip(), Decimal(number)) if digits[1].isascii() else None


def _date(text: str, form: str) -> Ordered | None:
    with suppress(ValueError):
        return ("local-time", datetime.strptime(text, form)) if _LIKE_A_DATE.fullmatch(text) else None
    return None
