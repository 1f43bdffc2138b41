"""The interface of a source, whether AMOS or a host program provides it."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import field

from amos_tui.addons.workers.format.contracts import SourceKind
from amos_tui.schema.values import Json, Value

SOURCE_TOOLS = {  # each with the capability that a source must declare for it
    "source_list": "list",
    "source_search": "search",
    "source_read": "read",
    "source_query": "read",
}
_LOCATION_LABELS = {
    "page": "page {page}",
    "sheet": "sheet {sheet} {range}",
    "slide": "slide {slide}",
    "section": "section {heading}",
    "path": "path {path}:{lineStart}-{lineEnd}",
    "record": "record {collection}/{key}",
    "time": "time {startSeconds}-{endSeconds}s",
    "custom": "{value}",
}


class SourceState(Value):
    """A source's description of itself, which preflight checks against the worker's requirement."""

    kind: SourceKind
    revision: str
    capabilities: tuple[str, ...] = ("read", "search", "cite")
    status: Literal["pending", "ready", "stale", "revoked", "error"] = "ready"
    name: str = ""  # a file's name, which gives its extension
    media_type: str = ""
    provider_type: str = ""
    structure: tuple[str, ...] = ()
    data: object = None  # its content as JSON, for a requirement that has a `structure.schema`
    current_at: float | None = None  # when it was last synced, or else modified
    modified_at: float | None = None  # for the receipt, like `etag`
    etag: str = ""
    chunks: int | None = None  # how many it has in all
    files: int | None = None
    warnings: tuple[str, ...] = ()


class Chunk(Value):
    """A piece of a source's text, with where it comes from."""

    content: str
    name: str = ""  # of the file or record that it comes from
    location: Json = field(default_factory=dict)  # such as {"kind": "page", "page": 2}
    revision: str = ""  # its own, if that is not the source's
    id: str = ""  # lasts for as long as its content does
    trust: Literal["raw", "derived", "curated"] = "raw"
    place: int | None = None  # among the chunks of its file


class Source(Protocol):
    """Material that a worker reads and cites.

    An AmosError from either method stops the run, unless it comes from reading an optional source.
    """

    async def describe(self) -> SourceState:
        """Refresh the source, and return its state. Called before each start and resume."""

    async def read(self, query: str, limit: int) -> Sequence[Chunk]:
        """Up to `limit` chunks for `query`, best first."""


class _Absent(dict[str, object]):
    def __missing__(self, key: str) -> object:
        return self.get("index", "") if key == "heading" else "\0"


def location_label(location: Json) -> str:
    """A location as text, such as "page 2". An absent member is left out with its punctuation."""
    label = _LOCATION_LABELS.get(location.get("kind", ""), "").format_map(_Absent(location))
    for gap in ("\0/", " \0", ":\0", "-\0", "\0"):
        label = label.replace(gap, "")
    return label


def place_label(name: str, location: Json) -> str:
    """A file and a place in it, such as "a.pdf page 2". With no name, the place alone."""
    label = location_label(location)
    if location.get("kind") == "path" and (not name or name == location.get("path")):
        first, last = location.get("lineStart"), location.get("lineEnd")
        label = "" if not first else f"line {first}" if last in (None, first) else f"lines {first}-{last}"
    return f"{name} {label}".strip()
