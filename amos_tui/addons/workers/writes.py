"""The receipt's record of tools that write into a bound file or folder."""

from hashlib import sha256
from pathlib import Path

from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.sources.local import LocalSource
from amos_tui.agent.spec import Hooks
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.outcomes import FileWrite
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Action


class Writes(Hooks):
    """A hook that adds each file change inside a bound source to the receipt."""

    def __init__(self, plan: Plan, receipt: Json) -> None:
        self._roots = {n: b.source.path for n, b in plan.bound.items() if isinstance(b.source, LocalSource)}
        self._receipt = receipt
        self._intended: dict[str, list[Json]] = {}

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> None:
        self._intended[call.id] = [
            _entry(name, root, change)
            for change in action.writes
            for name, root in self._roots.items()
            if Path(change.path).is_relative_to(root)
        ]

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        outcome = finished.outcome
        status = "applied" if outcome.ok else "rejected" if outcome.completion == "not_started" else "failed"
        self._receipt["writes"] += [entry | {"status": status} for entry in self._intended.pop(call.id, ())]


def _entry(source: str, root: Path, change: FileWrite) -> Json:
    path, contents = Path(change.path), {"beforeHash": change.before, "afterHash": change.after}
    return {
        "sourceId": source,
        "operation": "create" if change.before is None else "delete" if change.after is None else "write",
        "target": path.name if path == root else path.relative_to(root).as_posix(),
        **{
            member: sha256(content).hexdigest() for member, content in contents.items() if content is not None
        },
    }
