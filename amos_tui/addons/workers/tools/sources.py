"""The tools with which a worker lists, searches, reads and queries its bound sources.

A source's declared capabilities decide which of them reach it. Whatever they return is a chunk with an evidence id,
so it is cited, receipted and purged like the chunks of the first request.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from amos_tui.addons.workers.bindings import Bound
from amos_tui.addons.workers.evidence import GivenChunks, Item
from amos_tui.addons.workers.retrieval import MOST_CHARACTERS_PER_TOKEN, fitted
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.addons.workers.sources.reading import is_table
from amos_tui.addons.workers.sources.source import SOURCE_TOOLS, Chunk
from amos_tui.addons.workers.sources.table_query import TableQuery, run_query
from amos_tui.addons.workers.sources.tables import csv_line
from amos_tui.schema.errors import ToolError
from amos_tui.schema.events.workers import SourceRead
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Json
from amos_tui.tools.habits.names import squashed
from amos_tui.tools.outside import call_summary
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool

MOST_MATCHES = 20  # in one result
_FRAMING_TOKENS = 80


class OfSource(Arguments):
    source: str = Field("", description="Its id, if there are several")


class Listing(OfSource):
    path: str = Field("", description="A folder, or a pattern such as *.csv")
    offset: NonNegativeInt = 0


class Search(OfSource):
    query: str = Field(min_length=1)
    path: str = Field("", description="Only this folder or file")
    offset: NonNegativeInt = 0


class Read(OfSource):
    file: str = ""
    line: PositiveInt | None = Field(None, description="The line, row or page to start at")
    chunk: PositiveInt = 1


class Query(TableQuery, OfSource):
    file: str = ""
    sheet: str = ""
    offset: NonNegativeInt = 0

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Json) -> Json:
        """Take names and operators in any letter case, and one entry where a list is wanted."""
        own = {squashed(name): name for name in cls.model_fields if name not in given}
        meant = {own.pop(squashed(name), name): inner for name, inner in given.items()}
        for name in meant.keys() & {"where", "group_by", "totals", "columns"}:
            entries = meant[name] if isinstance(meant[name], list) else [meant[name]] * (meant[name] != "")
            meant[name] = list(map(_lowered, entries))
        return meant


def _lowered(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    lowered = {name.lower(): inner for name, inner in entry.items()}
    return lowered | {"op": op.strip().lower()} if isinstance(op := lowered.get("op"), str) else lowered


A = TypeVar("A", bound=OfSource)
Found = tuple[list[Item], str, str]  # the chunks, a last line for the model, and the outcome in a few words


def tools_for(bound: Bound) -> set[str]:
    """The tools that may be used on a source. A host program's source can only be searched."""
    allowed = {
        name for name, needed in SOURCE_TOOLS.items() if needed in bound.requirement.access.capabilities
    }
    if not isinstance(bound.source, LocalSource):
        return allowed & {"source_search"}
    return allowed if any(map(is_table, bound.source.names)) else allowed - {"source_query"}


@dataclass(frozen=True)
class SourceTools:
    """The source tools of one run."""

    bound: Mapping[str, Bound]
    given: GivenChunks
    approve: Callable[[str], Awaitable[None]]  # raises unless the user lets that source be read
    note_reads: Callable[[Sequence[Item]], None]

    def offered(self) -> list[Tool]:
        tools = (
            self._tool("source_list", "List a source's files.", Listing, _list),
            self._tool(
                "source_search", "Find the passages of a source that best match some words.", Search, _search
            ),
            self._tool("source_read", "Read a file of a source.", Read, _read),
            self._tool(
                "source_query",
                "Filter, group, total and sort all the rows of a CSV or Excel file.",
                Query,
                _query,
            ),
        )
        return [each for each in tools if self._open_to(each.name)]

    def _open_to(self, name: str) -> dict[str, Bound]:
        return {source: bound for source, bound in self.bound.items() if name in tools_for(bound)}

    def _tool(
        self, name: str, does: str, arguments: type[A], find: Callable[[A, Bound, int], Awaitable[Found]]
    ) -> Tool:
        async def prepare(given: A, context: ToolContext) -> Action:
            allowed = self._open_to(name)
            wanted = given.source.strip().lower() or (next(iter(allowed)) if len(allowed) == 1 else "")
            if not (bound := allowed.get(wanted)):
                raise ToolError(f"Give as source one that allows {name}: {', '.join(allowed)}.")

            async def run() -> ToolResult:
                await self.approve(wanted)
                return await self._result(*await find(given, bound, context.result_tokens - _FRAMING_TOKENS))

            asks = bound.requirement.approval.read == "every-action"
            summary = call_summary(given.model_dump(exclude_unset=True))
            return Action(summary=summary, effect="read", alone=asks, run=run)

        several = f" For: {', '.join(self._open_to(name))}." * (len(self.bound) > 1)
        return tool(name, does + several, arguments)(prepare)

    async def _result(self, items: list[Item], last: str, detail: str) -> ToolResult:
        if items:
            chunks, captures = self.given.record(items)
            await self.given.session.append(SourceRead(chunks=chunks), captures=captures)
            self.note_reads(items)
        # A purge finds a result that quotes a record by such a heading.
        blocks = [
            f"[{i.id}] {i.label}{', cut short' * i.truncated}\n{i.chunk.content.rstrip()}" for i in items
        ]
        text = "\n\n".join([*blocks, last])
        return ToolResult(content=text, outcome=Outcome(detail=detail), recorded=False)


