"""Small documents, made on the spot."""

import io

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def saved(document):
    """The bytes of a python-docx document or an openpyxl workbook."""
    document.save(data := io.BytesIO())
    return data.getvalue()


def pdf(*pages):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): entry for key, entry in entries.items()})

    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        content.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.update(named(Resources=named(Font=named(F1=font))))
        page.replace_contents(content)
    writer.write(data := io.BytesIO())
    return data.getvalue()


def picture(size, kind="PNG"):
    Image.new("RGB", size, "teal").save(data := io.BytesIO(), kind)
    return data.getvalue()
