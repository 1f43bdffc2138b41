"""Ranking the chunks of a worker's source against a question.

A chunk's score is its BM25, with credit for words in the chunks around it and in the rest of its file: the paragraph
with the answer seldom repeats what its page is about. A question seldom has the source's own words either, so weaker
evidence counts too: words that begin alike, and words that the best matches have in common.
"""

import math
from collections import Counter, defaultdict
from heapq import nlargest
from itertools import islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from amos_tui.store.database import Db
from amos_tui.store.source_words import beginning_of, phrase_of, telling_terms, terms_of

MOST_TERMS = 100  # of a longer question, the rarest are kept
_COMMON = 200  # chunks: counting further would not change which terms are the rarest
_MOST_HITS = 3000  # of one term. One that has more says little
_MOST_WEAK_HITS = 1500  # weaker evidence that is more common than this is left out
_NEARBY = ((-1, 0.5), (1, 0.5), (-2, 0.3), (2, 0.3))  # a word's weight, by how many chunks away it is
_SATURATION = 1.2  # BM25's k1
_TITLE_WEIGHT = 4
_FILE_WEIGHT = 0.4
_PAIR_WEIGHT = 0.3
_BEGINNING_WEIGHT = 0.3
_FEEDBACK_WEIGHT = 0.3  # the most for one word
_FEEDBACK_SHARE = 0.5  # the most for them all, as a share of the best score
_FEEDBACK_CHUNKS, _FEEDBACK_CANDIDATES, _FEEDBACK_WORDS = 10, 60, 20
_MOST_CLUSTERING = 4
_OPENING_BONUS = 0.25
_LENGTH_PENALTY = 0.12
_LONG_FILE = 100  # chunks. A longer file is penalised no more, so that an exact match in it still leads


class _File(NamedTuple):
    first: int  # the id of its first chunk. The others follow it
    chunks: int


def scores(db: Db, root: int, question: str, under: str = "") -> dict[int, float]:
    """The score of each chunk that may bear on the question: none, if nothing like its words is in the source.

    Only the files whose names start with `under` count.
    """
    query = (
        "SELECT chunk.id, chunks FROM source_files AS file JOIN source_chunks AS chunk ON chunk.file = file.id"
        " WHERE root = ? AND instr(name, ?) = 1 AND place = 0"
    )
    if not (files := [_File(*row) for row in db.execute(query, (root, under))]):
        return {}
    ranking = _Ranking(db, files)
    terms = ranking.rarest(terms_of(question))
    ranking.add_question(terms)
    ranking.add_feedback(terms)
    found = ranking.scores()
    if (phrase := phrase_of(question)) and phrase.count(" ") < MOST_TERMS:  # an exact quotation comes first
        best = max(found.values(), default=1)
        found |= {chunk: found.get(chunk, 0) + best for chunk in ranking.holding_few(phrase)}
    return found


