"""What the popup offers: commands, files and earlier prompts."""

import asyncio
import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from amos_tui.commands.completion import complete
from amos_tui.commands.registry import resolve
from amos_tui.documents.extract import DOCUMENTS
from amos_tui.documents.images import IMAGES
from amos_tui.schema.drafts import TYPED, Draft, typed
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line, short_count, short_size, well_formed
from amos_tui.schema.tokens import IMAGE_TOKENS
from amos_tui.ui.composer.popup import Offer, Suggestion
from amos_tui.ui.draw.lines import Line, between, cells, clip, fit, marked, spread, with_role
from amos_tui.ui.gauge import CHARACTERS_PER_TOKEN
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.mention_edges import can_start, possible_names

if TYPE_CHECKING:
    from amos_tui.tools.file_index import FileIndex

MOST_FILES = 40
FIRST_FILES = 3000  # offered while the rest of a large tree is listed
FRESH_SECONDS = 3
_OPEN_MENTION = re.compile(r"""@(?:"([^"\n]*)|([^\s"@]*))\Z""")


def commands(bench: Workbench, line: str) -> Offer | None:
    options = complete(bench, line)
    names_only = " " not in line.lstrip() and len(options) > 1  # the arguments show once one is chosen
    column = max((cells(option.command if names_only else option.label) for option in options), default=0) + 2

    def suggest(label: str, detail: str, command: str) -> Suggestion:
        def row(width: int) -> Line:
            name = fit(
                [(one_line(command if names_only else label, 200), "accent")],
                min(column, width // 2) if detail else width,
            )
            return clip([*name, (f" {one_line(detail, 200)}" if detail else "", "muted")], width)

        needs_more = label.startswith(command) and label[len(command) :].strip()[:1] not in ("", "[")
        return Suggestion(row=row, draft=typed(f"{command} "), runs=not needs_more)

    try:
        stands = bool(resolve(line, bench))
    except UsageError:
        stands = False
    items = [suggest(option.label, option.detail, option.command) for option in options]
    return Offer(kind="command", items=items, start=0, stands=stands) if items else None


def earlier_prompts(found: list[Draft], query: str) -> Offer:
    words = query.split()

    def suggest(draft: Draft) -> Suggestion:
        def row(width: int) -> Line:
            hit = re.search(re.escape(words[0]), draft.text, re.IGNORECASE) if words else None
            start = hit.start() - 20 if hit and hit.end() > width - 10 else 0
            shown = ("…" if start > 0 else "") + one_line(draft.text[max(start, 0) :], width)
            return clip(marked(((shown, ""),), words), width)

        return Suggestion(row=row, draft=draft)

    return Offer(kind="history", items=[suggest(draft) for draft in found], start=0, note="Nothing matches.")


class Files:
    """Suggests files for an `@` mention.

    The tree is listed in a thread when the picker opens. Meanwhile the last listing is used.
    """

    def __init__(self, bench: Workbench, on_listed: Callable[[], None]) -> None:
        self._bench, self._on_listed = bench, on_listed
        self._index: FileIndex | None = None
        self.listing: asyncio.Task[None] | None = None
        self.listed_at = float("-inf")
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()

    def offer(self, before_cursor: Draft, opening: bool) -> Offer | None:
        word = _OPEN_MENTION.search(before_cursor.text, max(0, len(before_cursor) - 500))
        if not word or before_cursor.origins[word.start()] != TYPED:
            return None
        if not can_start(before_cursor.text, word.start()):
            return None
        if opening and not self.listing and time.monotonic() - self.listed_at > FRESH_SECONDS:
            self.listing = asyncio.create_task(self._list())
        query = well_formed(word[1] or word[2] or "")
        if query.startswith(("/", "~", "../")):
            paths = self._beside(query)
        else:
            paths = self._index.search(query, MOST_FILES) if self._index else []
        if not (paths or self.listing):
            return None
        names = [query] if query.isascii() else possible_names(query)  # Enter must not replace the sentence
        root = self._bench.workspace.root
        stands = any(os.path.isfile(root / os.path.expanduser(name)) for name in names)  # noqa: PTH111, PTH113
        items = [self._suggest(path, query) for path in paths]
        note = "Listing the files…"
        return Offer(kind="file", items=items, start=word.start(), stands=stands or query in paths, note=note)

    async def _list(self) -> None:
        module = await asyncio.to_thread(
            import_module, "amos_tui.tools.file_index"
        )  # rapidfuzz is slow to load
        files = module.list_files(self._bench.workspace.root, self._closed)
        first = await asyncio.to_thread(lambda: list(islice(files, FIRST_FILES)))
        if not self._index:
            self._index = module.FileIndex(first)
            self._on_listed()
        self._index = await asyncio.to_thread(lambda: module.FileIndex([*first, *files]))
        self.listing, self.listed_at = None, time.monotonic()
        self._on_listed()

    def _beside(self, query: str) -> list[str]:
        """Complete a path outside the workspace as a shell would, since there is no index for it."""
        folder, slash, start = query.rpartition("/")
        with (
            suppress(OSError, ValueError),
            os.scandir(self._bench.workspace.resolve(folder + slash)) as entries,
        ):
            found = (e for e in islice(entries, 10_000) if e.name.startswith(start) and e.name.isprintable())
            return sorted(folder + slash + entry.name + "/" * entry.is_dir() for entry in found)[:MOST_FILES]
        return []

    def _suggest(self, path: str, query: str) -> Suggestion:
        def row(width: int) -> Line:
            from amos_tui.tools.file_index import positions

            folder = path[: path.rstrip("/").rfind("/") + 1]
            line: Line = ((folder, "muted"), (path[len(folder) :], ""))
            for at in positions(query.lower(), path):
                before, hit, after = between(line, at, at + 1) if at >= 0 else (line, (), ())
                line = (*before, *with_role(hit, "accent bold"), *after)
            if (over := cells(path) - (width - 16)) > 0:  # the name matters most, so the start gives way
                line = (("…", "muted"), *between(line, 0, over + 1)[2])
            return spread(line, [(_cost(self._bench.workspace.resolve(path)), "muted")], width)

        folder = path.endswith("/")
        written = path if " " not in path else f'"{path}' if folder else f'"{path}"'
        return Suggestion(row=row, draft=typed(f"@{written}" + (" " if not folder else "")))


def _cost(path: Path) -> str:
    """A label for a file's cost, estimated from its size alone.

    The tray gives a closer figure once the file is in the draft.
    """
    with suppress(OSError):
        if path.is_dir():
            return "folder"
        size, suffix = path.stat().st_size, path.suffix.lower()
        tokens = IMAGE_TOKENS if suffix in IMAGES else -(-size // CHARACTERS_PER_TOKEN)
        return short_size(size) if suffix in DOCUMENTS else f"≈{short_count(tokens)} tokens"
    return ""
