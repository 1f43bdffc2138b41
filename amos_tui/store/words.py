"""Text as the words that the evidence index holds.

Queries must find what is already indexed, so a change here needs a migration that empties the index."""

import re

from amos_tui.schema.text import displayable

EVERYTHING = "0everything"  # in every entry, so that a query with no word of its own has candidates
MOST_QUERY_WORDS = 12  # the longest ones narrow the search; the literal check does the rest
SHORTEST_PREFIX = 3
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word starts.
_UNSPACED = (  # compiled on first use, which takes milliseconds
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]+"
)
_WIDE_PUNCTUATION = re.compile(r"[^\x00-\x7f\w]")
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"[A-Z](?<=[A-Za-z].)(?=[a-z])")
_ESCAPED_BREAK = re.compile(r"\\[nt](\w+)")
_REST_OF_WORD = re.compile(r"[A-Za-z0-9]{1,40}")
# What counts as text in binary data: a table that marks its bytes with 1, and a pattern for a long enough run.
# That is ten times as quick as a pattern for the bytes themselves.
_STRINGS = (
    (bytes(byte >= 0x20 or byte in b"\t\n\r\x1b" for byte in range(256)), re.compile(b"\1" * 10 + b"+")),
    (bytes(bytes([byte]).isalnum() for byte in range(256)), re.compile(b"\1" * 4 + b"+")),
)


def readable(data: bytes) -> str:
    """Decode bytes as text, without colour codes, which would stick to the word that follows them."""
    text = data.decode(errors="replace")
    return displayable(text) if "\x1b" in text and not is_binary(text) else text


def is_binary(text: str) -> bool:
    """Whether decoded text is really binary data, such as an image.

    It must have both a NUL and many invalid bytes: text in a legacy encoding has no NUL, and `find -print0`
    has no invalid bytes.
    """
    return "\0" in text and text.count("\ufffd") * 4 > len(text)


def passage_words(data: bytes) -> str:
    """The words of some output. Of binary data, only its runs of text count, much as for `strings`."""
    text = data.decode(errors="replace")
    if "\0" in text and text.count("\ufffd") * 16 > len(text):
        valid = text.replace("\ufffd", "\0").encode()
        runs = (run for marks, pattern in _STRINGS for run in pattern.finditer(valid.translate(marks)))
        text = b"\n".join(valid[run.start() : run.end()] for run in runs).decode()
    return index_words(displayable(text) if "\x1b" in text else text)


def index_words(text: str) -> str:
    if is_binary(text):
        return EVERYTHING
    # `Error` should find `ValueError`, and a word should be found after a `\n` in JSON.
    inner = [found[0] for hump in _HUMP.finditer(text) if (found := _REST_OF_WORD.match(text, hump.start()))]
    return " ".join([EVERYTHING, _spaced(text), *inner, *_ESCAPED_BREAK.findall(text)])


def match_expression(terms: tuple[str, ...]) -> str:
    """An FTS5 query for every entry that could hold all of `terms`.

    Only quoted words reach FTS5, so none is read as syntax.
    """
    quoted: dict[str, int] = {}
    for term in terms:
        words = _WORD.findall(_spaced(term))
        for position, word in enumerate(words, 1):
            unfinished = position == len(words) and term[-1].isalnum() and len(word) >= SHORTEST_PREFIX
            half_a_pair = len(word) == 1 and not word.isascii() and re.match(_UNSPACED, word)
            if not half_a_pair or len(words) == 1:
                quoted[f'"{word}"' + ("*" if unfinished or half_a_pair else "")] = len(word)
    longest = sorted(quoted, key=quoted.__getitem__, reverse=True)[:MOST_QUERY_WORDS]
    return " AND ".join(longest) or f'"{EVERYTHING}"'


def _spaced(text: str) -> str:
    text = text.lower().replace("++", " 0plusplus ")  # or `C++` would be looked up as `c`
    if text.isascii():
        return text
    return re.sub(_UNSPACED, _pairs, _WIDE_PUNCTUATION.sub(" ", text))


def _pairs(run: re.Match[str]) -> str:
    characters = run[0]
    return f" {' '.join(characters[at : at + 2] for at in range(len(characters)))} "
