"""Opening the files that the conversation names in the user's editor."""

import asyncio
import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from amos_tui.commands.results import Option
from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import one_line
from amos_tui.ui.composer.external import edit_file
from amos_tui.ui.dialogs.picker import pick
from amos_tui.ui.draw.links import Place
from amos_tui.ui.host import SessionHost

MOST_TRIED = 5000  # words of one message that look like paths


async def open_place(host: SessionHost, place: Place, *, guessed: bool = False) -> None:
    """Raises UsageError if there is no such file, unless it was only `guessed` from a word's looks."""
    if path := await asyncio.to_thread(_file_at, host.bench.workspace.root, place):
        await edit_file(host, path, place.line)
    elif not guessed:
        raise UsageError(f"There is no file at {one_line(place.path, 300)}.")


async def open_one_of(host: SessionHost, places: Iterable[Place]) -> None:
    """Open the one place that is a file, or ask which."""

    def existing() -> list[Place]:
        root = host.bench.workspace.root
        found = [place for place in dict.fromkeys(islice(places, MOST_TRIED)) if _file_at(root, place)]
        with_line = {place.path for place in found if place.line}
        return [place for place in found if place.line or place.path not in with_line]

    if not (found := await asyncio.to_thread(existing)):
        raise UsageError("That message names no file. The keys p and n mark another.")
    options = [Option(label=one_line(place.label, 300), command=str(n)) for n, place in enumerate(found)]
    if chosen := options[0] if len(found) == 1 else await pick(host, "Open which file?", options):
        await open_place(host, found[int(chosen.command)])


def _file_at(root: Path, place: Place) -> Path | None:
    # Unlike Path's, these two take any text without raising, such as a name that is too long.
    path = root / os.path.expanduser(place.path)  # noqa: PTH111
    return path if os.path.isfile(path) else None  # noqa: PTH113
