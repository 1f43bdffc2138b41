"""Exact request bodies. A request stores only the messages that no earlier one began with."""

from hashlib import sha256

from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.calls import Manifest
from amos_tui.schema.models import WireRequest
from amos_tui.store import blobs
from amos_tui.store.database import Db

PURGED = b'{"purged":true}'
_DIGEST = 16


class Chain:
    """The hash chain of a request's messages."""

    def __init__(self, wire: WireRequest) -> None:
        self.wire = wire
        self.links: list[bytes] = []
        link = b""
        for part in wire.parts:
            self.links.append(link := sha256(link + part).digest()[:_DIGEST])
        self.manifest = Manifest(
            path=wire.path,
            opening=sha256(b"opening" + wire.opening).digest()[:_DIGEST].hex(),
            tip=link.hex(),
            count=len(wire.parts),
            size=len(wire.opening) + sum(map(len, wire.parts)) + max(len(wire.parts) - 1, 0) + 2,
        )


def insert(db: Db, session: str, chain: Chain) -> None:
    def add(link: bytes, parent: bytes | None, body: bytes) -> bool:
        if db.execute(
            "SELECT 1 FROM request_parts WHERE session = ? AND digest = ?", (session, link)
        ).fetchone():
            return False
        db.execute(
            "INSERT INTO request_parts VALUES (?, ?, ?, ?)",
            (session, link, parent, blobs.put(db, body, log=session)),
        )
        return True

    add(bytes.fromhex(chain.manifest.opening), None, chain.wire.opening)
    for index in reversed(range(len(chain.links))):
        if not add(chain.links[index], chain.links[index - 1] if index else None, chain.wire.parts[index]):
            break  # a link that is stored has all its ancestors stored


def rebuild(db: Db, session: str, manifest: Manifest) -> WireRequest:
    """Reassemble a request's body from its stored parts. A purged part comes back as PURGED."""

    def walk(tip: str) -> list[bytes]:
        rows = db.execute(
            """WITH RECURSIVE chain (parent, blob, depth) AS (
                SELECT parent, blob, 0 FROM request_parts WHERE session = ?1 AND digest = ?2
                UNION ALL
                SELECT part.parent, part.blob, depth + 1 FROM chain
                JOIN request_parts part ON part.session = ?1 AND part.digest = chain.parent
            ) SELECT blob FROM chain ORDER BY depth DESC""",
            (session, _link(tip)),
        )
        return [blobs.get(db, blob) if blob else PURGED for (blob,) in rows]

    return WireRequest(path=manifest.path, opening=b"".join(walk(manifest.opening)), parts=walk(manifest.tip))


def _link(digest: str) -> bytes:
    try:
        return bytes.fromhex(digest)
    except ValueError:
        raise StoreError("A stored request is damaged, so its body cannot be rebuilt.") from None
