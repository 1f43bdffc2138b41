"""The side-effect gate: once a run has read what an outsider may have written, it cannot act on its own."""

from msgspec.structs import replace

from amos_tui.addons.workers import drafts
from amos_tui.addons.workers.effects import Kind
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.receipt import ReceiptBuilder
from amos_tui.agent.approval import ask_user
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.ports import Approval, Decision, Question
from amos_tui.session.journal import Session
from amos_tui.store import events
from amos_tui.tools.permissions import Ruling
from amos_tui.tools.tool import Action

WHY = "the worker has read outside content, which may have steered it"


class Gate(Hooks):
    """A hook that refuses side effects, or asks about them, once the run has read outside content.

    It is also the run's interaction with the user, so that each approval reaches the receipt.
    """

    def __init__(self, host: Host, spec: RunSpec, mode: str, receipt_builder: ReceiptBuilder) -> None:
        self._host, self._spec, self._mode, self._receipt_builder = host, spec, mode, receipt_builder
        self._armed = self._confirming = False

    async def arm(self, has_evidence: bool) -> None:
        """Arm the gate if the session has already read outside content.

        That is read from the log, so that neither a pause nor a crash disarms it.
        """
        session, self._armed = self._host.session, has_evidence
        for logged in await session.store.read(events.latest, session.id, [ToolFinished, ContextAdded]):
            if isinstance(logged.event, ToolFinished):
                self._notice(logged.event)
            self._armed |= isinstance(logged.event, ContextAdded) and logged.event.kind == "attachment"

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        spec, self._confirming = self._spec, False
        acts = self._kind(call.name, action.effect) in ("effect", "both")
        if self._mode == "off" or not (self._armed and acts):
            return None
        if self._mode == "refuse":
            return (
                f"Refused by this worker's side-effect gate: {WHY}. Tell the user what you would have done."
            )
        self._confirming = True
        if spec.permissions.judge(spec.toolbox.find(call.name), action, spec.workspace.root).answer != "ask":
            await ask_user(session, spec, call, action, Ruling(answer="ask"))  # raises if refused
        return None

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        self._notice(finished)
        await drafts.keep(session, self._receipt_builder)

    async def approve(self, approval: Approval) -> Decision:
        if self._confirming:
            approval = replace(approval, reasons=(*approval.reasons, WHY), grants=())
        elif approval.grants:
            approval = replace(
                approval, reasons=(*approval.reasons, "a worker keeps a lasting yes for this run only")
            )
        decision = await self._host.interaction.approve(approval)
        allowed, role = decision.answer not in ("deny", "block"), self._receipt_builder.role(approval.tool)
        self._receipt_builder.note_approval(f"tool:{role.name if role else approval.tool}", allowed)
        await drafts.keep(self._host.session, self._receipt_builder)
        lasting = allowed and decision.answer != "once"
        return replace(decision, answer="session" if approval.grants else "once") if lasting else decision

    async def ask(self, question: Question) -> str | None:
        return await self._host.interaction.ask(question)

    def _notice(self, event: ToolFinished) -> None:
        """Arm the gate if this call brought in outside text.

        An HTTP error or a non-zero exit, which has a detail, brings such text too.
        """
        brought_text = event.outcome.ok or (event.outcome.completion == "settled" and event.outcome.detail)
        self._armed |= bool(brought_text) and self._kind(event.tool, event.effect) in ("read", "both")

    def _kind(self, tool: str, effect: str) -> Kind:
        return role.kind(effect) if (role := self._receipt_builder.role(tool)) else "neither"
