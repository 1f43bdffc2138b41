"""The interface of a source, whether AMOS or a host program provides it."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import field

from amos_tui.addons.workers.format.contracts import SourceKind
from amos_tui.schema.values import Json, Value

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
    warnings: tuple[str, ...] = ()


class Chunk(Value):
    """A piece of a source's text, with where it comes from."""

    content: str
    name: str = ""  # of the file or record that it comes from
    location: Json = field(default_factory=dict)  # such as {"kind": "page", "page": 2}
    revision: str = ""  # its own, if that is not the source's
    id: str = ""  # lasts for as long as its content does
    trust: Literal["raw", "derived", "curated"] = "raw"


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
