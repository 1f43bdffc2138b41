"""Turning the `@file` mentions of a draft into the attachments of a prompt."""

import asyncio
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from amos_tui.documents.extract import DOCUMENTS, extract_text, plain_text
from amos_tui.documents.images import IMAGES, fitted_image
from amos_tui.documents.limits import check_size
from amos_tui.schema.drafts import TYPED, Draft
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import Announcement
from amos_tui.schema.messages import Attachment, Image, Prompt
from amos_tui.schema.text import plural
from amos_tui.schema.values import Value
from amos_tui.tools.disk import digest_of
from amos_tui.tools.listing import is_folder, walk
from amos_tui.tools.path_rules import unblocking
from amos_tui.tools.workspace import Workspace
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.mcp_resources import with_resources
from amos_tui.workbench.mention_edges import can_start, possible_names

MAX_ATTACHMENTS = 100
MAX_LISTED = 1000
_MENTION = re.compile(r"""@(?:"([^"\n]{1,4096})"(\S*)|((?:\\ |(?!,@)\S){1,4096}))""")
_LINES = re.compile(r"(?::L?|#L)(\d{1,12})(?:([-–])L?(\d{0,12}))?\Z")
_LIKE_A_PATH = re.compile(r"^[.~/]|^[^(]*\.[A-Za-z]\w{0,4}$|/$")


class Mention(Value):
    """A file or folder named with `@`, and its range of lines if one was given."""

    given: str  # the path as it was written
    path: Path
    first: int | None = None
    last: int | None = None  # None with a `first`: to the end


async def prompt_from(bench: Workbench, draft: Draft) -> Prompt:
    """Build a prompt from a draft. Raises UsageError if a file that it names cannot be attached."""

    def attach_all() -> tuple[Attachment, ...]:
        return tuple(attach(bench, mention) for mention in mentions(bench.workspace, draft))

    if "@" not in draft.text:
        return Prompt(text=draft.text)
    resources, draft = await with_resources(bench, draft)
    attachments = await asyncio.to_thread(attach_all) + resources
    for problem in await asyncio.to_thread(lambda: list(islice(_not_attached(bench.workspace, draft), 5))):
        bench.channel.publish(Announcement(text=problem, level="warning"))
    return Prompt(text=draft.text, attachments=attachments)


def mentions(workspace: Workspace, draft: Draft) -> list[Mention]:
    """Each typed `@` that names a file, or a folder with a final slash."""
    found: dict[tuple[object, ...], Mention] = {}
    for _, mention in _written(workspace, draft):
        if mention:
            found.setdefault((mention.path, mention.first, mention.last), mention)
        if len(found) > MAX_ATTACHMENTS:
            raise UsageError(f"A prompt takes up to {MAX_ATTACHMENTS} files. Name a folder, or fewer files.")
    return list(found.values())


def require_attachable(workspace: Workspace, path: Path, name: str) -> None:
    """Raise UsageError if the file is one that the model may not read."""
    if workspace.is_private(path):
        raise UsageError(f"{name} is among AMOS's own keys, settings and store, so it is not attached.")
    if rule := workspace.blocked().rule_against("read", path):
        raise UsageError(f"{name} is not attached. {unblocking(rule)}")


def attach(bench: Workbench, mention: Mention) -> Attachment:
    """Read a mentioned file or folder into an attachment. It blocks, so call it in a thread."""
    workspace, path = bench.workspace, mention.path
    name = workspace.show(path)
    require_attachable(workspace, path, mention.given)
    try:
        if path.is_dir():
            return Attachment(name=f"{name}/", text=_listing(workspace, path))
        stat = path.stat()
        check_size(stat.st_size, name)
        version = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
        if path.suffix.lower() in IMAGES:
            return Attachment(name=name, image=_image(path, name, version))
        text, digest = _text(path, name, version)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}. Fix that, or remove its @.") from error
    # Masked before it is cut, which could split a secret.
    whole = Attachment(
        name=name, text=bench.secrets.mask_file(text, path, mention.given), seen={str(path): digest}
    )
    return whole if mention.first is None else _part(whole, mention)


