"""How large a document may be, and the error for one that cannot be read."""

import io
import zipfile
from copy import copy
from functools import partial

from amos_tui.schema.errors import UsageError
from amos_tui.schema.text import short_size

MAX_BYTES = 64_000_000
MAX_UNPACKED_BYTES = 256_000_000
MAX_HTML_BYTES = 10_000_000
MAX_PAGES = 3000
MAX_CELLS = 10_000_000


class DocumentError(UsageError):
    """A document is damaged, too large, or of a kind that has no text."""


def check_size(size: int, name: str, limit: int = MAX_BYTES) -> None:
    if size > limit:
        how = "just" if short_size(size) == short_size(limit) else f"{short_size(size)},"
        raise DocumentError(f"{name} is {how} over the limit of {short_size(limit)}. Use a part of it.")


def open_archive(data: bytes, name: str) -> zipfile.ZipFile:
    """Open a zip archive, refusing one that unpacks too large.

    The sizes in its directory are checked before anything is unpacked, and each entry must then have the size
    that it declares.
    """
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_size(sum(entry.file_size for entry in archive.infolist()), f"Unpacked, {name}", MAX_UNPACKED_BYTES)
    for entry in archive.infolist():
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("it is packed in a way that Office does not use")
        probe = copy(entry)
        probe.file_size += 1  # `zipfile` would stop at the declared size, and other readers would not
        with archive.open(probe) as part:
            if sum(map(len, iter(partial(part.read, 2**20), b""))) != entry.file_size:
                raise zipfile.BadZipFile("a part is not the size that it declares")
    return archive


def damaged(name: str, kind: str, error: Exception) -> DocumentError:
    return DocumentError(
        f"{name} cannot be read as {kind} ({str(error)[:200] or type(error).__name__}). "
        "Save it again without a password, or export it as text."
    )
