"""The read_file tool: text by the page, documents as text, and pictures."""

import asyncio
import io
from collections.abc import Sequence

from pydantic import Field, PositiveInt

from amos_tui.documents.extract import DOCUMENTS, extract_text
from amos_tui.documents.images import IMAGES, fitted_image, is_image
from amos_tui.documents.limits import MAX_BYTES, DocumentError
from amos_tui.schema.errors import BadCallError, ToolError
from amos_tui.schema.text import well_formed
from amos_tui.schema.tokens import estimate_text
from amos_tui.tools.disk import MAX_FILE_BYTES, digest_of, read_bytes
from amos_tui.tools.editing.text import HOW_TO_CONVERT, as_text
from amos_tui.tools.path_needs import to_read
from amos_tui.tools.paths import FilePath, Located, locate, top_entries
from amos_tui.tools.tool import Action, Arguments, ToolContext, ToolResult, Unlisted, tool

MAX_LINE = 2000  # characters, unless the line is asked for alone
PAGE_TOKENS = 25_000  # the most that is shown when no range is given
KEPT_LINES = 2000
_FRAMING_TOKENS = 60
_END = "\n[End of file]"
_NOTEBOOK = "[These are the notebook's cells. The file itself is JSON, which is what edit_file sees]"


class Read(Arguments):
    file_path: FilePath
    offset: int | None = Field(None, description="First line, from 1")
    limit: PositiveInt | None = None
    end_line: Unlisted[int | None] = None


@tool(
    "read_file",
    "Read a file: text with line numbers, an image, PDF, Word, Excel or a notebook.",
    Read,
)
async def read_file(arguments: Read, context: ToolContext) -> Action:
    place = await asyncio.to_thread(locate, context, arguments.file_path, reading=True)
    first, limit = arguments.offset or 1, arguments.limit
    if arguments.end_line is not None and arguments.end_line > 0:  # -1 is the end of the file
        if arguments.end_line < first:
            raise BadCallError(f"The range ends at line {arguments.end_line}, before its start at {first}.")
        limit = arguments.end_line - first + 1
    lines = f":{first}-{first + limit - 1}" if limit else f":{first}-" * (first != 1)
    return Action(
        summary=place.name + lines,
        reads=(place.path,),
        effect="read",
        needs=to_read(context.workspace, place.path),
        run=lambda: asyncio.to_thread(_read, place, first, limit, context),
    )


def _read(place: Located, first: int, limit: int | None, context: ToolContext) -> ToolResult:
    path, name, suffix = place.path, place.name, place.path.suffix.lower()
    if path.is_dir():
        raise ToolError(f"{name} is a folder, not a file. {top_entries(context.workspace, path)}")
    data = read_bytes(path, MAX_BYTES if suffix in (*IMAGES, *DOCUMENTS) else MAX_FILE_BYTES)
    if data is None:
        raise ToolError(f"{name} does not exist.")
    seen, notes = {str(path): digest_of(data)}, [place.note] * bool(place.note)
    if suffix in IMAGES or is_image(data):
        if context.for_data:
            raise ToolError(f"{name} is a picture, and has no text to pass on. Have a model read it.")
        image, size = fitted_image(data, name)
        return ToolResult(
            content=data,
            page="\n".join([*notes, f"{name}, {size}"]),
            image=image,
            seen=seen,
            requested_range=True,
        )
    # Masked before lines are numbered or cut, either of which could split a secret.
    text = context.session.secrets.mask_file(_text_of(data, name, suffix, notes), path, place.given)
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
    first = first if first > 0 else max(1, len(lines) + first + 1)  # a negative offset counts from the end
    if first > max(len(lines), 1):
        raise ToolError(f"The file has only {len(lines)} lines.")
    if context.for_data:
        return _as_data(text, first, limit)
    room = context.range_tokens if limit else min(context.range_tokens, PAGE_TOKENS)
    wanted = lines[first - 1 : first - 1 + limit if limit else None]
    page = _page(wanted, first, room - _FRAMING_TOKENS if context.by_model else None)
    last = first + len(page) - 1
    # The evidence holds more than the page, so that it can be searched. Later pages would store it again.
    kept = _page(wanted[: limit or KEPT_LINES], first, None) if last < len(lines) and first == 1 else page

    def as_result(numbered: list[str]) -> bytes:
        following = first + len(numbered)
        more = [f"[… {len(lines):,} lines in all. Continue with offset={following}]"] * (
            following <= len(lines)
        )
        return "\n".join([*notes, *(numbered or ["(empty file)"]), *more]).encode("utf-8", "surrogateescape")

    if limit and len(page) < len(wanted):
        notes.append(f"[The window has room only for lines {first}-{last} of that range]")
    return ToolResult(
        content=as_result(max(page, kept, key=len)),
        page=as_result(page).decode(errors="replace") + _END * (0 < last == len(lines) and context.by_model),
        requested_range=True,
        seen=seen,
        seen_in_part={} if (first, last) == (1, len(lines)) else {str(path): (first, last, len(lines))},
    )


def _as_data(text: str, first: int, limit: int | None) -> ToolResult:
    """The lines as the file has them, with their line breaks and without numbers."""
    lines = io.StringIO(text, newline="\n").readlines()[first - 1 :][:limit]
    data = "".join(lines).encode(errors="surrogateescape")
    return ToolResult(content=data, data=data)


def _text_of(data: bytes, name: str, suffix: str, notes: list[str]) -> str:
    if suffix not in DOCUMENTS:
        if not (text := as_text(data, name)).isascii() and well_formed(text) != text:
            if suffix in (".csv", ".tsv"):
                raise ToolError(
                    f"{name} is not UTF-8, so its names and figures would be garbled. {HOW_TO_CONVERT}"
                )
            notes.append(f"[Some of this is not UTF-8, and shows as \ufffd. {HOW_TO_CONVERT}]")
        return text
    try:
        text = extract_text(data, name)
    except DocumentError as error:
        if suffix != ".ipynb":
            raise
        notes.append(f"[{error}]")  # its JSON is what the model needs to mend it
        return as_text(data, name)
    notes += [_NOTEBOOK] * (suffix == ".ipynb")
    return text


def _page(lines: Sequence[str], first: int, tokens: int | None) -> list[str]:
    """As many whole lines as fit, numbered, and at least one."""
    longest = MAX_LINE if len(lines) > 1 or tokens is None else max(MAX_LINE, tokens)
    page: list[str] = []
    batch = 256  # lines are estimated together, and one by one only where the page ends
    while len(page) < len(lines):
        numbered = [
            f"{number}\t{line[:longest]}"
            + f" [… line cut: {len(line):,} characters. Read it alone for more]" * (len(line) > longest)
            for number, line in enumerate(lines[len(page) : len(page) + batch], first + len(page))
        ]
        if tokens is not None:
            size = estimate_text("\n".join(numbered)) + 1
            if size > tokens and batch > 1:
                batch //= 4
                continue
            if size > tokens and page:
                break
            tokens -= size
        page += numbered
    return page
