"""Extracting the text of a document.

These functions block, so call them in a thread. They raise DocumentError.
"""

import csv
import io
import re
from pathlib import PurePath

from amos_tui.documents.limits import MAX_HTML_BYTES, MAX_PAGES, DocumentError, check_size, damaged
from amos_tui.documents.notebooks import notebook_text
from amos_tui.documents.spreadsheets import Rows, delimited_rows, workbook_rows
from amos_tui.documents.word import word_text
from amos_tui.schema.text import well_formed

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
DOCUMENTS = (".pdf", ".docx", ".ipynb", *WORKBOOKS)  # files that are not read as the text that they hold


def extract_text(data: bytes, name: str) -> str:
    """A file's text.

    Documents and HTML are recognised by the extension of `name`. Anything else, CSV too, must be UTF-8 text.
    """
    check_size(len(data), name)
    suffix = PurePath(name).suffix.lower()
    if suffix == ".pdf":
        return _pdf_text(data, name)
    if suffix == ".docx":
        return word_text(data, name)
    if suffix == ".ipynb":
        return notebook_text(plain_text(data, name), name)
    if suffix in WORKBOOKS:
        return "\n".join(f"## Sheet: {title}\n{_as_csv(rows)}" for title, rows in sheets(data, name).items())
    if suffix in (".html", ".htm", ".xhtml"):
        check_size(len(data), name, MAX_HTML_BYTES)
        return html_to_markdown(data, name)
    return plain_text(data, name)


def sheets(data: bytes, name: str) -> dict[str, Rows]:
    """Each sheet's rows, from its first row and column, as text. A CSV or TSV file is one sheet."""
    check_size(len(data), name)
    if PurePath(name).suffix.lower() in WORKBOOKS:
        return workbook_rows(data, name)
    return {PurePath(name).stem: delimited_rows(plain_text(data, name), name)}


def plain_text(data: bytes, name: str) -> str:
    if b"\0" in data:
        raise DocumentError(f"{name} is binary or UTF-16. Use UTF-8 text, PDF, Word (.docx) or Excel.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise DocumentError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None


def html_to_markdown(page: str | bytes, name: str = "The page") -> str:
    """Convert HTML to Markdown. Bytes are decoded with the encoding that the page declares."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup
    from markdownify import MarkdownConverter

    converter = MarkdownConverter(
        heading_style="ATX", bullets="-", escape_asterisks=False, escape_underscores=False
    )
    try:
        soup = BeautifulSoup(page, "html.parser")
        for unseen in soup.select("script, style, template, svg, img[src^='data:']"):
            unseen.decompose()
        return re.sub(r"\n{3,}", "\n\n", converter.convert_soup(soup)).strip()
    except (RecursionError, ParserRejectedMarkup) as error:
        raise DocumentError(f"{name} is nested too deeply or too broken to read as HTML.") from error


def _pdf_text(data: bytes, name: str) -> str:
    import logging

    from pypdf import PdfReader
    from pypdf.errors import DependencyError, PyPdfError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings would land on the screen
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise DocumentError(f"{name} has {len(pages):,} pages, over the limit of {MAX_PAGES:,}.")
        texts = [page.extract_text().strip() for page in pages]
    # pypdf meets a malformed object with whatever Python raises at that point.
    except (
        PyPdfError,
        DependencyError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise damaged(name, "a PDF", error) from error
    if not any(texts):
        raise DocumentError(
            f"{name} holds no text: it may be a scan. Run OCR on it, or use its pages as images."
        )
    return well_formed(
        "\n\n".join(f"[page {number}]\n{text or '(no text)'}" for number, text in enumerate(texts, 1))
    )


def _as_csv(rows: Rows) -> str:
    csv.writer(written := io.StringIO(), lineterminator="\n").writerows(rows)
    return written.getvalue()
