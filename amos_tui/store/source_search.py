"""Ranking the chunks of a worker's source against a question.

A chunk's score is its BM25, with credit for words in the chunks around it and in the rest of its file: the paragraph
with the answer seldom repeats what its page is about.
"""

import math
from collections import Counter, defaultdict

from amos_tui.store.database import Db
from amos_tui.store.source_words import terms_of

MOST_TERMS = 100  # of a longer question, the rarest are kept
_COMMON = 200  # chunks: counting further would not change which terms are the rarest
_MOST_HITS = 3000  # of one term. One that has more says little
_NEARBY = ((0, 1), (-1, 0.5), (1, 0.5), (-2, 0.3), (2, 0.3))  # a word's weight, by how many chunks away it is
_FILE_WEIGHT = 0.3
_SATURATION = 1.2  # BM25's k1
_MATCHING = (
    "FROM source_words CROSS JOIN source_chunks AS chunk JOIN source_files AS file ON file.id = chunk.file"
    " WHERE chunk.id = source_words.rowid AND source_words MATCH ? AND root = ? AND instr(name, ?) = 1"
)


def scores(db: Db, root: int, question: str, under: str = "") -> dict[int, float]:
    """The score of each chunk with one of the question's words, or near one. The best is between 1 and 1.3.

    Only the files whose names start with `under` count.
    """
    files, chunks = db.execute(
        "SELECT count(*), total(chunks) FROM source_files WHERE root = ? AND chunks", (root,)
    ).fetchone()
    (all_chunks,) = db.execute("SELECT total(chunks) FROM source_files").fetchone()
    query = (
        "SELECT chunk.id, place, file.id, chunks, -bm25(source_words, 2, 1) AS score"
        f" {_MATCHING} ORDER BY score DESC LIMIT {_MOST_HITS}"
    )
    of_chunk, of_file, file_of = (
        defaultdict[int, float](float),
        defaultdict[int, float](float),
        dict[int, int](),
    )
    for term in _rarest(db, root, terms_of(question), under):
        hits, nearest = db.execute(query, (term, root, under)).fetchall(), dict[int, float]()
        for chunk, place, file, size, score in hits:
            for away, weight in _NEARBY:
                # A file's chunks have consecutive ids.
                if 0 <= place + away < size and score * weight > nearest.get(chunk + away, 0):
                    nearest[chunk + away], file_of[chunk + away] = score * weight, file
        # FTS5 weighs a term by its rarity in every indexed source, and only this one should count.
        (everywhere,) = db.execute("SELECT count(*) FROM source_words(?)", (term,)).fetchone()
        here = len(hits) if len(hits) < _MOST_HITS else min(everywhere, chunks)
        scale = _idf(here, chunks) / _idf(everywhere, all_chunks)
        for chunk, score in nearest.items():
            of_chunk[chunk] += score * scale
        counts = Counter((file, size) for _, _, file, size, _ in hits)
        rarity = math.log(1 + (files - len(counts) + 0.5) / (len(counts) + 0.5))
        for (file, size), count in counts.items():
            of_file[file] += rarity * count / (count + _SATURATION * size * files / chunks)
    best_chunk, best_file = max(of_chunk.values(), default=1), max(of_file.values(), default=1)
    return {
        chunk: score / best_chunk + _FILE_WEIGHT * of_file[file_of[chunk]] / best_file
        for chunk, score in of_chunk.items()
    }


def _idf(hits: float, chunks: float) -> float:
    """A term's weight, as FTS5 works it out."""
    return max(math.log((chunks - hits + 0.5) / (hits + 0.5)), 1e-6)


def _rarest(db: Db, root: int, terms: list[str], under: str) -> list[str]:
    if len(terms) <= MOST_TERMS:
        return terms
    query = f"SELECT count(*) FROM (SELECT 1 {_MATCHING} LIMIT {_COMMON})"
    counts = {term: db.execute(query, (term, root, under)).fetchone()[0] for term in terms}
    return sorted(filter(counts.get, terms), key=counts.__getitem__)[:MOST_TERMS]
