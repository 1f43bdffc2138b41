"""Finding records. The index names candidates, newest first, and their own text decides."""

import math
import re
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from itertools import islice

from amos_tui.schema.evidence import EvidenceRecord, call_text, title
from amos_tui.schema.values import Value
from amos_tui.store.database import Db
from amos_tui.store.events import END
from amos_tui.store.evidence import COLUMNS, Scope, from_row
from amos_tui.store.evidence_index import PASSAGE_BITS, STRIDE, reading_passages
from amos_tui.store.words import MOST_QUERY_WORDS, SHORTEST_PREFIX, match_expression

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
    rows = db.execute(
        f"SELECT id, {COLUMNS} FROM evidence_titles CROSS JOIN evidence ON id = evidence_titles.rowid"
        f" WHERE evidence_titles MATCH :words AND evidence_titles.rowid < :before AND {where}"
        " ORDER BY evidence_titles.rowid DESC LIMIT :limit",
        values | {"words": match_expression(_looked_up(terms, inside)), "before": before, "limit": limit},
    ).fetchall()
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
    with closing(candidates), reading_passages(db) as passage:
        for rowid in candidates:
            blob, number = divmod(rowid, 1 << PASSAGE_BITS)
            if found[blob] == per_record:
                continue
            checked += 1
            if _holds(text := passage(rowid), terms):
                found[blob] += 1
                hits.append(_hit(db, scope, rowid, text))
            if len(hits) == limit or checked == MOST_CHECKED:
                return Page(hits=hits, before=rowid - number if found[blob] == per_record else rowid)
    return Page(hits=hits, before=None)


def in_calls(db: Db, terms: tuple[str, ...], scope: Scope, limit: int) -> list[Hit]:
    """The newest calls that wrote or ran text with every term. There is no index, but SQLite sifts them first."""
    where, values = scope.sql()
    word = max(re.findall(r"[a-z0-9]+", " ".join(terms).lower()), key=len, default="")
    query = (
        f"SELECT {COLUMNS} FROM evidence WHERE effect != 'read' AND {where} AND instr(lower(arguments), :word)"
        " ORDER BY id DESC"
    )
    with closing(db.execute(query, values | {"word": word})) as rows:
        hits = (Hit(record=record, passage=call_text(record), in_call=True) for record in map(from_row, rows))
        return list(islice((hit for hit in hits if _holds(hit.passage, terms)), limit))


def closest(db: Db, terms: tuple[str, ...], scope: Scope, limit: int) -> list[Hit]:
    """Passages that hold some of the terms. A rare term counts for more than a common one."""
    scores: dict[int, float] = {}
    worded = [term for term in terms if any(map(str.isalnum, term))]
    for term in worded[:MOST_QUERY_WORDS]:
        rowids = list(_candidates(db, (term,), scope, END, MOST_RANKED))
        for rowid in rowids:
            scores[rowid] = scores.get(rowid, 0) + 1 / math.log(2 + len(rowids))
    best = sorted(scores, key=lambda rowid: (-scores[rowid], -rowid))[:limit]
    with reading_passages(db) as passage:
        hits = [_hit(db, scope, rowid, passage(rowid)) for rowid in best]
    return [hit for hit in hits if any(_holds(hit.passage, (term,)) for term in worded)]


def _looked_up(terms: tuple[str, ...], inside: bool) -> tuple[str, ...]:
    """The terms to look up in the index.

    With `inside`, only those of one or two letters, which must still start a word: they are inside too many
    words to be of use.
    """
    return tuple(term for term in terms if not inside or len(term) < SHORTEST_PREFIX)


def _candidates(
    db: Db, terms: tuple[str, ...], scope: Scope, before: int, limit: int = -1
) -> Generator[int, None, None]:
    where, values = scope.sql()
    low, high = _blob_range(db, scope)
    query = (
        "SELECT rowid FROM evidence_passages WHERE evidence_passages MATCH :words"
        " AND rowid >= :low AND rowid < :high AND EXISTS (SELECT 1 FROM evidence"
        f" WHERE blob = evidence_passages.rowid >> {PASSAGE_BITS} AND {where}) ORDER BY rowid DESC LIMIT :limit"
    )
    bounds = {"low": low << PASSAGE_BITS, "high": min(before, high + 1 << PASSAGE_BITS), "limit": limit}
    with closing(db.execute(query, values | bounds | {"words": match_expression(terms)})) as rows:
        yield from (rowid for (rowid,) in rows)


def _blob_range(db: Db, scope: Scope) -> tuple[int, int]:
    """The lowest and highest blob id of the scope's sessions.

    Blobs are numbered in order of arrival, so a session's lie close together.
    """
    if scope.sessions is None:
        return 0, END >> PASSAGE_BITS
    query = "SELECT {}(blob) FROM evidence WHERE session = ?"
    ends = [
        db.execute(query.format(end), (s,)).fetchone()[0] for s in scope.sessions for end in ("min", "max")
    ]
    return min(filter(None, ends), default=0), max(filter(None, ends), default=0)


def _hit(db: Db, scope: Scope, rowid: int, text: str) -> Hit:
    blob, number = divmod(rowid, 1 << PASSAGE_BITS)
    where, values = scope.sql()
    row = db.execute(
        f"SELECT {COLUMNS} FROM evidence INDEXED BY evidence_by_blob WHERE blob = :blob AND {where}"
        " ORDER BY id DESC LIMIT 1",
        values | {"blob": blob},
    ).fetchone()
    return Hit(record=from_row(row), passage=text, start=number * STRIDE)


def _holds(text: str, terms: tuple[str, ...]) -> bool:
    lowered = text.lower()
    return all(re.search(literal(term.lower()), lowered) for term in terms)
