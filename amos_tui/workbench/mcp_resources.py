"""Turning the `@server:uri` mentions of a draft into attachments."""

import re

from amos_tui.schema.drafts import PASTED, TYPED, Draft
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.mcp import Mcp

MOST_RESOURCES = 20
_MENTION = re.compile(r"(?<![A-Za-z0-9_@./-])@([\w.-]{1,100}):((?:(?!,@)[^\s，。；：！？、）」』]){1,4096})")
_LINES = re.compile(r"L?\d+([-–]L?\d*)?\W*")  # as in @notes:10-20, which names a file
_PUNCTUATION = ".,;:!?)]}'\"’”"


async def with_resources(bench: Workbench, draft: Draft) -> tuple[tuple[Attachment, ...], Draft]:
    """The resources that a draft names, and the draft with those mentions marked as pasted.

    So they are not taken for files too. Raises UsageError if one cannot be read.
    """
    mcp, origins = bench.feature(Mcp), list(draft.origins)
    named: dict[tuple[str, str], None] = {}
    for found in _MENTION.finditer(draft.text):
        if origins[found.start()] == TYPED and not _LINES.fullmatch(found[2]) and mcp.declares(found[1]):
            origins[found.start()] = PASTED
            named[found[1], found[2]] = None
    if len(named) > MOST_RESOURCES:
        raise UsageError(f"A prompt takes up to {MOST_RESOURCES} resources.")
    attached: dict[tuple[str, str], list[Attachment]] = {}
    for name, written in named:
        link = await mcp.link_to(name)
        is_listed = any(resource.uri == written for resource in link.catalogue.resources)
        uri = written if is_listed else written.rstrip(_PUNCTUATION) or written
        if (name, uri) not in attached:
            attached[name, uri] = await link.read_resource(uri)
    attachments = tuple(one for some in attached.values() for one in some)
    return attachments, Draft(text=draft.text, origins="".join(origins))
