"""Citations in a tool's arguments. An evidence id means nothing outside its session, so the file is named."""

import json
from collections.abc import Collection
from pathlib import PurePath

from msgspec.structs import replace

from amos_tui.addons.workers.citations import ids_shown
from amos_tui.addons.workers.evidence import GivenChunks
from amos_tui.addons.workers.markers import evidence_ids, spelt_out
from amos_tui.schema.values import Json
from amos_tui.store.codec import map_strings
from amos_tui.tools.tool import Action, Tool, ToolContext


def naming_files(tool: Tool, given: GivenChunks, tools: Collection[str]) -> Tool:
    """`tool`, with each marker in its arguments replaced. A result of one of `tools` has no file to name."""

    async def prepare(arguments: Json, context: ToolContext) -> Action:
        if not (ids := evidence_ids(json.dumps(arguments, ensure_ascii=False))):
            return await tool.prepare(arguments, context)
        shown = await ids_shown(given.session)
        files = {cited: "" if name in tools else PurePath(name).name for cited, name in shown.items()}
        files |= {item.id: item.chunk.name or item.label for item in await given.named(ids)}
        sent = map_strings(arguments, lambda text: spelt_out(text, files))
        action = await tool.prepare(sent, context)
        if action.preview or sent == arguments:
            return action
        # The user approves what is sent, and not what the model wrote.
        return replace(action, preview=json.dumps(sent, ensure_ascii=False, indent=2), syntax="json")

    return replace(tool, prepare=prepare)
