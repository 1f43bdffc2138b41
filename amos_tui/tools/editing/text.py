"""A file's bytes as text, and back again without changing any other byte."""

import codecs
import re

from amos_tui.schema.errors import ToolError

HOW_TO_CONVERT = "If it was saved on Windows, `iconv -f cp1252 -t utf-8` converts it."
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def as_text(data: bytes, name: str) -> str:
    """Decode a text file. Bytes that are not UTF-8 survive the trip back through `as_bytes`."""
    if b"\0" in data[:8192] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(
            f"{name} is binary or UTF-16, not UTF-8 text. Use a shell command such as iconv or xxd."
        )
    return data.decode("utf-8-sig", "surrogateescape")


def as_bytes(text: str, original: bytes) -> bytes:
    """Encode text, keeping the byte order mark if `original` had one."""
    if (
        _STRAY_BYTE.search(text)
        and _BEYOND_ASCII.search(text)
        and not _BEYOND_ASCII.search(as_text(original, ""))
    ):
        raise ToolError(
            f"The file is not UTF-8, so these characters would mix two encodings. {HOW_TO_CONVERT}"
        )
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    return mark + (text.removeprefix("\ufeff") if mark else text).encode("utf-8", "surrogateescape")


def in_style_of(original: str, text: str) -> str:
    """`text` with the line ending that most of `original` has."""
    mostly_crlf = original.count("\r\n") * 2 > original.count("\n")
    return re.sub(r"\r?\n", "\r\n", text) if mostly_crlf else text
