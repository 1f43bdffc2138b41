"""Normalising lines for comparison, to drop the differences that a model cannot see or does not type."""

import re
import unicodedata
from bisect import bisect_right

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad\ufe0e\ufe0f", "")
    | {"…": "..."}
)
_BLANKS = re.compile(r"\s+")


def plain_form(text: str) -> str:
    """`text` with straight quotes and dashes, composed accents, and no invisible characters."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_PLAIN))


def line_key(line: str) -> str:
    """A comparison key, equal for lines that differ only in whitespace, typography and Unicode form."""
    return " ".join(plain_form(line).split())


def key_length(text: str) -> int:
    """How much of a line's key its first characters, `text`, account for."""
    return len(_BLANKS.sub(" ", plain_form(text)).lstrip())


def offset_of(line: str, key_offset: int) -> int:
    """The place in `line` that matches a place in its key. It never parts a letter from its accent."""
    return bisect_right(range(len(line) + 1), key_offset, key=lambda end: key_length(line[:end])) - 1
