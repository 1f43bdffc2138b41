"""Bounded recovery: feedback when a run is stuck or its check fails, and a stop when that does not help."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from amos_tui.agent.checks import Callback, CheckerError, RunView, call_back, run_check
from amos_tui.agent.loop_detector import LoopDetector
from amos_tui.agent.spec import Hooks, RunSpec
from amos_tui.agent.written_calls import written_call
from amos_tui.config.sections.limits import LoopSettings
from amos_tui.context.budget import result_limit
from amos_tui.schema.errors import AmosError, LimitError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import UserSaid
from amos_tui.schema.events.limits import Finding, LoopJudged, LoopPhase
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.text import one_line, plural
from amos_tui.session.journal import Session
from amos_tui.tools.tool import Action

CHECK_OUTPUT_TOKENS = 2000
_UNMADE = "Your edit was not made. Call read_file on {} and then edit it again, or say why it cannot be done."
_ADVICE: dict[Finding, str] = {
    "malformed_calls": "Send it again through the tool-calling interface, with valid JSON arguments.",
    "tool_failures": "Read the errors and change your approach, or say what is in the way.",
    "repeated_results": "Use the result that you have, try something else, or say what is in the way.",
    "no_progress": "Change your approach, or say what is in the way.",
    "predicate_unmet": "Fix the cause, then answer again.",
}


@dataclass
class _Course:
    """One run's recovery state. Progress earns back the recoveries, except those spent on failed checks."""

    detector: LoopDetector
    recoveries: int = 0
    failed_checks: int = 0
    progress_key: object = None
    stalled: int = 0
    unmade_change: str = ""  # the file of the last call, if that was an edit that did not fit
    reminded: bool = False


class LoopPolicy(Hooks):
    """The hooks that apply the loop guards and the user's completion check to a run.

    Sub-runs may share one. They have the guards, but not the user's check or callbacks.
    """

    def __init__(
        self, spec: RunSpec, settings: LoopSettings, is_complete: Callback | None, progress: Callback | None
    ) -> None:
        self._spec, self._settings = spec, settings
        self._is_complete, self._progress = is_complete, progress
        self._courses: dict[str, _Course] = {}

    @asynccontextmanager
    async def around_run(self, session: Session) -> AsyncIterator[None]:
        self._courses[session.id] = _Course(LoopDetector(self._settings))

        def follow(signal: object) -> None:
            if isinstance(signal, Logged) and isinstance(signal.event, UserSaid):  # steering starts afresh
                self._courses[session.id] = _Course(LoopDetector(self._settings))

        unsubscribe = session.channel.subscribe(follow)
        try:
            yield
        except CheckerError as error:
            await self._record(session, "stopped", "checker_error", str(error))
            raise
        finally:
            unsubscribe()
            del self._courses[session.id]

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        return self._courses[session.id].detector.refusal(call)

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        if self._settings.guards:
            course, outcome = self._courses[session.id], finished.outcome
            course.detector.note(call, finished, content)
            slipped = call.name == "edit_file" and (outcome.status, outcome.completion) == (
                "failed",
                "not_started",
            )
            course.unmade_change = str((call.parsed() or {}).get("file_path", "")) if slipped else ""

    async def after_step(self, session: Session) -> str | None:
        if not self._settings.guards:
            return None
        course = self._courses[session.id]
        progressed, finding = course.detector.progressed, course.detector.end_step()
        if self._progress and not session.parent:
            key = await call_back(
                self._progress, self._view(session), self._settings.callback_timeout_ms / 1000
            )
            course.stalled = 0 if repr(key) != course.progress_key else course.stalled + 1
            course.progress_key, progressed = repr(key), not course.stalled
            if course.stalled >= self._settings.max_stalled_iterations:
                finding = finding or ("no_progress", f"No progress in {plural(course.stalled, 'step')}.")
        if finding:
            return await self._recover(session, *finding)
        if progressed:
            course.recoveries = course.failed_checks
        return None

    async def review_answer(self, session: Session, text: str) -> str | None:
        if self._settings.guards and (tool := written_call(text, self._spec.toolbox.tools)):
            return await self._recover(
                session, "malformed_calls", f"The call to {tool} was written as text, so nothing ran."
            )
        if (course := self._courses[session.id]).unmade_change and not course.reminded:
            course.reminded = True
            return _UNMADE.format(one_line(course.unmade_change, 200))
        if (
            session.parent
            or self._spec.permissions.mode == "plan"
            or not (self._settings.check or self._is_complete)
        ):
            return None
        while True:
            revision = session.task.revision
            objection = await self._objection(session, text)
            if revision == session.task.revision:  # or the verdict is about another task
                break
        if objection:
            self._courses[session.id].failed_checks += 1
            return await self._recover(session, "predicate_unmet", *objection)
        passed = " and ".join(filter(None, [self._settings.check, self._is_complete and "is_complete"]))
        await self._record(
            session, "complete", "completed", f"Your completion check passed: {one_line(passed)}"
        )
        return None

    async def _objection(self, session: Session, answer: str) -> tuple[str, str] | None:
        """Run the completion checks. If one fails, return a sentence on why, and details for the model."""
        settings = self._settings
        if settings.check:
            limit = min(CHECK_OUTPUT_TOKENS, result_limit(self._spec.route.target))
            folder = self._spec.workspace.root
            ran = await run_check(session, settings.check, folder, settings.check_timeout_ms / 1000, limit)
            if not ran.outcome.ok:
                return (
                    f"The completion check failed: {ran.summary} ({ran.outcome.detail}).",
                    f"Its output:\n{ran.text}",
                )
        if self._is_complete:
            verdict = await call_back(
                self._is_complete, self._view(session, answer), settings.callback_timeout_ms / 1000
            )
            if not isinstance(verdict, bool | str):
                raise CheckerError(
                    f"is_complete gave {type(verdict).__name__}. Return True, False or a reason."
                )
            if verdict is not True:
                return (
                    f"The completion check failed: {one_line(verdict or 'is_complete said no', 500).rstrip('.')}.",
                    "",
                )
        return None

    async def _recover(self, session: Session, finding: Finding, problem: str, more: str = "") -> str:
        """Use one recovery attempt, and return feedback for the model. Raises once none is left."""
        course, most = self._courses[session.id], self._settings.max_recovery_attempts
        if course.recoveries >= most:
            await self._record(session, "stopped", finding, problem)
            ending = AmosError if finding == "predicate_unmet" else LimitError
            raise ending(f"{problem} Stopped after {course.recoveries} of {most} retries. Say how to go on.")
        course.recoveries += 1
        await self._record(session, "recovering", finding, problem)
        return f"{problem} {_ADVICE[finding]} (retry {course.recoveries} of {most})\n{more}".strip()

    async def _record(self, session: Session, phase: LoopPhase, finding: Finding, detail: str) -> None:
        recoveries = self._courses[session.id].recoveries
        await session.append(LoopJudged(phase=phase, finding=finding, detail=detail, recoveries=recoveries))

    def _view(self, session: Session, answer: str = "") -> RunView:
        step = session.state.step - session.state.turn_began_at_step
        return RunView(workspace=self._spec.workspace.root, session=session.id, step=step, answer=answer)
