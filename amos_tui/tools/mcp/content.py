"""Turning what a server returns into a tool's result or a prompt's attachments. It blocks on images."""

import io
import json
from base64 import b64decode
from collections.abc import Iterable, Sequence

from mcp import types

from amos_tui.documents.images import fitted_image
from amos_tui.documents.limits import DocumentError
from amos_tui.schema.messages import Attachment, Image
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import short_size, without_closing_tags
from amos_tui.tools.pages import with_page_notice
from amos_tui.tools.tool import ToolResult

MOST_IMAGES = 4  # in one result; more would be too small to read once they are joined
GAP_PIXELS = 8
Part = tuple[str, Image | None]


def tool_result(name: str, reply: types.CallToolResult) -> ToolResult:
    lines: list[str] = []
    images: list[Image] = []
    for block in reply.content:
        line, image = _part(block, with_image=len(images) < MOST_IMAGES)
        lines.append(line)
        images += [image] if image else []
    data = reply.structured_content
    texts = [block.text for block in reply.content if isinstance(block, types.TextContent)]
    if data is not None and not _is_repeated(data, texts):
        lines.append(json.dumps(data, ensure_ascii=False))
    if len(images) > 1:
        lines.append(f"[The {len(images)} images are joined into one, from top to bottom.]")
    text = "\n".join(lines)
    outcome = Outcome(status="failed" if reply.is_error else "succeeded")
    result = ToolResult(content=text, data=_value(reply, texts), outcome=outcome, image=_joined(images))
    return with_page_notice(name, result, _parsed(text) if data is None and name.endswith("_page") else data)


def resource_attachments(name: str, reply: types.ReadResourceResult) -> list[Attachment]:
    return _attachments(name, map(_resource, reply.contents))


def prompt_attachments(name: str, reply: types.GetPromptResult) -> list[Attachment]:
    """A prompt's messages. They are labelled with their roles if any is not the user's."""
    is_dialogue = any(message.role != "user" for message in reply.messages)
    parts = ((message.role, *_part(message.content)) for message in reply.messages)
    return _attachments(name, ((f"{role}: " * is_dialogue + text, image) for role, text, image in parts))


def _attachments(name: str, given: Iterable[Part]) -> list[Attachment]:
    parts = list(given)
    # Escaped, so that a server cannot close the attachment and go on as the user.
    text = without_closing_tags("\n\n".join(text for text, image in parts if not image))
    images = [Attachment(name=name, image=image) for _, image in parts if image]
    return images if images and not text else [Attachment(name=name, text=text), *images]


def _value(reply: types.CallToolResult, texts: Sequence[str]) -> str:
    """What a program gets: the structured content, without a Python server's wrapper, or else the text."""
    if (data := reply.structured_content) is None:
        blocks = (
            each.resource if isinstance(each, types.EmbeddedResource) else each for each in reply.content
        )
        return "\n".join(
            b.text for b in blocks if isinstance(b, types.TextContent | types.TextResourceContents)
        )
    wrapped = isinstance(data, dict) and data.keys() == {"result"} and data not in map(_parsed, texts)
    value = data["result"] if wrapped and (not texts or _is_repeated(data, texts)) else data
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_repeated(data: object, texts: Sequence[str]) -> bool:
    """Whether the text already says what the structured content does.

    Python servers wrap a value that is not an object as `{"result": …}`, and give a list's items a block each.
    """
    parsed = [_parsed(text) for text in texts]
    if data in parsed:
        return True
    if not (texts and isinstance(data, dict) and data.keys() == {"result"}):
        return False
    return data["result"] in (*texts, *parsed, list(texts), parsed)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _part(block: types.ContentBlock, *, with_image: bool = True) -> Part:
    if isinstance(block, types.TextContent):
        return block.text, None
    if isinstance(block, types.ResourceLink):
        return f"[resource {block.name}: {block.uri}]", None
    if isinstance(block, types.EmbeddedResource):
        text, image = _resource(block.resource, with_image=with_image)
        return f"[resource {block.resource.uri}]\n{text}", image
    return _binary(block.mime_type, block.data, with_image)


def _resource(
    resource: types.TextResourceContents | types.BlobResourceContents, *, with_image: bool = True
) -> Part:
    if isinstance(resource, types.TextResourceContents):
        return resource.text, None
    return _binary(resource.mime_type or "binary data", resource.blob, with_image)


def _binary(kind: str, encoded: str, with_image: bool) -> Part:
    label = f"{kind}, {short_size(len(encoded) * 3 / 4)}"
    try:
        if kind.startswith("text/"):
            return b64decode(encoded).decode(errors="replace"), None
        if not kind.startswith("image/"):
            return f"[{label}: left out, as it is neither text nor an image]", None
        if not with_image:
            return f"[{label}: left out, as a result shows {MOST_IMAGES} images at most]", None
        image, size = fitted_image(b64decode(encoded), kind)
    except (DocumentError, ValueError):
        return f"[{label}: left out, as it cannot be read]", None
    return f"[{kind}, {size}]", image


def _joined(images: Sequence[Image]) -> Image | None:
    """The images one below another, since a tool's result holds only one."""
    if len(images) < 2:
        return next(iter(images), None)
    import PIL.Image

    pictures = [PIL.Image.open(io.BytesIO(b64decode(image.data))).convert("RGBA") for image in images]
    height = sum(picture.height + GAP_PIXELS for picture in pictures) - GAP_PIXELS
    sheet, top = PIL.Image.new("RGB", (max(picture.width for picture in pictures), height), "white"), 0
    for picture in pictures:
        sheet.paste(picture, (0, top), picture)
        top += picture.height + GAP_PIXELS
    sheet.save(packed := io.BytesIO(), "PNG", compress_level=1)
    return fitted_image(packed.getvalue(), "The joined image")[0]
