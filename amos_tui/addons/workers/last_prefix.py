"""The instructions and tools of a session's latest run, so that the bars are right when it is opened again."""

import json
import re
from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.context.prefix import Instruction
from amos_tui.schema.errors import ToolError
from amos_tui.schema.events.workers import WorkerStarted
from amos_tui.schema.messages import ToolSchema
from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session
from amos_tui.store import evidence, workers
from amos_tui.store.codec import decode, encode
from amos_tui.tools.tool import Action, Tool, ToolContext
from amos_tui.tools.toolbox import Toolbox

SOURCES = "sources"  # the instruction that holds the chunks
_CONTENT = re.compile(r'(?m)^(\[?\{"id": "e(\d+)", .*?, "content": )".*"(?=\}[,\]]$)')


class LastPrefix(Value):
    """The request prefix of a worker's latest run: its instructions and tool schemas."""

    instructions: Sequence[Instruction] = ()
    tools: Sequence[ToolSchema] = ()

    @property
    def toolbox(self) -> Toolbox:
        return Toolbox(
            Tool(name=tool.name, description=tool.description, parameters=tool.parameters, prepare=_refuse)
            for tool in self.tools
        )

    @property
    def chunks(self) -> set[int]:
        return {
            int(found[2])
            for i in self.instructions
            if i.name == SOURCES
            for found in _CONTENT.finditer(i.text)
        }

    def holding(self, contents: dict[int, str]) -> "LastPrefix":
        """A copy in which each chunk has its text from `contents`, or no text if it is not there."""

        def filled(found: re.Match[str]) -> str:
            return found[1] + json.dumps(contents.get(int(found[2]), ""), ensure_ascii=False)

        parts = [
            replace(part, text=_CONTENT.sub(filled, part.text)) if part.name == SOURCES else part
            for part in self.instructions
        ]
        return replace(self, instructions=parts)


async def keep(session: Session, started: WorkerStarted, head: LastPrefix) -> None:
    """Store the prefix without the chunks' text. Its only copy is their evidence, where a purge finds it."""
    hollow = session.clean(head.holding({}))[0]
    await session.store.write(workers.put, started.worker, "head", started.run_id, hollow)


async def restore(session: Session, started: WorkerStarted) -> LastPrefix:
    """Load the stored prefix, and fill in the chunks' text from the evidence."""
    store = session.store
    head = decode(
        LastPrefix, encode(await store.read(workers.get, started.worker, "head", started.run_id) or {})
    )
    bodies = await store.read(lambda db: {n: evidence.content(db, session.id, n) for n in head.chunks})
    return head.holding({number: body.decode(errors="replace") for number, body in bodies.items() if body})


async def _refuse(arguments: Json, context: ToolContext) -> Action:
    raise ToolError("A worker's tool works only during its run.")
