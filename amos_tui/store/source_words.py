"""The words by which a source's chunks are found, and the terms of a question, in any script."""

import re
import unicodedata

from amos_tui.store.words import EVERYTHING, index_words

# Hebrew and Arabic join "the", "and" and "for" to the next word, so their words are compared three letters at a time.
_JOINED = re.compile("[\u05d0-\u05ea\u0620-\u06d3]{4,}")
_SPELLINGS = dict(zip("أإآىةیکёı", "ااايهيكеi", strict=True)) | dict.fromkeys("\u0640\u00ad\u200c\u200d", "")
_VARIANT = re.compile(rf"[^\x00-\x7f](?:(?<=\W)|(?<=[{''.join(_SPELLINGS)}]))")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_STEM = 4
_BEGINNING = 5  # letters
# A question is full of these and a manual is not, so their rarity would pass for importance.
_FILLER = """a about am an and any anything are as at be been being but by can could d did didn do does doesn don for
from get give had has have how i if in into is isn it its just ll m me mine my of on or our please re s should so some
something t tell than that the their them then there these they this those to us ve was way we were what when where
which who why will with would you your"""


def searchable(text: str) -> str:
    """The words of `text`, without the differences of case, width and vowel marks that a question may not repeat."""
    if not text.isascii():
        text = _JOINED.sub(_triples, _VARIANT.sub(_usual_form, unicodedata.normalize("NFKC", text)))
    return index_words(text).removeprefix(EVERYTHING).casefold()


def terms_of(question: str) -> list[str]:
    """An FTS5 term for each word of a question. Only quoted words reach FTS5, so none is read as syntax."""
    words, filler = dict.fromkeys(_WORD.findall(searchable(question))), _FILLER.split()
    lone = set(_WORD.findall(unicodedata.normalize("NFKC", question)))
    # A run of unspaced script ends in half a pair, which says nothing more unless it is the whole word.
    kept = [word for word in words if not _is_half_a_pair(word) or word in lone]
    return [term for word in [w for w in kept if w not in filler] or kept for term in _terms(word)]


def phrase_of(question: str) -> str:
    """An FTS5 term for all of a question's words in their order, if it has several."""
    words = _WORD.findall(searchable(question.lower()))
    return f'"{" ".join(words)}"' if len(words) > 1 else ""


def beginning_of(term: str) -> str:
    """A term for the words that begin as this one does, such as other forms that the English stemmer does not know."""
    word = term.strip('"')
    is_plain = word.isascii() and word.isalpha() and len(word) >= _SHORTEST_STEM
    return f'"{word[:_BEGINNING]}"*' if is_plain else ""


def telling_terms(words: str) -> list[str]:
    """An FTS5 term for each of a chunk's searchable words that may say what it is about."""
    filler = set(_FILLER.split())
    return [
        f'"{word}"'
        for word in _WORD.findall(words.lower())
        if len(word) > (2 if word.isascii() else 1) and not word.isdigit() and word not in filler
    ]


def _terms(word: str) -> list[str]:
    if _is_half_a_pair(word):
        return [f'"{word}"*']
    # FTS5 stems only English. In other languages a word's start finds its other endings.
    if word.isascii() or len(word) <= _SHORTEST_STEM:
        return [f'"{word}"']
    return [f'"{word}"', f'"{word[: max(_SHORTEST_STEM, len(word) - 3)]}"*']


def _is_half_a_pair(word: str) -> bool:
    return len(word) == 1 and unicodedata.category(word) == "Lo"


def _usual_form(found: re.Match[str]) -> str:
    return "" if unicodedata.category(found[0])[0] == "M" else _SPELLINGS.get(found[0], found[0])


def _triples(found: re.Match[str]) -> str:
    return " ".join(found[0][at : at + 3] for at in range(len(found[0]) - 2))
