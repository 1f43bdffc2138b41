"""The tools that search, read and list past results, including those that have left the window.

Their calls make no evidence records of their own.
"""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from pydantic import AliasChoices, Field, NonNegativeInt, PositiveInt

from amos_tui.documents.images import fitted_image, is_image
from amos_tui.evidence.capture import leading
from amos_tui.evidence.reading import caveats, check_offset, read_bytes, with_call
from amos_tui.evidence.references import model_scope, resolve
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.evidence import EvidenceRecord, reference, title
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, short_size
from amos_tui.schema.tokens import estimate_text
from amos_tui.store import evidence, receipts
from amos_tui.tools.disk import has_changed
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, tool

DEFAULT_PAGE, LARGEST_PAGE = 20, 100
DEFAULT_CHUNK = 8192
MOST_PASSAGES = 8
_FRAMING_TOKENS = 40  # for the line that says how to go on


class Search(Arguments):
    query: str


class Read(Arguments):
    id: str = Field(validation_alias=AliasChoices("id", "reference"))
    offset: NonNegativeInt = 0
    limit: PositiveInt = DEFAULT_CHUNK


class Listing(Arguments):
    after: str = ""
    limit: PositiveInt = DEFAULT_PAGE


@tool("evidence_search", "Find words in past results.", Search)
async def evidence_search(arguments: Search, context: ToolContext) -> Action:
    from amos_tui.evidence.search import Query, around, best, locate_in_content

    async def search() -> str:
        store, query = context.session.store, Query(arguments.query)
        if not query.terms:
            raise UsageError("The query is empty. Give some words, or use evidence_list.")
        hits, complete = await best(store, query, await model_scope(context.session))
        blocks = [] if complete else ["No passage holds every word. These hold some:"]
        room = context.result_tokens - _FRAMING_TOKENS
        shown: list[tuple[tuple[str, int], range]] = []
        for hit in hits:
            if len(shown) == MOST_PASSAGES or (shown and room < 100):
                blocks.append("[More passages match. Add words to narrow the search.]")
                break
            text, at = locate_in_content(query, hit, await read_bytes(store, hit.record))
            if any(key == hit.key and at in span for key, span in shown):
                continue
            start, end = around(text, at, min(160, max(room, 0) // 4), len(query.text) + 320)
            shown.append((hit.key, range(start, end)))
            heading = (
                f"{_heading(hit.record, context)}, offset {start}{await _staleness(hit.record, context)}"
            )
            blocks.append(leading(f"{heading}\n{text[start:end]}", max(room, _FRAMING_TOKENS)))
            room -= estimate_text(blocks[-1]) + 1
        return "\n\n".join(blocks) if hits else "Nothing matches. Try other words."

    return _unrecorded(one_line(arguments.query), search)


@tool("evidence_read", "Read a past result; offset in characters.", Read)
async def evidence_read(arguments: Read, context: ToolContext) -> Action:
    async def read() -> ToolResult:
        session, start = context.session, arguments.offset
        record = await resolve(session, arguments.id, await model_scope(session))
        body = await read_bytes(session.store, record)
        heading = _heading(record, context) + await _staleness(record, context)
        if is_image(body) and record.tool in ("read_file", "attachment"):
            image, size = await asyncio.to_thread(fitted_image, body, record.id)
            return ToolResult(
                content="", page=f"{heading}\n{size}", image=image, recorded=False, requested_range=True
            )
        text = with_call(record, body.decode(errors="replace"))
        check_offset(record, text, start)
        allowed = context.range_tokens if arguments.limit > DEFAULT_CHUNK else context.result_tokens
        room = max(allowed - estimate_text(heading) - _FRAMING_TOKENS, 20)
        chunk = leading(text[start : start + arguments.limit], room)
        end = start + len(chunk)
        onward = f"next offset={end}" if end < len(text) else "end"
        shown = f"{heading}\n{chunk}\n[characters {start}-{end} of {len(text)}; {onward}]"
        asked = text[start:][: arguments.limit if "limit" in arguments.model_fields_set else None]
        return ToolResult(content=shown, data=asked, recorded=False, requested_range=True)

    return _unrecorded(
        one_line(arguments.id) + (f" from {arguments.offset:,}" if arguments.offset else ""), read
    )


@tool("evidence_list", "List past results, newest first.", Listing, deferred="list past results")
async def evidence_list(arguments: Listing, context: ToolContext) -> Action:
    async def listing() -> str:
        session, limit = context.session, min(arguments.limit, LARGEST_PAGE)
        scope = await model_scope(session)
        after = await resolve(session, arguments.after, scope) if arguments.after else None
        records = await session.store.read(evidence.page, scope, limit + 1, after)
        lines: list[str] = []
        room = context.result_tokens - _FRAMING_TOKENS
        for record in records[:limit]:
            line = f"{_heading(record, context)}, {short_size(record.size)}"
            if (room := room - estimate_text(line) - 1) < 0 and lines:
                break
            lines.append(line)
        if len(lines) < len(records):
            lines.append(f'[next: after="{reference(records[len(lines) - 1], session.root.id)}"]')
        return "\n".join(lines) or "No records."

    return _unrecorded(f"after {one_line(arguments.after)}" if arguments.after else "latest", listing)


def _heading(record: EvidenceRecord, context: ToolContext) -> str:
    facts = ", ".join([record.outcome.label, *caveats(record)])
    return f"[{reference(record, context.session.root.id)}] {one_line(title(record), 100)}: {facts}"


async def _staleness(record: EvidenceRecord, context: ToolContext) -> str:
    """A warning, if the record holds the text of a file that is different by now."""
    files = await context.session.store.read(receipts.files_of, record)
    changed = await asyncio.to_thread(
        lambda: [path for path, seen in files.items() if has_changed(path, seen)]
    )
    names = ", ".join(context.workspace.show(Path(path)) for path in changed)
    return f"\n[Out of date: {names} has changed since. read_file gives its current text]" if changed else ""


def _unrecorded(summary: str, answer: Callable[[], Awaitable[str | ToolResult]]) -> Action:
    async def run() -> ToolResult:
        try:
            given = await answer()
            return ToolResult(content=given, recorded=False) if isinstance(given, str) else given
        except AmosError as error:
            return ToolResult(content=str(error), outcome=Outcome(status="failed"), recorded=False)

    return Action(summary=summary, effect="read", run=run)
