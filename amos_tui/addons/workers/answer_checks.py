"""What can end a worker's run short of an accepted answer: its question, its citations and its checks."""

from collections.abc import Sequence

from amos_tui.addons.workers import checks
from amos_tui.addons.workers.citations import citations, ids_shown
from amos_tui.addons.workers.evidence import Item
from amos_tui.addons.workers.format.contracts import Phase
from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.receipt import ReceiptBuilder
from amos_tui.agent.spec import Hooks
from amos_tui.schema.errors import AmosError, BlockedError
from amos_tui.schema.ports import Question
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import workers


class AnswerChecks(Hooks):
    """A hook that collects a worker's output, pauses for its question, and applies its checks."""

    def __init__(self, host: Host, plan: Plan, receipt_builder: ReceiptBuilder) -> None:
        self.items: Sequence[Item] = ()
        self.said: list[str] = []
        self.cited: list[Json] = []
        self.question: Question | None = None  # the first one asked in this step
        self.paused = self.rejected = False
        self.last_only = plan.worker.definition.output_schema is not None  # JSON output is one message
        self._host, self._plan, self._receipt_builder = host, plan, receipt_builder
        self._contract = plan.worker.definition.evaluation

    @property
    def output(self) -> str:
        """The worker's output: all that the model said, or only its last message if `last_only`.

        All of it counts by default, since a result often comes before the call that delivers it.
        """
        return "\n\n".join(self.said[-1:] if self.last_only else self.said)

    def take_question(self, question: Question) -> bool:
        """Set the question to pause on after this step. False if another is already waiting."""
        self.question = self.question or question
        return self.question is question

    async def approve_reads(self) -> None:
        """Get the user's approval to read each source that requires it. Raises if they refuse."""
        for name, bound in self._plan.bound.items():
            action = f"read:{bound.requirement.approval.read}"
            if action == "read:not-required" or (
                self._receipt_builder.approved(action, name) and action != "read:every-action"
            ):
                continue
            if action == "read:on-bind" and (earlier := bound.saved.get("approvedAt")):
                self._receipt_builder.note_approval(action, True, name, earlier)
            elif not await self._asked(
                action, name, f"May the worker read {bound.requirement.label}?", source=name
            ):
                raise AmosError(f"You did not allow the source {name} to be read, so nothing ran.")
            elif bound.saved:
                approved = bound.saved | {"approvedAt": timestamp()}
                await self._host.session.store.write(
                    workers.put, self._plan.worker.key, "binding", name, approved
                )

    async def judge(self, phase: Phase) -> None:
        """Run the checks of `phase`, and record them in the receipt. Raises if one stops the run."""
        recorded, contract, invented = (
            self._receipt_builder.receipt["evaluations"],
            self._contract,
            list[str](),
        )
        if phase == "post-run":  # another hook can send the model back, and then these are made again
            early = {check.id for check in contract.checks if check.phase != phase} if contract else set()
            recorded[:] = [result for result in recorded if result["checkId"] in early]
            self.cited, invented = citations(self.output, self.items, await ids_shown(self._host.session))
        cited = {entry["chunkId"] for entry in self.cited}
        facts = checks.Facts(
            self._plan, self._receipt_builder.receipt, self.output, [i for i in self.items if i.id in cited]
        )
        rules = checks.citation_rules(facts, invented) if phase == "post-run" else []
        due = [check for check in contract.checks if check.phase == phase] if contract else []
        results = [checks.evaluate(check, facts) for check in due]
        if contract and phase == "post-run":
            results += checks.minimum_score(contract, recorded + results)
        recorded += rules + results
        self.rejected = True  # until every blocker is out of the way
        if broken := [result["message"] for result in rules if result["status"] == "failed"]:
            raise AmosError(f"The answer is rejected. {' '.join(broken)}")
        for result in checks.blockers(contract, results) if contract else ():
            await self._overrule(result)
        self.rejected = False

    async def after_step(self, session: Session) -> None:
        if self.question:
            self.paused = True
            options = f" ({' / '.join(self.question.options)})" if self.question.options else ""
            raise BlockedError(f"Paused until you answer: {self.question.text}{options}")

    async def review_answer(self, session: Session, text: str) -> None:
        await self.judge("post-run")

    async def _overrule(self, result: Json) -> None:
        assert self._contract
        name = result["checkId"]
        fate = "was skipped" if result["status"] == "skipped" else "failed"
        problem = f"The check {name} {fate}. {result['message']}"
        may_ask = (
            self._contract.failure_policy == "require-approval" or name in self._plan.run_inputs.approved
        )
        action = f"evaluation:{name}"
        if not (
            self._receipt_builder.approved(action)
            or (may_ask and await self._asked(action, name, f"{problem} Go on anyway?"))
        ):
            raise AmosError(problem)

    async def _asked(self, action: str, name: str, text: str, source: str | None = None) -> bool:
        question = Question(
            text=text, options=("No", "Yes"), free_text=False, headless_hint=f"Add --approve {name}."
        )
        approved = (
            name in self._plan.run_inputs.approved or await self._host.interaction.ask(question) == "Yes"
        )
        self._receipt_builder.note_approval(action, approved, source)
        return approved
