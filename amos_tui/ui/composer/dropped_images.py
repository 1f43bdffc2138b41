"""Recognising a paste that is only the paths of images, which is what a terminal sends for dragged files."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from amos_tui.documents.images import IMAGES

_LONGEST_PASTE = 20_000


def image_mentions(text: str, folder: Path) -> str:
    """The `@` mentions for a paste that names image files and nothing else. For any other paste it is empty."""
    if len(text) > _LONGEST_PASTE or not any(suffix in text.lower() for suffix in IMAGES):
        return ""
    readings = [[line.strip() for line in text.splitlines() if line.strip()]]
    with suppress(ValueError):  # an apostrophe that opens no quotation
        readings.append(shlex.split(text))
    for words in readings:
        mentions = [_mention(_path(word), folder) for word in words]
        if all(mentions):
            return " ".join(mentions)
    return ""


def _path(word: str) -> str:
    for start in ("file:///", "file://localhost/"):
        if word.startswith(start):
            return unquote(word[len(start) - 1 :])
    return word


def _mention(path: str, folder: Path) -> str:
    # os.path answers False where Path raises, as for a name that is too long.
    if not (path.lower().endswith(IMAGES) and os.path.isfile(folder / os.path.expanduser(path))):  # noqa: PTH111, PTH113
        return ""
    if '"' in path:
        return "@" + path.replace(" ", "\\ ")
    return f'@"{path}"' if any(character.isspace() or character == "," for character in path) else f"@{path}"
