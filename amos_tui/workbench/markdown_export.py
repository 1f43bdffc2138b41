"""Exporting a session as Markdown that reads well without AMOS: conversation, actions and sources."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from markdown_it import MarkdownIt

from amos_tui.evidence.citations import Citation, check, may_cite
from amos_tui.evidence.reading import command_of
from amos_tui.schema.events.conversation import ContextAdded, ModelReplied, RunEnded, TaskEdited, UserSaid
from amos_tui.schema.events.restores import RestoreBegan
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.evidence import EvidenceRecord
from amos_tui.schema.text import backticks_around, displayable, one_line, short_size, visible
from amos_tui.session.journal import Session
from amos_tui.state.spend import cost_label
from amos_tui.store import events, evidence, stopping
from amos_tui.store.database import Db

_PARSER = MarkdownIt("js-default").disable("inline")
# Skips escapes and code spans, and captures the start of a tag or an image.
_ACTIVE = re.compile(r"\\.|(?<!`)(`+)[^`]+\1(?!`)|(<(?!https?://[^\s<>]+>)|!(?=\[))")
_WHAT_IS_CHECKED = (
    "*Quoted words were compared with the stored sources, and each mismatch is flagged under its answer. "
    "A matching quote does not prove a claim.*"
)
_ADDRESS = re.compile(r"https?://[^\s<>…]+")


async def as_markdown(session: Session) -> str:
    citing = await stopping.read(session.store, lambda db: _citing_answers(db, session.id))
    checked = {seq: await check(session, text) for seq, text in citing.items()}
    return await stopping.read(session.store, lambda db: _document(db, session, checked))


def _citing_answers(db: Db, session: str) -> dict[int, str]:
    return {
        logged.seq: logged.event.message.text
        for logged in events.between(db, session, kind=ModelReplied)
        if isinstance(logged.event, ModelReplied) and may_cite(logged.event.message.text)
    }


def _document(db: Db, session: Session, checked: Mapping[int, list[Citation]]) -> str:
    info = session.info
    parts = [
        f"# {_plain(info.title or 'AMOS session')}",
        f"{_time(info.created)} · {session.state.spend.label}",
    ]
    if pins := session.task.pinned:
        parts += ["## Pinned notes", "\n".join(f"- {note.category}: {_plain(note.text)}" for note in pins)]
    parts += _conversation(db, session.id, checked)
    if cited := {citation.name: citation.record for found in checked.values() for citation in found}:
        names = sorted(cited, key=lambda name: (len(name), name))
        parts += ["## Sources", "\n".join(_source(name, cited[name]) for name in names), _WHAT_IS_CHECKED]
    return session.clean_text("\n\n".join(parts)) + "\n"


def _conversation(db: Db, session: str, checked: Mapping[int, list[Citation]]) -> Iterator[str]:
    approvals: dict[str, str] = {}
    private = evidence.private_numbers(db, session)
    for logged in events.between(db, session):
        match event := logged.event:
            case UserSaid():
                yield f"## You · {_time(logged.at)}"
                yield "\n".join(f"> {_escaped(line)}" for line in displayable(event.text).split("\n"))
            case ModelReplied() if event.message.text.strip():
                answer = _inert(displayable(event.message.text))
                yield f"{answer}\n\n*Interrupted.*" if event.partial else answer
                yield from dict.fromkeys(_flag(each) for each in checked.get(logged.seq, ()) if each.flagged)
            case ToolStarted():
                approvals[event.call_id] = event.approval
            case ToolFinished() if event.evidence in private:
                continue
            case ToolFinished():
                record = evidence.find(db, session, event.evidence) if event.evidence else None
                yield f"- {_time(logged.at)} {_action(event, record, approvals.pop(event.call_id, ''))}"
            case ContextAdded() if event.kind == "attachment":
                yield f"- Attached {_code(event.label)} (e{event.evidence})"
            case TaskEdited():
                yield f"- Task: {_plain(event.summary)}"
            case WindowEdited() if event.rewound_to is not None:
                yield f"*{_plain(event.summary)}. The model no longer sees that part.*"
            case WindowEdited() if event.redoes:
                yield f"*{_plain(event.summary)}.*"
            case RestoreBegan() if event.files:
                yield f"- {_time(logged.at)} Files put back: {_plain(event.summary)}"
            case RunEnded():
                facts = [event.model, cost_label(event.cost, event.unpriced), event.reason]
                yield f"*{_plain(' · '.join(str(fact) for fact in facts if fact))}*"


def _action(event: ToolFinished, record: EvidenceRecord | None, allowed_by: str) -> str:
    """One action as Markdown. A command, or a call that its summary cuts short, follows in full."""
    outcome, exact = event.outcome, ""
    if record:
        exact = command_of(record) or (record.arguments if event.summary.endswith("…") else "")
    facts = [
        outcome.label,
        event.text.partition("\n")[2] if outcome.status == "denied" else "",
        allowed_by and f"allowed by {allowed_by}",
        record and record.id,
    ]
    said = " · ".join(_plain(str(fact)) for fact in facts if fact)
    if exact in ("", event.summary.lstrip("!")):
        return f"{outcome.mark} {_code(f'{event.tool} {event.summary}')}: {said}"
    fence = backticks_around(exact, 3)
    block = "\n".join(f"  {line}" for line in (fence, *visible(exact).split("\n"), fence))
    return f"{outcome.mark} {_code(event.tool)}: {said}\n\n{block}"


def _flag(citation: Citation) -> str:
    return f"> **Unsupported citation [{citation.name}], {citation.finding}.** {_plain(citation.explanation)}"


def _source(name: str, record: EvidenceRecord | None) -> str:
    if record is None:
        return f"- **[{name}]** There is no such record: the citation is unsupported."
    facts = f"{_time(record.at)}, {record.outcome.label}, {'purged' if record.purged else short_size(record.size)}"
    where = f"<{record.summary}>" if _ADDRESS.fullmatch(record.summary) else _code(record.summary)
    return f"- **[{name}]** {_plain(record.tool)} {where} ({_plain(facts)})"


def _inert(markdown: str) -> str:
    """Escape raw HTML and images, which a viewer would run or fetch, and close any open fence."""
    lines = markdown.split("\n")
    code: set[int] = set()
    # A line after the text shows whether a fence would swallow what follows.
    tokens = _PARSER.parse(f"{markdown}\n\nend")
    for token in tokens:
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
    lines = [line if n in code else _ACTIVE.sub(_defused, line) for n, line in enumerate(lines)]
    return "\n".join([*lines, tokens[-1].markup] if tokens[-1].type == "fence" else lines)


def _defused(found: re.Match[str]) -> str:
    return f"\\{found[2]}" if found[2] else found[0]


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&])", r"\\\1", text)


def _plain(text: str) -> str:
    return _escaped(one_line(text, 2000))


def _code(text: str) -> str:
    fence = backticks_around(text, 1)
    return f"{fence} {one_line(text, 2000)} {fence}"


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} UTC"
