"""Reads the current cards of a KLYPIX snapshot: those that are not archived, superseded or corrected."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from pydantic import ValidationError

from amos_tui.addons.workers.format.member import need
from amos_tui.addons.workers.sources.klypix_archive import Canvas, Item, unpack
from amos_tui.documents.limits import DocumentError
from amos_tui.schema.values import Json

MAX_LINKS, MAX_LABEL, MAX_CHARACTERS = 30, 120, 500_000
_LIFECYCLE = ("superseded by", "closed by")
_DISMISSAL = ("not contradiction", "not a contradiction")
_HIDDEN = re.compile("[\0\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_CUE = re.compile(r"\b(CORRECTIONS?|OBSOLETE|was WRONG|(?i:stale note (is )?resolved))\b")
_CUE_WORDS = {"correction", "corrections", "obsolete", "stale", "note", "notes", "resolved", "wrong"}


class Link(NamedTuple):
    start: str
    meaning: str
    end: str


def read_snapshot(data: bytes, name: str) -> list[tuple[Json, str]]:
    try:
        return _project(*unpack(data))
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{error.title.lower()} {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except CycleError:
        problem = "its cards supersede each other in a cycle"
    except ValueError as error:
        problem = str(error)
    raise DocumentError(f"{name} is not a usable KLYPIX snapshot: {problem}. Export it again.")


def _project(canvas: Canvas, items: dict[str, Item]) -> list[tuple[Json, str]]:
    def section(name: str) -> str:
        parent = items.get(str(canvas.positions.get(name, {}).get("parentId")))
        return _clean(parent.title) if parent and parent.type == "container" else ""

    cards = {
        name: text for name, item in items.items() if item.type == "text" and (text := _clean(item.content))
    }
    links = [_link(connection) for connection in canvas.connections]
    successors: dict[str, str] = {}
    for start, meaning, end in links:
        need(start in items and end in items, "a connection leads to no item")
        if meaning in _LIFECYCLE:
            need(start in cards and end in cards, f"both ends of “{meaning}” must be cards with text")
            need(start not in successors, f"the card {start} is superseded or closed twice")
            successors[start] = end
    TopologicalSorter({start: [end] for start, end in successors.items()}).prepare()
    live = {n: text for n, text in cards.items() if n not in successors and section(n).lower() != "archive"}
    corrected = _corrected(live, items, links)
    first = {*successors.values(), *corrected.values()}
    kept = sorted((name for name in live if name not in corrected), key=lambda name: name not in first)
    sections = {
        n for n, item in items.items() if item.type == "container" and _clean(item.title).lower() != "archive"
    }
    reachable, outgoing = sections.union(kept), defaultdict(list)
    for start, meaning, end in links:
        if meaning not in _LIFECYCLE and end in reachable:
            outgoing[start].append(f"{meaning} {end}")
    chunks: list[tuple[Json, str]] = []
    for name in kept:
        need(len(outgoing[name]) <= MAX_LINKS, f"the card {name} has over {MAX_LINKS} links")
        lines = {"KLYPIX_CARD_ID: ": name, "Section: ": section(name), "": cards[name]}
        lines["Relationships: "] = "; ".join(outgoing[name])
        text = "\n".join(label + line for label, line in lines.items() if line)
        chunks.append(({"kind": "record", "collection": "klypix.cards", "key": name}, text))
    need(chunks, "no card is left to read")
    need(sum(len(text) for _, text in chunks) <= MAX_CHARACTERS, f"it is over {MAX_CHARACTERS:,} characters")
    return chunks


def _corrected(cards: dict[str, str], items: dict[str, Item], links: list[Link]) -> dict[str, str]:
    """Map each card that a correction replaces to the correction that matches it best."""
    words = {name: set(re.findall(r"[^\W_]{4,}", text.lower())) for name, text in cards.items()}
    correctors = {name: words[name] - _CUE_WORDS for name, text in cards.items() if _CUE.search(text)}
    dismissed = {frozenset((link.start, link.end)) for link in links if link.meaning in _DISMISSAL}
    corrected = {}
    for name, text in cards.items():
        best, written = 0.0, items[name].created_at
        for corrector, its_words in {} if name in correctors or "\U0001f6e0" in text else correctors.items():
            shared, smaller = len(words[name] & its_words), min(len(words[name]), len(its_words))
            share, when = shared / smaller if smaller >= 3 else 0, items[corrector].created_at
            older = written is not None and when is not None and when < written
            matches = share >= 0.4 or (share >= 0.25 and shared >= 10)
            if matches and share > best and not older and frozenset((name, corrector)) not in dismissed:
                best, corrected[name] = share, corrector
    return corrected


def _link(connection: Json) -> Link:
    def first(holder: Json, *names: str) -> object:
        found = next((holder[name] for name in names if holder.get(name) is not None), "")
        return first(found, "id", "cardId", "nodeId") if isinstance(found, dict) else found

    given = [_clean(str(first(connection, *names))) for names in (("relationship", "type"), ("label",))]
    need(max(map(len, given)) <= MAX_LABEL, f"a connection's label is over {MAX_LABEL} characters")
    plain = [" ".join(re.split(r"[\s_-]+", meaning.lower())) for meaning in given]
    meaning = next(
        (m for m in (*_LIFECYCLE, *_DISMISSAL) if m in plain), given[0] or given[1] or "relates to"
    )
    start, end = first(connection, "from", "source", "fromId"), first(connection, "to", "target", "toId")
    return Link(str(start), meaning, str(end))


def _clean(text: str) -> str:
    return _HIDDEN.sub("", text).strip()
