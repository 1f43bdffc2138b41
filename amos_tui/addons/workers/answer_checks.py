"""What can end a worker's run short of an accepted answer: its question, its citations and its checks."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress

from amos_tui.addons.workers import checks, citations
from amos_tui.addons.workers.evidence import GivenChunks
from amos_tui.addons.workers.format.contracts import MINIMUM_SCORE, Phase
from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.markers import ids_in, tidied
from amos_tui.addons.workers.plan import Plan
from amos_tui.addons.workers.receipt import ReceiptBuilder
from amos_tui.agent.spec import Hooks
from amos_tui.schema.errors import AmosError, BlockedError
from amos_tui.schema.jsontext import JsonError, find_json, from_json
from amos_tui.schema.ports import Question
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import workers
from amos_tui.store.codec import map_strings

REPAIRS = 2
_AGAIN = (
    "Give your whole answer again, corrected: the user has not been given this one. Repeat no action. "
    "Cite as [cite:ID], with the id of evidence that you were shown."
)


class AnswerChecks(Hooks):
    """A hook that collects a worker's output, pauses for its question, and applies its checks."""

    def __init__(self, host: Host, plan: Plan, receipt_builder: ReceiptBuilder, given: GivenChunks) -> None:
        self.said: list[str] = []
        self.cited: list[Json] = []
        self.question: Question | None = None  # the first one asked in this step
        self.paused = self.rejected = False
        self.last_only = plan.worker.definition.output_schema is not None  # JSON output is one message
        self._host, self._plan, self._receipt_builder, self._given = host, plan, receipt_builder, given
        self._contract, self._repairs = plan.worker.definition.evaluation, 0
        self._shown: Collection[str] = ()

    @property
    def output(self) -> str:
        """The worker's output, tidied: all that the model said, or only its last message if `last_only`.

        All of it counts by default, since a result often comes before the call that delivers it.
        """
        text = "\n\n".join(self.said[-1:] if self.last_only else self.said)
        return (_as_json if self.last_only else tidied)(text, self._shown)

    def take_question(self, question: Question) -> bool:
        """Set the question to pause on after this step. False if another is already waiting."""
        self.question = self.question or question
        return self.question is question

    async def approve_read(self, name: str, *, by_tool: bool = False) -> None:
        """Get the user's approval to read a source, if it requires that. Raises if they refuse."""
        bound = self._plan.bound[name]
        action = f"read:{bound.requirement.approval.read}"
        if action == "read:not-required" or (
            self._receipt_builder.approved(action, name) and action != "read:every-action"
        ):
            return
        if action == "read:on-bind" and (earlier := bound.saved.get("approvedAt")):
            self._receipt_builder.note_approval(action, True, name, earlier)
        elif not await self._asked(
            action, name, f"May the worker read {bound.requirement.label}{' again' * by_tool}?", source=name
        ):
            raise AmosError(
                f"The user did not allow {name} to be read again."
                if by_tool
                else f"You did not allow the source {name} to be read, so nothing ran."
            )
        elif bound.saved:
            approved = bound.saved | {"approvedAt": timestamp()}
            await self._host.session.store.write(
                workers.put, self._plan.worker.key, "binding", name, approved
            )

    async def judge(self, phase: Phase) -> str | None:
        """Run the checks of `phase`, and record them in the receipt. Raises if one stops the run.

        Where the model could mend what failed, it first returns a request for that.
        """
        recorded, contract = self._receipt_builder.receipt["evaluations"], self._contract
        facts, rules = checks.Facts(self._plan, self._receipt_builder.receipt, "", ()), list[Json]()
        if phase == "post-run":  # the model may have been sent back, and then these are made again
            early = {check.id for check in contract.checks if check.phase != phase} if contract else set()
            recorded[:] = [result for result in recorded if result["checkId"] in early]
            facts, rules = await self._read_output()
        due = [check for check in contract.checks if check.phase == phase] if contract else []
        results = [checks.evaluate(check, facts) for check in due]
        if contract and phase == "post-run":
            results += checks.minimum_score(contract, recorded + results)
        recorded += rules + results
        self.rejected = True  # until every blocker is out of the way
        broken = [result["message"] for result in rules if result["status"] == "failed"]
        blockers = checks.blockers(contract, results) if contract else []
        if phase == "post-run" and (request := self._repair(broken, results, blockers)):
            return request
        if broken:
            raise AmosError(f"The answer is rejected. {' '.join(broken)}")
        for result in blockers:
            await self._overrule(result)
        self.rejected = False
        return None

    async def after_step(self, session: Session) -> None:
        if self.question:
            self.paused = True
            options = f" ({' / '.join(self.question.options)})" if self.question.options else ""
            raise BlockedError(f"Paused until you answer: {self.question.text}{options}")

    async def review_answer(self, session: Session, text: str) -> str | None:
        return await self.judge("post-run")

    async def _read_output(self) -> tuple[checks.Facts, list[Json]]:
        """Find the output's citations. Returns what the checks judge, and the verdicts on citing."""
        self._shown = shown = await citations.ids_shown(self._host.session)
        names = ids_in(output := self.output)
        items = {item.id: item for item in await self._given.named(names)}
        self.cited = [citations.entry(name, items.get(name), shown[name]) for name in names if name in shown]
        facts = checks.Facts(self._plan, self._receipt_builder.receipt, output, list(items.values()))
        return facts, checks.citation_rules(facts, [name for name in names if name not in shown])

    def _repair(self, broken: list[str], results: Sequence[Json], blockers: Sequence[Json]) -> str:
        """The request to mend the answer, if another answer could pass and a try is left."""
        own = self._contract.checks if self._contract else ()
        of_answer = {check.id for check in own if check.type in ("citation", "output-schema")}
        stopping = {result["checkId"] for result in blockers}.difference(self._plan.run_inputs.approved)
        mendable = of_answer if MINIMUM_SCORE in stopping else of_answer & stopping
        problems = broken + [
            r["message"] for r in results if r["checkId"] in mendable and r["status"] == "failed"
        ]
        if not problems or self._repairs == REPAIRS:
            return ""
        self._repairs += 1
        self._receipt_builder.receipt["metadata"].setdefault("repairs", []).append(" ".join(problems))
        self.said.clear()
        return " ".join([*problems, _AGAIN, *["Send only the JSON."] * self.last_only])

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


def _as_json(text: str, shown: Collection[str]) -> str:
    """The JSON in a reply, without a fence or prose around it. If it holds none, the reply as it is."""
    try:
        found = map_strings(find_json(text), lambda string: tidied(string, shown))
    except (JsonError, RecursionError):
        return text
    with suppress(JsonError):
        if from_json(text) == found:
            return text
    return json.dumps(found, ensure_ascii=False)
