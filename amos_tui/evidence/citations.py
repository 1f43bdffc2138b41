"""Checking an answer's citations: does the record exist, and does it hold the words that are quoted?"""

import asyncio
import re
from typing import Literal

from amos_tui.evidence.reading import read_text
from amos_tui.evidence.references import UnknownRecordError, model_scope, resolve
from amos_tui.schema.errors import AmosError
from amos_tui.schema.evidence import CITED_PATTERN, ID_PATTERN, EvidenceRecord
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session

Finding = Literal["unknown id", "unreadable", "quote missing", "quote matches", "nothing quoted"]
_CITATION = rf"\[(?:cite:)?{CITED_PATTERN}\]"
_QUOTE = r'“[^”\n]{1,2000}”|「[^」\n]{1,2000}」|(?<!\w)"[^"\n]{1,2000}"'
_SENTENCE = re.compile(rf"(?:{_QUOTE}|[^.!?。\n]|[.!?](?!\s))+[.!?。]*(?:\s*{_CITATION}(?! +[a-z]))*")
_CODE = re.compile(r"^ *```.*?(?:^ *```|\Z)|`[^`\n]*[\"\[][^`\n]*`", re.DOTALL | re.MULTILINE)
_BLOCK_QUOTE = re.compile(r"(:\s*)?(?:^ *>.*\n?)+", re.MULTILINE)
_MARKUP = r"(?:[*_`\[]|\](?:\([^()\s]*\))?){0,6}"  # emphasis and links, which a quote leaves out
_GAP = r"\s+(?:\d+\t\s*)?"  # with the line number of a file read
_ALIKE = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-–—") for mark in marks}


class Citation(Value):
    """One cited id in an answer, and what checking it found."""

    name: str
    claim: str
    finding: Finding
    explanation: str
    record: EvidenceRecord | None = None
    span: tuple[int, int] | None = None  # of the quoted words in the record

    @property
    def flagged(self) -> bool:
        return self.finding in ("unknown id", "unreadable", "quote missing")


def may_cite(answer: str) -> bool:
    """Whether the answer has anything that looks like a citation.

    This is far quicker than finding the claims, but what it finds may turn out to be code.
    """
    return re.search(_CITATION, answer) is not None


def claims_in(answer: str) -> list[tuple[str, list[str], list[str]]]:
    """Each sentence that cites something, with the ids that it cites and the words that it quotes."""
    if not may_cite(answer):
        return []
    claims = []
    for sentence in _SENTENCE.findall(_BLOCK_QUOTE.sub(_inlined, _CODE.sub(" ", answer))):
        names = [name for cited in re.findall(_CITATION, sentence) for name in re.findall(ID_PATTERN, cited)]
        quotes = [re.sub(_CITATION, "", quote[1:-1]).strip() for quote in re.findall(_QUOTE, sentence)]
        if names:
            claims.append((sentence.strip(), list(dict.fromkeys(names)), quotes))
    return claims


def find_quote(quote: str, text: str) -> tuple[int, int] | None:
    """The span of a quote in `text`, or None.

    Letter case, spacing, markup and the style of quotes and dashes may differ. An ellipsis skips text, and
    the span is then that of the first part.
    """
    spans: list[tuple[int, int]] = []
    for part in re.split(r"\[?(?:…|\.\.\.)\]?", quote):
        if pieces := re.findall(r"\w+|\s+|[^*`]", part.strip().rstrip(".,;:")):
            body = _MARKUP.join(_GAP if p.isspace() else _ALIKE.get(p) or re.escape(p) for p in pieces)
            whole_words = rf"(?<![A-Za-z0-9])(?<!\d[.,]){body}(?![A-Za-z0-9]|(?<=\d)[.,]\d)"
            if not (
                found := re.compile(whole_words, re.IGNORECASE).search(text, spans[-1][1] if spans else 0)
            ):
                return None
            spans.append(found.span())
    return spans[0] if spans else None


async def check(session: Session, answer: str) -> list[Citation]:
    citations: list[Citation] = []
    for claim, names, quotes in claims_in(answer):
        citations += await _check_claim(session, claim, names, quotes)
    return citations


async def _check_claim(session: Session, claim: str, names: list[str], quotes: list[str]) -> list[Citation]:
    """Check one sentence's citations. A quote may come from any of the records that it cites."""
    scope = await model_scope(session)
    failed: dict[str, tuple[Finding, str]] = {}
    records: dict[str, EvidenceRecord] = {}
    spans: dict[str, dict[str, tuple[int, int]]] = {name: {} for name in names}
    for name in names:
        try:
            records[name] = await resolve(session, name, scope)
            text = await read_text(session.store, records[name])
        except UnknownRecordError:
            failed[name] = ("unknown id", f"The model had no record {name}, so it cannot have read one.")
        except AmosError as error:
            failed[name] = ("unreadable", str(error))
        else:
            for quote in quotes:
                if span := await asyncio.to_thread(find_quote, quote, text):
                    spans[name][quote] = span
    missing = [quote for quote in quotes if not any(quote in found for found in spans.values())]

    def citation(name: str) -> Citation:
        span = next(iter(spans[name].values()), None)
        finding, explanation = failed.get(name) or _verdict(missing, span is not None)
        record = records.get(name)
        return Citation(
            name=name, claim=claim, finding=finding, explanation=explanation, record=record, span=span
        )

    return list(map(citation, names))


def _verdict(missing: list[str], matched: bool) -> tuple[Finding, str]:
    if missing:
        return "quote missing", f"Not in the source: {'; '.join(f'“{one_line(q, 200)}”' for q in missing)}"
    if matched:
        return (
            "quote matches",
            "The source holds these words. That alone does not prove the claim.",
        )
    return "nothing quoted", "The record exists. Nothing is quoted from it, so nothing was compared."


def _inlined(block: re.Match[str]) -> str:
    """A block quote as a quotation in the sentence that leads up to it."""
    words = " ".join(line.lstrip(" >") for line in block[0].lstrip(":").splitlines()).strip()
    if re.match(_QUOTE, words):
        return f" {words}\n"
    cited = "".join(re.findall(_CITATION, words))
    return f" “{re.sub(_CITATION + '|[“”]', '', words).strip(' —-')}” {cited}\n"