async def _list(given: Listing, bound: Bound, room: int) -> Found:
    source, path = _local(bound), _relative(given.path)
    names = [
        name for name in source.names if _is_under(name, path) or fnmatchcase(name.lower(), path.lower())
    ]
    lines = _page((f"{name}: {source.about(name)}\n" for name in names[given.offset :]), room)
    what = f"{plural(len(names), 'file')}{path and f' in {path}'}"
    text, end = f"{what}\n{''.join(lines)}", given.offset + len(lines)
    chunk = Chunk(content=text, location={"kind": "custom", "value": "list of files"}, trust="derived")
    return (
        [Item(bound, chunk)],
        f"[More: offset={end}]" if end < len(names) else "[End]",
        plural(len(names), "file"),
    )


async def _search(given: Search, bound: Bound, room: int) -> Found:
    source, limit = bound.source, given.offset + MOST_MATCHES + 1
    if isinstance(source, LocalSource):
        path = _relative(given.path)
        under = path if path in ("", *source.names) else f"{path}/"
        if not any(name.startswith(under) for name in source.names):
            under = _file(bound, path)
        chunks = await source.search(given.query, limit, under)
    else:
        chunks = [
            chunk for chunk in await source.read(given.query, limit) if chunk.name.startswith(given.path)
        ]
    if not (items := fitted((Item(bound, chunk) for chunk in chunks[given.offset : limit - 1]), room)):
        return [], "Nothing matches. Try other words, in the language of the documents.", "no match"
    end, files = given.offset + len(items), len({item.chunk.name for item in items})
    last = f"[Weaker matches: offset={end}]" if end < len(chunks) else "[End]"
    return items, last, f"{plural(len(items), 'passage')} in {plural(files, 'file')}"


async def _read(given: Read, bound: Bound, room: int) -> Found:
    source, name = _local(bound), _file(bound, given.file)
    start = await source.place_of(name, given.line) if given.line and given.chunk == 1 else given.chunk - 1
    total = source.chunks_in(name)
    if start >= total:
        raise ToolError(f"{name} ends before that. It has {plural(total, 'chunk')}.")
    items = fitted(
        (
            Item(bound, chunk)
            for chunk in await source.chunks_of(name, start, room * MOST_CHARACTERS_PER_TOKEN)
        ),
        room,
    )
    end = start + len(items)
    last = f"[It has {total} chunks. Next: chunk={end + 1}]" if end < total else "[End of the file]"
    return items, last, f"{len(items)} of {plural(total, 'chunk')}"


async def _query(given: Query, bound: Bound, room: int) -> Found:
    source = _local(bound)
    tables = list(filter(is_table, source.names))
    name = tables[0] if len(tables) == 1 and not given.file else _file(bound, given.file)
    sheet, table = await asyncio.to_thread(source.table, name, given.sheet)
    matched, header, rows = await asyncio.to_thread(run_query, table, given)
    lines = _page(map(csv_line, rows[given.offset :]), room - estimate_text(csv_line(header)))
    asked = given.model_dump_json(exclude_defaults=True, exclude={"source", "file", "sheet"})
    counted = f"{matched:,} of {plural(len(table.rows), 'row')}"
    chunk = Chunk(
        content=f"{counted} match {asked}\n{csv_line(header)}{''.join(lines)}",
        name=name,
        location={"kind": "sheet", "sheet": sheet},
        revision=source.revision_of(name),
        trust="derived",
    )
    end = given.offset + len(lines)
    last = f"[The result has {len(rows):,} lines. More: offset={end}]" if end < len(rows) else "[End]"
    return fitted([Item(bound, chunk)], 2 * room), last, counted


def _page(lines: Iterable[str], room: int) -> list[str]:
    """The first lines that fit `room` tokens, and at least one."""
    kept: list[str] = []
    for line in lines:
        if (room := room - estimate_text(line)) < 0 and kept:
            break
        kept.append(line)
    return kept


def _local(bound: Bound) -> LocalSource:
    assert isinstance(bound.source, LocalSource)
    return bound.source


def _relative(path: str) -> str:
    return path.strip().removeprefix("./").strip("/") if path.strip() != "." else ""


def _is_under(name: str, path: str) -> bool:
    return not path or name.startswith(f"{path}/")


def _file(bound: Bound, given: str) -> str:
    """The indexed file that `given` means. Nothing else can be opened, so no path leads out of the source."""
    source, path = _local(bound), _relative(given)
    names = source.names
    alike = [name for name in names if not path or f"/{name}".lower().endswith(f"/{path}".lower())]
    if name := path if path in names else alike[0] if len(alike) == 1 else "":
        source.require_text(name)
        return name
    close = alike[:5] or get_close_matches(path, names, 3)
    hint = f" Did you mean {' or '.join(close)}?" if close and "source_list" in tools_for(bound) else ""
    problem = "Several files fit" if alike else "There is no file"
    raise ToolError(
        f"{problem} {one_line(path) or 'that'} in {bound.requirement.id}. Give its whole path.{hint}"
    )
