"""Searching evidence. A query is literal text: nothing in it is an operator, and quotes keep words together."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from amos_tui.evidence.indexing import catch_up
from amos_tui.evidence.reading import with_call
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, well_formed
from amos_tui.store import evidence, evidence_search
from amos_tui.store.database import Store
from amos_tui.store.events import END
from amos_tui.store.evidence import Scope
from amos_tui.store.evidence_index import OVERLAP, STRIDE
from amos_tui.store.evidence_search import Hit, literal
from amos_tui.store.words import is_binary

__all__ = ["Hit", "is_binary", "literal"]
MAX_QUERY = 2000
PAGE = 60
MOST_READ = 2800  # the newest passages, about 11 MB, in which a search that has matches looks inside words
PASSAGES_PER_RECORD = 4
_TERM = re.compile(r'(?<!\S)"([^"]*)(?:"(?!\S)|$)|(\S+)')


class Query:
    """A search query, split into literal terms."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY:
            raise UsageError(f"A query takes up to {MAX_QUERY:,} characters. Search for a part of it.")
        self.text = " ".join(well_formed(text).split())
        terms = (quoted.strip() or bare for quoted, bare in _TERM.findall(self.text))
        self.terms = tuple(dict.fromkeys(filter(None, terms)))

    @classmethod
    def of_key_words(cls, sentence: str) -> "Query":
        """A query of a sentence's figures and longer words, to find the passage that it is about."""
        return cls(" ".join(re.findall(r"\b(?:\d[\d.,]*\d|\w{5,})", sentence[: MAX_QUERY // 2])))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """A pattern that matches any of the terms."""
        longest_first = sorted(self.terms, key=len, reverse=True)
        return re.compile("|".join(map(literal, longest_first)) or "(?!)", re.IGNORECASE)

    @cached_property
    def _as_typed(self) -> tuple[re.Pattern[str], ...]:
        whole = literal(self.terms[0] if len(self.terms) == 1 else self.text)
        return tuple(re.compile(form, re.IGNORECASE) for form in (rf"(?<!\w){whole}(?!\w)", whole))

    def locate(self, text: str, reach: int = 200) -> tuple[int, int]:
        """How well `text` matches, higher being better, and the offset of its best match."""
        for rank, pattern in enumerate(self._as_typed):
            if found := pattern.search(text):
                return MAX_QUERY - rank, found.start()
        matches = [(found.start(), found[0].lower()) for found in islice(self.pattern.finditer(text), 5000)]
        crowds = (
            (len({word for at, word in matches[index : index + 20] if at - start <= reach}), start)
            for index, (start, _) in enumerate(matches)
        )
        return max(crowds, key=lambda crowd: crowd[0], default=(0, 0))


async def browse(
    store: Store, query: Query, scope: Scope, session: str = ""
) -> AsyncGenerator[list[Hit], None]:
    """A hit for each record, in batches that may be empty: by title, then by content, newest first.
    An empty query lists them all. Matches inside words come last: of all sessions, only `session`'s."""
    if not query.terms:
        after = None
        while records := await store.read(evidence.page, scope, PAGE, after):
            after = records[-1]
            yield [Hit(record=record) for record in records]
        return
    await catch_up(store, scope.sessions)
    seen: set[tuple[str, int]] = set()

    def unseen(hits: list[Hit]) -> list[Hit]:
        fresh = [hit for hit in hits if hit.key not in seen]
        seen.update(hit.key for hit in fresh)
        return fresh

    if len(query.terms) > 1:  # one look for the words in a row, as in a line that was pasted
        yield unseen((await store.read(evidence_search.in_content, (query.text,), scope, END, PAGE, 1)).hits)
    before: int | None = END
    while before is not None:
        page = await store.read(evidence_search.in_titles, query.terms, scope, before, PAGE)
        before = page.before
        yield unseen(page.hits)
    async for hits in _in_content(store, query.terms, scope, 1):
        yield unseen(hits)
    near = replace(scope, sessions=(session,)) if scope.sessions is None else scope
    yield unseen(await store.read(evidence_search.in_calls, query.terms, near, PAGE))
    async for hits in _inside_titles(store, query.terms, near):
        yield unseen(hits)
    async for hits in _in_content(store, query.terms, near, 1, inside=True):
        yield unseen(hits)


async def _inside_titles(store: Store, terms: tuple[str, ...], scope: Scope) -> AsyncIterator[list[Hit]]:
    before: int | None = END
    while before is not None:
        page = await store.read(evidence_search.in_titles, terms, scope, before, 1000, inside=True)
        before = page.before
        yield page.hits


async def _in_content(
    store: Store, terms: tuple[str, ...], scope: Scope, per_record: int, *, inside: bool = False
) -> AsyncIterator[list[Hit]]:
    """Yield pages of content hits, newest first. A search inside words has no index, and reads every passage."""
    before: int | None = END
    while before is not None:
        page = await store.read(
            evidence_search.in_content, terms, scope, before, PAGE, per_record, inside=inside
        )
        before = page.before
        yield page.hits


async def best(store: Store, query: Query, scope: Scope) -> tuple[list[Hit], bool]:
    """The passages that match best, and whether they hold every term. If none does, those that hold some."""
    await catch_up(store, scope.sessions)
    hits: list[Hit] = []
    for terms in dict.fromkeys([(query.text,), query.terms]):
        pages = _in_content(store, terms, scope, PASSAGES_PER_RECORD)
        while len(hits) < PAGE and (page := await anext(pages, None)) is not None:
            hits += page
    hits += await store.read(evidence_search.in_calls, query.terms, scope, PAGE)
    pages, read = _in_content(store, query.terms, scope, PASSAGES_PER_RECORD, inside=True), 0
    while (
        len(hits) < PAGE
        and not (hits and read >= MOST_READ)
        and (page := await anext(pages, None)) is not None
    ):
        hits, read = hits + page, read + evidence_search.MOST_CHECKED
    hits.sort(key=lambda hit: -query.locate(hit.passage)[0])
    found = {hit.key for hit in hits}
    titled = await store.read(evidence_search.in_titles, query.terms, scope, END, PAGE)
    if hits := hits + [hit for hit in titled.hits if hit.key not in found]:
        return hits, True
    async for hits in _inside_titles(store, query.terms, scope):
        if hits:
            return hits, True
    return await store.read(evidence_search.closest, query.terms, scope, PAGE // 4), False


def locate_in_content(query: Query, hit: Hit, body: bytes) -> tuple[str, int]:
    """The record's text, and the offset of the hit in it, in characters."""
    text = body.decode(errors="replace")
    if hit.in_call:
        whole = with_call(hit.record, text)
        return whole, len(whole) - len(hit.passage) + query.locate(hit.passage)[1]
    if not hit.passage:
        return text, 0
    start = max(0, len(body[: hit.start].decode(errors="replace")) - 1)
    return text, start + query.locate(text[start : start + STRIDE + OVERLAP + 1])[1]


def around(text: str, at: int, before: int, after: int) -> tuple[int, int]:
    """The range around an offset, in whole lines where they are short enough."""
    start, end = max(0, at - before), min(len(text), at + after)
    if start and (line_end := text.find("\n", start - 1, at)) >= 0:
        start = line_end + 1
    if end < len(text) and (line_end := text.rfind("\n", at + after // 2, end)) >= 0:
        end = line_end
    return start, end


def matching_line(query: Query, hit: Hit) -> str:
    """The best match in a hit's passage, with a little of what is around it."""
    text, at = hit.passage, query.locate(hit.passage)[1]
    line_start = text.rfind("\n", 0, at) + 1
    start = line_start if at - line_start <= 40 else at - 20
    return ("…" if start > line_start else "") + one_line(text[start : at + 200].partition("\n")[0], 200)
