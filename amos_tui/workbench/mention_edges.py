"""Where an `@` mention can start and end, also in languages that put no space between words."""

import unicodedata
from itertools import islice

_PUNCTUATION = ".,;:!?)]}'\"’”"
_MOST_BREAKS = 32  # each costs a look at the disk


def can_start(text: str, at: int) -> bool:
    """Whether the `@` at this place begins a word. The one in `me@example.com` does not."""
    before = text[max(0, at - 2) : at]
    if not before or before[-1].isspace() or before[-1] in "([,":
        return True
    return _parts_words(before[0] if before[-1] in _PUNCTUATION else before[-1])


def possible_names(written: str) -> list[str]:
    """What the path in a mention could be, longest first.

    The sentence may go on without a space, and its punctuation may also be part of a file's name.
    """
    breaks = () if written.isascii() else (at for at in range(1, len(written)) if _breaks_at(written, at))
    ends: set[int] = set()
    for end in (*islice(breaks, _MOST_BREAKS), len(written)):
        shortest = max(1, len(written[:end].removesuffix("'s").rstrip(_PUNCTUATION)))
        ends.update(range(shortest, end + 1))
    return [written[:end] for end in sorted(ends, reverse=True)]


def _breaks_at(text: str, at: int) -> bool:
    """Whether a name can end here: before foreign punctuation, or where its Latin letters give way to prose."""
    before, character = text[at - 1], text[at]
    after_latin = before.isascii() and (before.isalnum() or before in _PUNCTUATION)
    return _parts_words(character) and (after_latin or not character.isalpha())


def _parts_words(character: str) -> bool:
    """Whether this is punctuation outside ASCII, or belongs to a script whose words touch their neighbours."""
    return not character.isascii() and (
        unicodedata.category(character).startswith("P")
        or unicodedata.east_asian_width(character) in ("W", "F", "H")
        or unicodedata.name(character, "").startswith(("THAI", "LAO", "KHMER", "MYANMAR"))
    )
