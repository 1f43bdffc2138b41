"""Running the agent, or workers, from a Python program. It loads no Textual, and no SDK but the one in use."""

import logging

from amos_tui.addons.workers.format.file import InvalidWorkerError, Worker, load, parse
from amos_tui.addons.workers.gaps import Gap, NotReadyError
from amos_tui.addons.workers.host import ReceiptStore, Retriever, WorkerResult
from amos_tui.addons.workers.sources.source import Chunk, Source, SourceState
from amos_tui.api.agent import Agent
from amos_tui.api.plugins import ModelClient, RunStorage
from amos_tui.api.runner import Runner
from amos_tui.api.tools import Tool
from amos_tui.api.turns import AgentResult
from amos_tui.schema.errors import AmosError, BlockedError, ProviderError, ToolError
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.models import ModelRequest, Reply, Usage
from amos_tui.schema.ports import Approval, Decision, Interaction, Question, StreamSink

# Without a handler, Python prints a library's warnings and tracebacks to the host's stderr.
logging.getLogger("amos_tui").addHandler(logging.NullHandler())

__all__ = [
    "Agent",
    "AgentResult",
    "AmosError",
    "Approval",
    "BlockedError",
    "Chunk",
    "Decision",
    "Gap",
    "Interaction",
    "InvalidWorkerError",
    "Message",
    "ModelClient",
    "ModelRequest",
    "NotReadyError",
    "ProviderError",
    "Question",
    "ReceiptStore",
    "Reply",
    "Retriever",
    "RunStorage",
    "Runner",
    "Source",
    "SourceState",
    "StreamSink",
    "Tool",
    "ToolCall",
    "ToolError",
    "Usage",
    "Worker",
    "WorkerResult",
    "load",
    "parse",
]
