"""An editor's prompt, as a slash command or as a `Prompt` with attachments."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from acp import schema

from amos_tui.commands.submission import kind_of
from amos_tui.documents.extract import DOCUMENTS, extract_text, plain_text
from amos_tui.documents.images import fitted_image
from amos_tui.documents.limits import check_size
from amos_tui.schema.drafts import pasted
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import well_formed
from amos_tui.workbench.attachments import MAX_ATTACHMENTS, Mention, attach, require_attachable
from amos_tui.workbench.bench import Workbench

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
_LINES = re.compile(r"#L(\d{1,12})(?:[-:]L?(\d{1,12}))?\Z")


def command_in(bench: Workbench, blocks: Sequence[Block]) -> str | None:
    """The slash command that the blocks are, if they are one.

    An editor does not say what was typed, so all of it counts as pasted, and a `!` is never a shell command.
    """
    if not (blocks and isinstance(blocks[0], schema.TextContentBlock)):
        return None
    text = _text_of(bench, blocks)
    return text if kind_of(pasted(text)) == "command" else None


def prompt_of(bench: Workbench, blocks: Sequence[Block]) -> Prompt:
    """Build the prompt. It blocks, and raises UsageError if something cannot be attached."""
    if sum(not isinstance(block, schema.TextContentBlock) for block in blocks) > MAX_ATTACHMENTS:
        raise UsageError(f"A prompt takes up to {MAX_ATTACHMENTS} files. Name a folder, or fewer files.")
    if not (text := _text_of(bench, blocks)).strip():
        raise UsageError("The prompt is empty.")
    attachments = (_attachment(bench, block) for block in blocks)
    return Prompt(text=text, attachments=tuple(each for each in attachments if each))


def _text_of(bench: Workbench, blocks: Sequence[Block]) -> str:
    """The user's words, with the name of each attachment where it stood."""
    text = ""
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                part = block.text
            case schema.ResourceContentBlock():
                part = _named(bench, block.uri)
            case schema.EmbeddedResourceContentBlock():
                part = _named(bench, block.resource.uri)
            case schema.ImageContentBlock():
                part = "[image]"
            case _:
                raise UsageError("AMOS cannot take audio. Send the prompt without it.")
        touching = text[-1:].strip() and (part[:1].isalnum() or part.startswith(("@", "[")))
        text += f" {part}" if touching else part
    return well_formed(text)


def _named(bench: Workbench, uri: str) -> str:
    path = _path(bench, uri)
    return f"@{bench.workspace.show(path)}" if path else uri


def _attachment(bench: Workbench, block: Block) -> Attachment | None:
    match block:
        case schema.ImageContentBlock():
            return Attachment(
                name="image", image=fitted_image(_decoded(block.data, "The image"), "The image")[0]
            )
        case schema.EmbeddedResourceContentBlock():
            return _embedded(bench, block.resource)
        case schema.ResourceContentBlock() if path := _path(bench, block.uri):
            if not (path.is_file() or path.is_dir()):
                raise UsageError(
                    f"There is no file {bench.workspace.show(path)}. Save it, or remove its link."
                )
            first, last = _lines(block.uri) if path.is_file() else (None, None)
            return attach(bench, Mention(given=_given(block.uri), path=path, first=first, last=last))
    return None


def _embedded(
    bench: Workbench, resource: schema.TextResourceContents | schema.BlobResourceContents
) -> Attachment:
    """The editor's own copy, which may be unsaved. So the model is not taken to have seen the file on disk."""
    path = _path(bench, resource.uri)
    name = bench.workspace.show(path) if path else well_formed(resource.uri)
    if path:
        require_attachable(bench.workspace, path, name)
    if isinstance(resource, schema.TextResourceContents):
        text = well_formed(resource.text)
        check_size(len(text), name)
    elif (resource.mime_type or "").startswith("image/"):
        return Attachment(name=name, image=fitted_image(_decoded(resource.blob, name), name)[0])
    else:
        as_text = extract_text if name.lower().endswith(DOCUMENTS) else plain_text
        text = as_text(_decoded(resource.blob, name), name)
    first, last = _lines(resource.uri)
    return Attachment(
        name=f"{name}:{first}-{last}" if path and first else name,
        text=bench.secrets.mask_file(text, path or Path(name), _given(resource.uri) if path else ""),
    )


def _path(bench: Workbench, uri: str) -> Path | None:
    """The file of this machine that a URI names, if it names one."""
    if not re.match(r"file:(//(localhost)?)?/(?!/)", uri) or "\0" in _given(uri):
        return None
    return bench.workspace.resolve(_given(uri))


def _given(uri: str) -> str:
    return unquote(urlsplit(uri).path, errors="surrogateescape")


def _lines(uri: str) -> tuple[int | None, int | None]:
    found = _LINES.search(uri)
    return (int(found[1]), int(found[2] or found[1])) if found else (None, None)


def _decoded(data: str, name: str) -> bytes:
    check_size(len(data) * 3 // 4, name)
    try:
        return base64.b64decode(data)
    except ValueError:
        raise UsageError(f"{name} is not valid base64, so it is not attached.") from None