class _Ranking:
    """The evidence so far for each chunk and file of one source. Other sources in the index do not affect it."""

    def __init__(self, db: Db, files: list[_File]) -> None:
        self._db, self._files = db, len(files)
        self._sizes = Counter(file.chunks for file in files)
        self._file_of = {chunk: file for file in files for chunk in range(file.first, sum(file))}
        self._span = min(files).first, sum(max(files)) - 1
        self._chunks = len(self._file_of)
        (self._indexed,) = db.execute("SELECT total(chunks) FROM source_files").fetchone()
        self._of_chunk, self._of_file = defaultdict[int, float](float), defaultdict[_File, float](float)

    def rarest(self, terms: list[str]) -> list[str]:
        if len(terms) <= MOST_TERMS:
            return terms
        counts = {term: len(self._holding(term, _COMMON)) for term in terms}
        return sorted(filter(counts.get, terms), key=counts.__getitem__)[:MOST_TERMS]

    def add_question(self, terms: list[str]) -> None:
        # A term in most chunks weighs nothing and takes longest to score, so it counts only if no other is found.
        most = max(self._chunks // 2, _MOST_HITS)
        counts = {term: count for term in terms if (count := len(self._holding(term, most + 1)))}
        telling = [term for term in counts if counts[term] <= most] or list(counts)[:1]
        for term in telling:
            self._add(self._matches(term), 1)
        for pair in pairwise(telling):
            rarity = sum(_idf(counts[term], self._chunks) for term in pair)
            self._add(dict.fromkeys(self.holding_few(f"NEAR({' '.join(pair)}, 4)"), rarity), _PAIR_WEIGHT)
        for beginning in dict.fromkeys(filter(None, map(beginning_of, terms))):
            self._add_present(self.holding_few(beginning), _BEGINNING_WEIGHT)

    def add_feedback(self, asked: list[str]) -> None:
        """Add the rare words of the best chunks so far, which is known as pseudo-relevance feedback."""
        shared = defaultdict[str, float](float)
        for chunk, score in nlargest(_FEEDBACK_CHUNKS, self.scores().items(), key=itemgetter(1)):
            (words,) = self._db.execute("SELECT words FROM source_chunks WHERE id = ?", (chunk,)).fetchone()
            for term, count in Counter(telling_terms(words)).items():
                shared[term] += score * count / (count + _SATURATION)
        candidates = nlargest(_FEEDBACK_CANDIDATES, shared, key=shared.__getitem__)
        found = {term: self.holding_few(term) for term in candidates if term not in asked}
        found = {term: chunks for term, chunks in found.items() if 0 < len(chunks) < self._chunks / 2}
        worth = {term: shared[term] * _idf(len(chunks), self._chunks) for term, chunks in found.items()}
        best = nlargest(_FEEDBACK_WORDS, worth, key=worth.__getitem__)
        # These words may be many, and rarer than any that was asked for. Together they must not outweigh those.
        total = sum(worth[term] * _idf(len(found[term]), self._chunks) for term in best)
        allowed = _FEEDBACK_SHARE * max(self._of_chunk.values(), default=0)
        for term in best:
            self._add_present(
                found[term], worth[term] * min(allowed / total, _FEEDBACK_WEIGHT / worth[best[0]])
            )

    def scores(self) -> dict[int, float]:
        best_chunk, best_file = (
            max(self._of_chunk.values(), default=1),
            max(self._of_file.values(), default=1),
        )
        return {
            chunk: (score / best_chunk + _FILE_WEIGHT * self._of_file[file] / best_file) * _prior(chunk, file)
            for chunk, score in self._of_chunk.items()
            for file in [self._file_of[chunk]]
        }

    def _holding(self, term: str, most: int) -> list[int]:
        """The first chunks with a term."""
        query = "SELECT rowid FROM source_words(?) WHERE rowid BETWEEN ? AND ?"
        chunks = map(itemgetter(0), self._db.execute(query, (term, *self._span)))
        return list(islice(filter(self._file_of.__contains__, chunks), most))

    def holding_few(self, term: str) -> list[int]:
        chunks = self._holding(term, _MOST_WEAK_HITS + 1)
        return chunks if len(chunks) <= _MOST_WEAK_HITS else []

    def _matches(self, term: str) -> dict[int, float]:
        """The BM25 of the chunks that best match a term."""
        query = (
            f"SELECT rowid, -bm25(source_words, {_TITLE_WEIGHT}, 1) FROM source_words(?)"
            " WHERE rowid BETWEEN ? AND ?"
        )
        hits = [hit for hit in self._db.execute(query, (term, *self._span)) if hit[0] in self._file_of]
        # FTS5 weighs a term by its rarity in every indexed source, and only this one should count.
        (everywhere,) = self._db.execute("SELECT count(*) FROM source_words(?)", (term,)).fetchone()
        scale = _idf(len(hits), self._chunks) / _idf(everywhere, self._indexed)
        best = sorted(hits, key=itemgetter(1), reverse=True)[:_MOST_HITS]
        return {chunk: score * scale for chunk, score in best}

    def _add_present(self, chunks: list[int], weight: float) -> None:
        self._add(dict.fromkeys(chunks, _idf(len(chunks), self._chunks)), weight)

    def _add(self, hits: dict[int, float], weight: float) -> None:
        """Credit the chunks with a term, those near them, and their files."""
        if not hits:
            return
        counts = Counter(map(self._file_of.__getitem__, hits))
        # Rarity counts for less than in BM25, since a question's rarest word is often beside its point.
        weight *= self._clustering(len(hits), len(counts)) / math.sqrt(1 + _idf(len(hits), self._chunks))
        nearest = dict(hits)
        for chunk, score in hits.items():
            first, size = self._file_of[chunk]
            for away, share in _NEARBY:
                if score * share > nearest.get(near := chunk + away, 0) and first <= near < first + size:
                    nearest[near] = score * share
        for chunk, score in nearest.items():
            self._of_chunk[chunk] += score * weight
        rarity = math.log(1 + (self._files - len(counts) + 0.5) / (len(counts) + 0.5))
        for file, count in counts.items():
            length = file.chunks * self._files / self._chunks
            self._of_file[file] += weight * rarity * count / (count + _SATURATION * length)

    def _clustering(self, hits: int, files: int) -> float:
        """How many times fewer files hold a term than chance would have it.

        A word for a subject keeps to a few files, and an equally rare turn of phrase is scattered, in any language.
        """
        missed = 1 - hits / self._chunks
        by_chance = sum(count * (1 - missed**size) for size, count in self._sizes.items())
        return min(max(by_chance / files, 1), _MOST_CLUSTERING)


def _prior(chunk: int, file: _File) -> float:
    """A file's opening says what it is for, and a long file has more chunks that match by accident."""
    opening = 1 + _OPENING_BONUS / (1 + (chunk - file.first) / 2)
    return opening / math.pow(min(file.chunks, _LONG_FILE), _LENGTH_PENALTY)


def _idf(hits: float, chunks: float) -> float:
    """A term's weight, as FTS5 works it out."""
    return max(math.log((chunks - hits + 0.5) / (hits + 0.5)), 1e-6)
