"""A Word document as Markdown."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from amos_tui.documents.limits import check_size, damaged, open_archive

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_BREAKS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_NOT_SHOWN = {f"{_W}pPr", f"{_W}del", f"{_W}moveFrom", _FALLBACK}


def word_text(data: bytes, name: str) -> str:
    """The document as Markdown, with tracked changes accepted. Headers, footers and notes follow the body."""
    import docx
    from docx.opc.exceptions import OpcError
    from docx.oxml.parser import parse_xml

    try:
        archive = open_archive(data, name)
        markup = sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith(".xml"))
        check_size(markup, f"The text of {name}")
        document = docx.Document(io.BytesIO(data))
        styles = {style.style_id: style.name or "" for style in document.styles}
        blocks = list(_blocks(document.element.body, styles))
        for part in sorted(archive.namelist()):
            if found := re.fullmatch(r"word/(header|footer|footnote|endnote|comment)s?\d*\.xml", part):
                blocks += (f"[{found[1]}] {text}" for text in _blocks(parse_xml(archive.read(part)), {}))
    except (
        zipfile.BadZipFile,
        zlib.error,
        OpcError,
        KeyError,
        ValueError,
        SyntaxError,
        RuntimeError,
    ) as error:
        raise damaged(name, "a Word document", error) from error
    return "\n\n".join(blocks)


def _blocks(parent: Any, styles: dict[str, str]) -> Iterator[str]:
    """Yield each paragraph and table as Markdown.

    Walks the XML, as python-docx's own iterators skip content controls and tracked insertions.
    """
    for element in parent:
        if element.tag == f"{_W}p":
            if text := _text(element).strip():
                yield _marker(element, styles) + text
        elif element.tag == f"{_W}tbl":
            rows = ([_text(cell) for cell in _within(row, "tc")] for row in _within(element, "tr"))
            yield "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in row)} |" for row in rows)
        elif element.tag not in _NOT_SHOWN:
            yield from _blocks(element, styles)


def _within(parent: Any, tag: str) -> Iterator[Any]:
    for element in parent:
        yield from [element] if element.tag == _W + tag else _within(element, tag)


def _text(element: Any) -> str:
    if element.tag == f"{_W}t":
        return element.text or ""
    inner = "".join(_text(child) for child in element if child.tag not in _NOT_SHOWN)
    return _BREAKS.get(element.tag, inner + ("\n" if element.tag == f"{_W}p" else ""))


def _marker(paragraph: Any, styles: dict[str, str]) -> str:
    style = styles.get(paragraph.style, "")
    if heading := re.fullmatch(r"Heading (\d)|Title", style):
        return "#" * int(heading[1] or 1) + " "
    return "- " if style.startswith("List") or paragraph.find(f"{_W}pPr/{_W}numPr") is not None else ""
