"""The files that go to a worker with its input, or as parameters."""

from pathlib import Path

from amos_tui.addons.workers.sources.local import read_bytes
from amos_tui.addons.workers.sources.reading import media_type, read_document
from amos_tui.documents.images import fitted_image
from amos_tui.documents.limits import DocumentError, check_size
from amos_tui.schema.messages import Attachment
from amos_tui.tools.workspace import Workspace

AUDIO = (".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".ogg", ".wav", ".webm")
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
MAX_AUDIO_BYTES = 25_000_000


def kind_of(path: Path) -> str:
    return "audio" if path.suffix.lower() in AUDIO else "image" if media_type(path.name) in IMAGES else "text"


def read_input(path: Path, workspace: Workspace) -> tuple[Attachment | bytes, list[str]]:
    """Read a file as an attachment, or as audio to transcribe, and return that with its structure.

    It blocks, and raises DocumentError.
    """
    if workspace.is_private(path):
        raise DocumentError(f"{path} is among AMOS's own keys, settings and store.")
    data, kind = read_bytes(path), kind_of(path)
    if kind == "text":
        document = read_document(data, path.name, whole=True)
        return Attachment(
            name=path.name, text="\n".join(text for _, text in document.chunks)
        ), document.structure
    if kind == "image":
        return Attachment(name=path.name, image=fitted_image(data, path.name)[0]), []
    check_size(len(data), path.name, MAX_AUDIO_BYTES)
    return data, []
