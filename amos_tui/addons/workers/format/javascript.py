"""Formats values as JavaScript does, since the format's placeholders and digests are defined that way."""

import json
import time
import unicodedata
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import sha256

from amos_tui.schema.values import Json

# The root locale's order. Other scripts fall back to code points: at worst a digest fails to match.
_COLLATION = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304"


def as_text(given: object) -> str:
    return given if isinstance(given, str) else canonical(given)


def canonical(given: object) -> str:
    """Compact JSON, with keys in order at every depth."""
    if isinstance(given, dict):
        members = (f"{canonical(key)}:{canonical(given[key])}" for key in sorted(given, key=_place))
        return "{" + ",".join(members) + "}"
    if isinstance(given, list):
        return "[" + ",".join(map(canonical, given)) + "]"
    if isinstance(given, int | float) and not isinstance(given, bool):
        if not given or abs(given) >= 2**1024:
            return "null" if given else "0"
        digits = Decimal(repr(float(given))).normalize()
        return format(digits, "f" if -7 < digits.adjusted() < 21 else "e")
    return json.dumps(given, ensure_ascii=False)


def timestamp(at: float | None = None) -> str:
    moment = datetime.fromtimestamp(time.time() if at is None else at, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def artifact_digest(artifact: Json) -> str:
    written = canonical({key: member for key, member in artifact.items() if key != "digest"})
    return "sha256:" + sha256(written.encode(errors="backslashreplace")).hexdigest()


def _place(key: str) -> tuple[object, ...]:
    """The sort key of an object's key: array indexes first, then by letters, accents and case."""
    if key.isascii() and key.isdigit() and len(key) < 11 and key == str(int(key)) and int(key) < 2**32 - 1:
        return (0, int(key))
    marks = unicodedata.normalize("NFD", key)
    letters = [_rank(_COLLATION, c) for c in marks.casefold() if not unicodedata.combining(c)]
    accents = [1 + _rank(_ACCENTS, c) if unicodedata.combining(c) else 0 for c in marks]
    return (1, letters, accents, [c.isupper() for c in marks])


def _rank(order: str, character: str) -> int:
    return order.index(character) if character in order else len(order) + ord(character)
