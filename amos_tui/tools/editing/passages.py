"""Finding a passage that a model quoted inexactly, and rewriting it in the file's own style."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.tools.editing.indentation import Reindent, indent_of, reindenter
from amos_tui.tools.editing.line_keys import key_length, line_key, offset_of

_TOKEN = re.compile(r"\w+|\s+|.")
_LONGEST_MERGED_LINE = 4000  # characters; comparing words is quadratic


class MismatchError(ToolError):
    """The quoted lines are not in the file, so the error should show the nearest ones."""

    def __init__(self, message: str, text: str, quoted: Sequence[str]) -> None:
        super().__init__(message)
        self.text, self.quoted = text, quoted


class Match(Value):
    """Where a quoted passage lies in a file."""

    first: int  # the index of its first line
    start: int = 0  # the part of that line that comes before it
    end: int | None = None  # where it stops in its last line, if before the end


class Lines:
    """A text as lines, each with its own ending."""

    def __init__(self, text: str) -> None:
        parts = re.split(r"(\r?\n)", text)
        self.text = text
        self.bodies, self.endings = parts[::2], [*parts[1::2], ""]

    @cached_property
    def keys(self) -> list[str]:
        return [line_key(body) for body in self.bodies]

    def whole_matches(self, quoted: Sequence[str]) -> list[Match]:
        """Every place where `quoted` matches whole lines, compared by their keys."""
        wanted, keys = [line_key(line) for line in quoted], self.keys
        starts = (n for n, key in enumerate(keys) if key == wanted[0])
        return [Match(first=n) for n in starts if keys[n : n + len(wanted)] == wanted]

    def matches(self, quoted: Sequence[str]) -> Iterator[Match]:
        """Like `whole_matches`, but the quotation may begin and end inside a line, between words."""
        wanted, keys = [line_key(line) for line in quoted], self.keys
        head, tail, span = wanted[0], wanted[-1], len(wanted) - 1
        if not any(wanted):
            return
        for n, key in enumerate(keys[: len(keys) - span]):
            if not span:
                starts = [found.start() for found in re.finditer(re.escape(head), key)] if head in key else []
            elif key.endswith(head) and keys[n + span].startswith(tail):
                starts = [len(key) - len(head)] if keys[n + 1 : n + span] == wanted[1:-1] else []
            else:
                continue
            for start in starts:
                end, last = len(tail) + (0 if span else start), keys[n + span]
                if _between_words(key, start) and _between_words(last, end):
                    stop = offset_of(self.bodies[n + span], end) if end < len(last) else None
                    yield Match(
                        first=n,
                        start=offset_of(self.bodies[n], start) if start else 0,
                        end=stop if tail else 0,
                    )

    def rewritten(self, match: Match, old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
        """The lines, with endings, that take the place of those that `old` matched."""
        region = slice(match.first, match.first + len(old))
        actual, endings = self.bodies[region], self.endings[region]
        after = "" if match.end is None else actual[-1][match.end :]
        actual[-1] = actual[-1][: match.end]
        before, actual[0] = actual[0][: match.start], actual[0][match.start :]
        lines = _restyled(old, new, actual, self._reindenter(match, old, new, actual))
        if lines is None:
            raise self._unclear(old)
        if not lines:
            return [(before + after, endings[-1])] if before or after else []
        usual = self.ending_near(match.first)
        bodies = [body for body, _ in lines]
        bodies[0] = before + bodies[0]
        bodies[-1] += after
        kept = [usual if source is None else endings[source] or usual for _, source in lines[:-1]]
        return list(zip(bodies, [*kept, endings[-1]], strict=True))

    def ending_near(self, index: int) -> str:
        return self.endings[index] or self.endings[index - 1] or "\n"

    def spliced(self, changes: Sequence[tuple[int, int, Sequence[tuple[str, str]]]]) -> str:
        """The text with each range of lines replaced. The ranges are in order, and do not overlap."""
        lines = list(zip(self.bodies, self.endings, strict=True))
        for start, end, new in reversed(changes):
            lines[start:end] = new
        return "".join(body + ending for body, ending in lines)

    def _reindenter(
        self, match: Match, old: Sequence[str], new: Sequence[str], actual: Sequence[str]
    ) -> Sequence[Reindent]:
        """Two functions that reindent the new text: one for its first line, and one for the others."""
        pairs = [(indent_of(ours), indent_of(theirs)) for ours, theirs in zip(old, actual, strict=True)]
        opening, *rest = [pair for pair, line in zip(pairs, old, strict=True) if line.strip()] or [("", "")]
        sent = max(new, old, key=lambda lines: len(set(map(indent_of, lines))))
        inside = match.start > 0 and bool(old[0].strip())
        whole = None if inside else reindenter([opening, *rest], sent, self.bodies)
        # A quotation often begins at the first word of its line, and then that line says nothing of the rest.
        if not whole and (inside or not opening[0]) and (others := reindenter(rest, sent, self.bodies)):
            return (lambda indent: opening[1] + indent.removeprefix(opening[0]), others)
        first_new = next((indent_of(line) for line in new if line.strip()), None)
        if not whole or first_new == opening[1] != opening[0]:  # is the new text shifted too, or mended?
            raise self._unclear(old)
        return (whole, whole)

    def _unclear(self, old: Sequence[str]) -> MismatchError:
        return MismatchError("Those lines are in the file, but indented in another way.", self.text, old)


def _between_words(key: str, at: int) -> bool:
    return not re.fullmatch(r"\w\w", key[max(at - 1, 0) : at + 1], re.ASCII)


def _restyled(
    old: Sequence[str], new: Sequence[str], actual: Sequence[str], reindents: Sequence[Reindent]
) -> list[tuple[str, int | None]] | None:
    """The new lines in the file's style, each with the index of the old line that it keeps, if any.

    Lines that the model left alone keep the file's own bytes.
    """
    lines: list[tuple[str, int | None]] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=len(old) > 500).get_opcodes():
        if tag == "equal" and (a == 0) == (c == 0):
            lines += [(actual[n], n) for n in range(a, b)]
            continue
        for n, line in enumerate(new[c:d], c):
            if (indent := reindents[n > 0](indent_of(line))) is None and line.strip():
                return None
            text = _merged(line.lstrip(), old[a:b], actual[a:b])
            lines.append(((indent or "") + text if text else "", None))
    return lines


def _merged(new: str, olds: Sequence[str], actuals: Sequence[str]) -> str:
    """A changed line, with the file's own characters in the words that did not change."""
    pairs = ((ours.lstrip(), theirs.lstrip()) for ours, theirs in zip(olds, actuals, strict=True))
    slips = {ours: theirs for ours, theirs in pairs if ours != theirs and len(ours) <= _LONGEST_MERGED_LINE}
    if not (slips and 0 < len(new) <= _LONGEST_MERGED_LINE):
        return new
    from rapidfuzz import fuzz, process

    nearest = process.extractOne(new, [line.lstrip() for line in olds], scorer=fuzz.ratio, score_cutoff=40)
    if not nearest or (old := nearest[0]) not in slips:
        return new
    actual, olds, news = slips[old], _TOKEN.findall(old.rstrip()), _TOKEN.findall(new.rstrip())

    def place(token: int) -> int:
        return offset_of(actual, key_length("".join(olds[:token]))) if token else 0

    opcodes = SequenceMatcher(None, olds, news, autojunk=False).get_opcodes()
    merged = "".join(
        actual[place(a) : place(b)] if tag == "equal" else "".join(news[c:d]) for tag, a, b, c, d in opcodes
    )
    ending = _trailing(actual) if _trailing(old) == _trailing(new) else _trailing(new)
    return merged + ending


def _trailing(line: str) -> str:
    return line[len(line.rstrip()) :]
