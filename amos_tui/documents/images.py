"""Shrinking images to a size that every vendor accepts."""

import io
import re
import zlib
from base64 import b64encode

from amos_tui.documents.limits import DocumentError
from amos_tui.schema.messages import Image

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
LONGEST_SIDE = 2000  # Anthropic's limit for a request with many images; OpenAI scales to 2,048
MAX_IMAGE_BYTES = 2_900_000  # in base64 it is under 4 MB, the least that a vendor takes (Groq)
MAX_PIXELS = 150_000_000
_TAKEN = ("PNG", "JPEG", "GIF", "WEBP")
_SIGNATURE = re.compile(rb"(?s)\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP")
_ORIENTATION = 0x0112  # the EXIF tag


def is_image(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def fitted_image(data: bytes, name: str) -> tuple[Image, str]:
    """The image in a form that can be sent, and its dimensions as text.

    It blocks, and raises DocumentError.
    """
    import PIL.Image
    from PIL import ImageOps

    data = _mended(data)
    PIL.Image.MAX_IMAGE_PIXELS = None  # it would only warn, on the screen; the limit is checked below
    try:
        with PIL.Image.open(io.BytesIO(data), formats=(*_TAKEN, "BMP", "TIFF")) as opened:
            kind, size = opened.format or "", f"{opened.width}×{opened.height} pixels"
            if opened.width * opened.height > MAX_PIXELS:
                raise DocumentError(f"{name} has {size}, over the limit of {MAX_PIXELS // 10**6} million.")
            plain = not getattr(opened, "is_animated", False) and opened.getexif().get(_ORIENTATION, 1) == 1
            if kind in _TAKEN and plain and len(data) <= MAX_IMAGE_BYTES and max(opened.size) <= LONGEST_SIDE:
                opened.load()  # a damaged one would fail the request
                return _encoded(data, kind), size
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened)
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    except (OSError, SyntaxError, ValueError) as error:
        raise DocumentError(f"{name} cannot be read as a PNG, JPEG, GIF, WebP, BMP or TIFF image.") from error
    if max(picture.size) > LONGEST_SIDE:
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        size += f", scaled to {picture.width}×{picture.height}"
    if kind not in ("JPEG", "MPO"):  # text in a screenshot stays sharp
        picture.save(packed := io.BytesIO(), "PNG", compress_level=3)
        if packed.tell() <= MAX_IMAGE_BYTES:
            return _encoded(packed.getvalue(), "PNG"), size
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    for quality in (85, 60, 30):  # a very noisy picture needs the lower ones
        flat.save(packed := io.BytesIO(), "JPEG", quality=quality)
        if packed.tell() <= MAX_IMAGE_BYTES:
            break
    return _encoded(packed.getvalue(), "JPEG"), size


def _encoded(data: bytes, kind: str) -> Image:
    return Image(media_type=f"image/{kind.lower()}", data=b64encode(data).decode())


def _mended(data: bytes) -> bytes:
    """An image without the optional PNG chunks whose checksum is wrong.

    Browsers skip those, and Pillow refuses the whole file.
    """
    if not data.startswith(b"\x89PNG"):
        return data
    kept, start = [data[:8]], 8
    while start < len(data):
        chunk = data[start : start + 12 + int.from_bytes(data[start : start + 4])]
        is_optional = chunk[4:5].islower()
        if not is_optional or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        start += len(chunk)
    return b"".join(kept)
