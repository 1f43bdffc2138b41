"""Turning content into an evidence record, and into the preview that the model is shown."""

import time
from hashlib import sha256
from pathlib import Path

from amos_tui.schema.effects import Effect
from amos_tui.schema.evidence import MAX_RECORD_BYTES, Capture, EvidenceRecord
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, short_count, well_formed
from amos_tui.schema.tokens import estimate_text
from amos_tui.session.journal import Session

_SUCCEEDED = Outcome()
_TAIL_BYTES = 2**20
_MARKER_TOKENS = 50
_MAX_BYTES_PER_TOKEN = 32


def capture(
    session: Session,
    tool: str,
    summary: str,
    content: str | bytes,
    *,
    arguments: str = "",
    effect: Effect = "read",
    outcome: Outcome = _SUCCEEDED,
    cut: int = 0,
    private: bool = False,
    number: int | None = None,
    derived: bool = False,
) -> Capture:
    """Build a masked, numbered evidence record. Commit it with `Session.append(captures=…)`.

    `derived` content is made of masked text, so it is not masked by line again, which would break JSON.
    """
    raw = well_formed(content).encode() if isinstance(content, str) else content
    action = (
        "" if outcome.completion == "not_started" else f"{summary} {arguments}"
    )  # then the words are ours
    secrets, root = session.secrets, Path(session.info.workspace)
    body = secrets.mask_known(raw) if derived else secrets.mask_output(raw, root, action)
    # Some tools mask before they cut their output, so look for the masks themselves.
    masked = b"[masked:" in body
    if len(body) > MAX_RECORD_BYTES:
        head = MAX_RECORD_BYTES - _TAIL_BYTES - 100
        missing = len(body) - head - _TAIL_BYTES
        body, cut = body[:head] + cut_marker(missing) + body[-_TAIL_BYTES:], cut + missing
    record = EvidenceRecord(
        session=session.root.id,
        number=number or session.next_evidence_number(),
        at=time.time(),
        tool=one_line(session.clean_text(tool)),
        summary=one_line(session.clean_text(summary), 400),
        arguments=session.clean_text(arguments),
        effect=effect,
        outcome=session.clean(outcome)[0],
        size=len(body),
        cut=cut,
        masked=masked,
        private=private,
    )
    return Capture(record=record, body=body, digest=sha256(body).digest())


def cut_marker(missing: int) -> bytes:
    return f"\n[… {missing:,} bytes were not kept …]\n".encode()


def whole_text(captured: Capture, limit: int) -> str | None:
    """The record's text, if it takes at most `limit` tokens."""
    if len(captured.body) > limit * _MAX_BYTES_PER_TOKEN:
        return None
    text = captured.body.decode(errors="replace")
    return text if estimate_text(text) <= limit else None


def preview(captured: Capture, limit: int) -> str:
    """The whole text if it takes at most `limit` tokens. Otherwise its head, its tail and where the rest is."""
    if (whole_body := whole_text(captured, limit)) is not None:
        return whole_body
    body, reach = captured.body, limit * _MAX_BYTES_PER_TOKEN
    text = (body if len(body) <= 2 * reach else body[:reach] + body[-reach:]).decode(errors="replace")
    tokens = estimate_text(text)
    half = max(limit - _MARKER_TOKENS, 20) // 2
    head, tail = leading(text, half), leading(text[::-1], half)[::-1]
    whole = short_count(tokens * len(body) // min(len(body), 2 * reach))
    name = captured.record.id
    return (
        f"{head}\n[… showing {short_count(2 * half)} of about {whole} tokens. The rest is in {name}: "
        f'evidence_read(id="{name}", offset={len(head)}) or evidence_search …]\n{tail}'
    )


def leading(text: str, tokens: int) -> str:
    """The start of `text` that takes at most `tokens`, ending at a line break if one is near."""
    part = text[: tokens * 6]
    while (counted := estimate_text(part)) > tokens:
        part = part[: len(part) * tokens * 19 // (counted * 20)]
    line_end = part.rfind("\n")
    return part[:line_end] if len(part) < len(text) and line_end > 0.8 * len(part) else part
