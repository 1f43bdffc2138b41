"""Finding records. The index names candidates, newest first, and their own text decides."""

import math
import re
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from typing import Any

from amos_tui.schema.evidence import EvidenceRecord, call_text, title
from amos_tui.schema.values import Value
from amos_tui.store import texts
from amos_tui.store.database import Db
from amos_tui.store.events import END
from amos_tui.store.evidence import COLUMNS, SELECT, Scope, from_row
from amos_tui.store.evidence_index import PASSAGE_BITS, PASSAGES, STRIDE, TITLES, passage_reader
from amos_tui.store.words import MOST_QUERY_WORDS, SHORTEST_PREFIX, match_expression, readable

MOST_CHECKED = 400  # candidates in one read, so that other reads get their turn
MOST_RANKED = 2000  # passages for each term


class Hit(Value):
    """A record that matched a search, with the matching passage."""

    record: EvidenceRecord
    passage: str = ""  # empty if only its title matched
    start: int = 0  # the passage's offset in the content, in bytes
    in_call: bool = False  # the passage is what the call wrote or ran, and no part of its result

    @property
    def key(self) -> tuple[str, int]:
        return self.record.session, self.record.number


class Page(Value):
    """One page of hits."""

    hits: list[Hit]
    before: int | None  # where to carry on; None at the end


def literal(term: str) -> str:
    """A pattern for the term as typed, in which any run of spaces matches any other."""
    return r"\s+".join(map(re.escape, term.split()))


def in_titles(
    db: Db, terms: tuple[str, ...], scope: Scope, before: int, limit: int, *, inside: bool = False
) -> Page:
    where, values = scope.sql()
    values |= {"words": match_expression(_looked_up(terms, inside)), "before": before}
    rows: list[Any] = []
    for shard in TITLES.newest_first(db, high=before):
        rows += db.execute(
            f"SELECT id, {COLUMNS} FROM {shard.table} title CROSS JOIN evidence ON id = title.rowid {texts.JOIN}"
            f" WHERE {shard.table} MATCH :words AND title.rowid < :before AND {where}"
            " ORDER BY title.rowid DESC LIMIT :limit",
            values | {"limit": limit - len(rows)},
        )
        if len(rows) == limit:
            break
    records = (from_row(row[1:]) for row in rows)
    hits = [Hit(record=record) for record in records if _holds(title(record), terms)]
    return Page(hits=hits, before=rows[-1][0] if len(rows) == limit else None)


def in_content(
    db: Db,
    terms: tuple[str, ...],
    scope: Scope,
    before: int,
    limit: int,
    per_record: int,
    *,
    inside: bool = False,
) -> Page:
    """Find passages that hold every term.

    Of records with the same content, only the newest is returned. With `inside`, a term may start within a
    word. The index cannot tell that, so every passage is read.
    """
    hits: list[Hit] = []
    found: Counter[int] = Counter()
    checked = 0
    candidates = _candidates(db, _looked_up(terms, inside), scope, before)
    passage = passage_reader(db)
    with closing(candidates):
        for rowid in candidates:
            blob, number = divmod(rowid, 1 << PASSAGE_BITS)
            if found[blob] == per_record:
                continue
            checked += 1
            if _holds(text := readable(passage(rowid)), terms):
                found[blob] += 1
                hits.append(_hit(db, scope, rowid, text))
            if len(hits) == limit or checked == MOST_CHECKED:
                return Page(hits=hits, before=rowid - number if found[blob] == per_record else rowid)
    return Page(hits=hits, before=None)


def in_calls(db: Db, terms: tuple[str, ...], scope: Scope, limit: int) -> list[Hit]:
    """The newest calls that wrote or ran text with every term. With no index, one word sifts them first."""
    where, values = scope.sql()
    word = max(re.findall(r"[a-z0-9]+", " ".join(terms).lower()), key=len, default="").encode()
    with closing(db.execute(f"{SELECT} WHERE effect != 'read' AND {where} ORDER BY id DESC", values)) as rows:
        records = (from_row(row) for row in rows if word in texts.unpack(*row[-2:]).lower())
        hits = (Hit(record=record, passage=call_text(record), in_call=True) for record in records)
        return list(islice((hit for hit in hits if _holds(hit.passage, terms)), limit))


def closest(db: Db, terms: tuple[str, ...], scope: Scope, limit: int) -> list[Hit]:
    """Passages that hold some of the terms. A rare term counts for more than a common one."""
    scores: dict[int, float] = {}
    worded = [term for term in terms if any(map(str.isalnum, term))]
    for term in worded[:MOST_QUERY_WORDS]:
        with closing(_candidates(db, (term,), scope, END)) as candidates:
            rowids = list(islice(candidates, MOST_RANKED))
        for rowid in rowids:
            scores[rowid] = scores.get(rowid, 0) + 1 / math.log(2 + len(rowids))
    best = sorted(scores, key=lambda rowid: (-scores[rowid], -rowid))[:limit]
    passage = passage_reader(db)
    hits = [_hit(db, scope, rowid, readable(passage(rowid))) for rowid in best]
    return [hit for hit in hits if any(_holds(hit.passage, (term,)) for term in worded)]


def _looked_up(terms: tuple[str, ...], inside: bool) -> tuple[str, ...]:
    """The terms to look up in the index.

    With `inside`, only those of one or two letters, which must still start a word: they are inside too many
    words to be of use.
    """
    return tuple(term for term in terms if not inside or len(term) < SHORTEST_PREFIX)


def _candidates(db: Db, terms: tuple[str, ...], scope: Scope, before: int) -> Generator[int, None, None]:
    where, values = scope.sql()
    low, high = _blob_range(db, scope, before >> PASSAGE_BITS)
    values |= {"low": low << PASSAGE_BITS, "high": min(before, high + 1 << PASSAGE_BITS)}
    for shard in PASSAGES.newest_first(db, low, high):
        query = (
            f"SELECT rowid FROM {shard.table} passage WHERE {shard.table} MATCH :words"
            " AND rowid >= :low AND rowid < :high"
            f" AND EXISTS (SELECT 1 FROM evidence WHERE blob = passage.rowid >> {PASSAGE_BITS} AND {where})"
            " ORDER BY rowid DESC"
        )
        with closing(db.execute(query, values | {"words": match_expression(terms)})) as rows:
            yield from (rowid for (rowid,) in rows)


def _blob_range(db: Db, scope: Scope, most: int) -> tuple[int, int]:
    """The lowest and highest blob id of the scope's sessions, up to `most`.

    Blobs are numbered in order of arrival, so a session's lie close together.
    """
    if scope.sessions is None:
        return 0, most
    query = "SELECT {}(blob) FROM evidence WHERE session = ?"
    ends = [
        db.execute(query.format(end), (s,)).fetchone()[0] for s in scope.sessions for end in ("min", "max")
    ]
    return min(filter(None, ends), default=0), min(most, max(filter(None, ends), default=0))


def _hit(db: Db, scope: Scope, rowid: int, text: str) -> Hit:
    blob, number = divmod(rowid, 1 << PASSAGE_BITS)
    where, values = scope.sql()
    row = db.execute(
        f"SELECT {COLUMNS} FROM evidence INDEXED BY evidence_by_blob {texts.JOIN}"
        f" WHERE blob = :blob AND {where} ORDER BY id DESC LIMIT 1",
        values | {"blob": blob},
    ).fetchone()
    return Hit(record=from_row(row), passage=text, start=number * STRIDE)


def _holds(text: str, terms: tuple[str, ...]) -> bool:
    lowered = text.lower()
    return all(re.search(literal(term.lower()), lowered) for term in terms)