def _written(workspace: Workspace, draft: Draft) -> Iterator[tuple[str, Mention | None]]:
    """The text after each typed `@`, and what it names. Where no space ends it, it can hold the next mention."""
    at = 0
    while (start := draft.text.find("@", at)) >= 0:
        at = start + 1
        if draft.origins[start] != TYPED or not can_start(draft.text, start):
            continue
        if (word := _MENTION.match(draft.text, start)) and "\0" not in word[0]:
            written = word[1] + word[2] if word[1] else word[3].replace("\\ ", " ")
            mention = next(_readings(workspace, written), None)
            at += len(mention.given if mention else word[1] or "")
            yield written, mention


def _not_attached(workspace: Workspace, draft: Draft) -> Iterator[str]:
    """A sentence on each `@` that looks like a path and names no file. A person's or a package's name does not."""
    for written in dict.fromkeys(text for text, mention in _written(workspace, draft) if not mention):
        names = [_LINES.sub("", name) for name in reversed(possible_names(written))]
        name = next(filter(_LIKE_A_PATH.search, names), names[0])
        if not name.strip(".,"):
            continue
        if os.path.isdir(workspace.resolve(name)):  # noqa: PTH112
            yield f"@{name} is a folder, so it is not attached. @{name}/ attaches a list of its files."
        elif _LIKE_A_PATH.search(name) or os.path.isdir(workspace.root / name.partition("/")[0]):  # noqa: PTH112
            yield f"There is no file {name}, so nothing is attached for @{name}."


def _readings(workspace: Workspace, written: str) -> Iterator[Mention]:
    """The existing paths that a mention could mean, longest first."""
    for word in possible_names(written):
        path = workspace.resolve(word)
        # os.path answers False where Path raises, as for a name that is too long.
        if os.path.isfile(path) or (word.endswith("/") and os.path.isdir(path)):  # noqa: PTH112, PTH113
            yield Mention(given=word, path=path)
        elif lines := _LINES.search(word):
            given, first = word[: lines.start()], int(lines[1])
            if os.path.isfile(path := workspace.resolve(given)):  # noqa: PTH113
                last = int(lines[3]) if lines[3] else None
                if not lines[2]:  # one line, not a range
                    last = first
                yield Mention(given=given, path=path, first=first, last=last)


@lru_cache(maxsize=4)
def _text(path: Path, name: str, version: tuple[int, ...]) -> tuple[str, str]:
    """A file's text and digest. Cached, since a draft is sized while it is written. HTML stays source."""
    as_text = extract_text if path.suffix.lower() in DOCUMENTS else plain_text
    data = path.read_bytes()
    return as_text(data, name), digest_of(data)


def _part(whole: Attachment, mention: Mention) -> Attachment:
    name = whole.name
    lines = whole.text.removesuffix("\n").split("\n")
    first, last = mention.first or 0, min(len(lines), len(lines) if mention.last is None else mention.last)
    if not 1 <= first <= last:
        raise UsageError(f"{name} has {plural(len(lines), 'line')}. Give a range within :1-{len(lines)}.")
    return replace(
        whole,
        name=f"{name}:{first}-{last}",
        text="\n".join(lines[first - 1 : last]),
        seen_in_part={str(mention.path): (first, last, len(lines))},
    )


@lru_cache(maxsize=4)
def _image(path: Path, name: str, version: tuple[int, ...]) -> Image:
    return fitted_image(path.read_bytes(), name)[0]


def _listing(workspace: Workspace, folder: Path) -> str:
    files = (entry for entry in walk(folder, workspace.root) if not is_folder(entry))
    names = [workspace.show(Path(entry.path)) for entry in islice(files, MAX_LISTED + 1)]
    if len(names) > MAX_LISTED:
        names[MAX_LISTED] = f"[… only the first {MAX_LISTED:,} files]"
    return "\n".join(names)
