"""Unpacking a KLYPIX snapshot, whose ZIP container is held to a narrow form. Everything here raises ValueError."""

import io
import re
import struct
import zipfile
import zlib
from typing import Literal

from pydantic import Field

from amos_tui.addons.workers.format.member import Member, need
from amos_tui.schema.values import Json

KIB, MIB = 2**10, 2**20
MAX_BYTES, MAX_EXPANDED, MAX_ENTRIES, MAX_RATIO = 5 * MIB, 32 * MIB, 2000, 80
_ITEM = r"items/([a-z0-9_.:-]{2})/([a-z0-9][a-z0-9_.:-]{0,199})\.json"
_ENTRY_LIMITS = {
    r"manifest\.json": 64 * KIB,
    r"canvas\.json": 2 * MIB,
    _ITEM: 64 * KIB,
    r"assets/((files|images)/[a-z0-9_.:-]{2}/[^/\\A-Z]+|thumbs/[^/\\A-Z]+\.png)": 8 * MIB,
    r"graveyard\.json|graveyard/[a-z0-9_.:-]{2}/[^/\\]+\.json": 8
    * MIB,  # deleted cards, which are never read
    r"(items|graveyard|assets/files|assets/images)/([a-z0-9_.:-]{2}/)?|assets/(thumbs/)?": 0,  # folders
}
_LOCAL_HEADER, _CENTRAL_HEADER, _END_RECORD = 30, 46, 22


class Stats(Member):
    item_count: int
    asset_count: int


class Manifest(Member):
    format: Literal["klypix"]
    version: Literal[4]
    schema_version: Literal[4]
    kind: Literal["brain"]
    stats: Stats


class Canvas(Member):
    version: Literal[4]
    order: list[str] = Field(max_length=1000)
    connections: list[Json] = Field(max_length=5000)
    positions: dict[str, Json] = Field(default={})


class Item(Member):
    type: Literal["text", "container"]
    content: str = Field("", max_length=16_384)
    title: str = Field("", max_length=500)
    created_at: float | None = None


def unpack(data: bytes) -> tuple[Canvas, dict[str, Item]]:
    """A snapshot's canvas, and its items in canvas order."""
    entries = _entries(data)
    need({"manifest.json", "canvas.json"} <= entries.keys(), "manifest.json or canvas.json is missing")
    stats = Manifest.model_validate_json(entries["manifest.json"]).stats
    canvas, items = Canvas.model_validate_json(entries["canvas.json"]), {}
    for name, content in entries.items():
        if found := re.fullmatch(_ITEM, name):
            shard = re.sub(r"^[a-z]+[_:]", "", found[2])[:2].rjust(2, "_")
            need(found[1] == shard, f"{name} belongs in items/{shard}")
            items[found[2]] = Item.model_validate_json(content)
    need(sorted(canvas.order) == sorted(items), "the canvas must list every item once")
    counts = (len(items), sum(name.startswith("assets/") for name in entries))
    need((stats.item_count, stats.asset_count) == counts, "the manifest's counts are wrong")
    return canvas, {name: items[name] for name in canvas.order}


def _entries(data: bytes) -> dict[str, bytes]:
    """The archive's files by name, without its deleted cards. Every limit is checked before unpacking."""
    need(len(data) <= MAX_BYTES, "it is over 5 MiB")
    need(data[-_END_RECORD:-18] == b"PK\5\6", "it is no ZIP file, or has a comment or trailing bytes")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
        kept = [e for e in entries if not (e.is_dir() or e.filename.startswith("graveyard"))]
        need(len(kept) <= MAX_ENTRIES, f"it has over {MAX_ENTRIES:,} entries")
        need(sum(entry.file_size for entry in entries) <= MAX_EXPANDED, "it expands to over 32 MiB")
        need(len(set(archive.namelist())) == len(entries), "an entry's name is repeated")
        at = 0
        for entry in entries:
            name = entry.filename
            limit = next((size for form, size in _ENTRY_LIMITS.items() if re.fullmatch(form, name)), None)
            need(limit is not None and ".." not in name.split("/"), f"{name} has no place in a snapshot")
            need(
                entry.file_size <= min(limit or 0, MAX_RATIO * entry.compress_size), f"{name} expands too far"
            )
            plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            need(
                plain and not (entry.flag_bits or entry.extra or entry.comment),
                f"{name} uses other ZIP features",
            )
            need(entry.header_offset == at, f"there are stray bytes before {name}")
            at += _LOCAL_HEADER + len(name) + entry.compress_size
        directory = sum(_CENTRAL_HEADER + len(entry.filename) for entry in entries)
        need(at + directory + _END_RECORD == len(data), "it has stray bytes, or uses ZIP64")
        return {entry.filename: archive.open(entry).read(entry.file_size + 1) for entry in kept}
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError) as error:
        raise ValueError(str(error)) from error
