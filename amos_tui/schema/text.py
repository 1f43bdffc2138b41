"""Making outside text safe to store and to show, and figures and times short enough to read."""

import re
from collections.abc import Sequence
from datetime import datetime

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[0-Z\\^-~])"
)
# Controls, surrogates, line separators, and the marks that reorder text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone ones, which no encoder accepts."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def without_closing_tags(text: str) -> str:
    """Outside text that cannot close the `<amos-…>` element in which the model is shown it."""
    return text.replace("</amos-", "<\\/amos-")


def visible(text: str) -> str:
    """Show every control character as a symbol: for what the user must judge exactly."""
    return _UNPRINTABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def displayable(text: str) -> str:
    """Text that cannot move the cursor or restyle the terminal."""
    if _UNPRINTABLE.search(text):
        text = visible(_ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n"))
    return text.expandtabs(4)


def one_line(text: str, limit: int = 120) -> str:
    line = " ".join(displayable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def short_count(count: int) -> str:
    if abs(count) < 1000:
        return str(count)
    if abs(count) < 999_500:
        return f"{count / 1000:.{1 if abs(count) < 99_950 else 0}f}k"
    return f"{count / 1e6:.2f}M"


def short_size(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 1000:
            return f"{size:.{0 if unit == 'B' else 1}f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def money(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.{4 if 0 < cost < 0.01 else 2}f}"


def local_time(at: float, *, seconds: bool = False) -> str:
    return datetime.fromtimestamp(at).isoformat(" ", "seconds" if seconds else "minutes")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first names with commas between them, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def backticks_around(text: str, least: int) -> str:
    """A run of backticks that is longer than any in `text`, so that Markdown shows the text as it is."""
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def fenced(text: str, syntax: str = "") -> str:
    """A Markdown code block of `text`."""
    fence = backticks_around(text, 3)
    return f"{fence}{syntax}\n{text.rstrip()}\n{fence}"
