"""Committing what became of a tool call: its outcome, its evidence and any doubt, together."""

from functools import partial

from amos_tui.evidence.capture import capture, preview, whole_text
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.evidence import DATA_OF
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.tasks import UnknownAction
from amos_tui.schema.text import well_formed
from amos_tui.session.journal import Session
from amos_tui.state.files import NO_LINES
from amos_tui.store import evidence
from amos_tui.store.database import Db
from amos_tui.tasks.edits import record_unknown, settle_repeated
from amos_tui.tools.tool import ToolResult

MAX_DIFF_CHARACTERS = 20_000  # in the event; the copies of the file hold the rest
MAX_CHANGED_NAMES = 12


class Receipt:
    """A tool call's outcome and evidence, ready to commit.

    It is built once, so that a commit that failed can be tried again without running anything.
    """

    def __init__(
        self,
        session: Session,
        intent: ToolStarted,
        result: ToolResult,
        *,
        arguments: str,
        limit: int,
        seconds: float | None = None,
        also_ends: int | None = None,
    ) -> None:
        """Build the event and its evidence.

        `also_ends` is the record of an earlier call, which went on as a job and has this outcome too.
        """
        self._session, self._intent, self._also_ends = session, intent, also_ends
        outcome = result.outcome
        keep = partial(capture, session, intent.tool, arguments=arguments, private=intent.private)
        self.captured = keep(
            intent.summary,
            result.content,
            effect=intent.effect,
            outcome=outcome,
            cut=result.cut,
            number=None if result.recorded else -1,
        )
        self._captures = [self.captured] if result.recorded else []
        data = result.data if result.keeps_data else None
        if data is not None and not (result.recorded and data == result.content):
            self._captures.append(keep(DATA_OF + intent.summary, data, outcome=outcome))
        record, in_part = self.captured.record, dict(result.seen_in_part)
        line_count = 0
        if result.page is not None:
            body = result.page
        elif not result.recorded:
            body = self.captured.body.decode(errors="replace")
        elif (whole := whole_text(self.captured, limit)) is not None:
            body = whole
        else:
            body, in_part = preview(self.captured, limit), dict.fromkeys(result.seen, NO_LINES)
            line_count = self.captured.body.count(b"\n", 0, -1) + 1
        tag = f"[{record.id}] " if result.recorded else ""
        lines = [tag + _status_line(outcome), body.rstrip() or "(no output)"]
        diff = session.secrets.mask_quoted(well_formed(result.diff))
        if len(diff) > MAX_DIFF_CHARACTERS:
            diff = diff[:MAX_DIFF_CHARACTERS] + "\n… the rest is in /diff"
        self.event = ToolFinished(
            call_id=intent.call_id,
            tool=record.tool,
            summary=record.summary,
            effect=intent.effect,
            outcome=outcome,
            text="\n".join(filter(None, map(str.rstrip, lines))),
            evidence=record.number if result.recorded else None,
            data=None if data is None else self._captures[-1].record.number,
            seconds=seconds,
            diff=diff,
            notice=result.notice,
            seen=dict(result.seen),
            seen_in_part=in_part,
            requested_range=result.requested_range,
            image=result.image,
            starts_job=result.starts_job,
            ends_job=result.ends_job,
            reports_job=result.reports_job,
            sub_run=intent.sub_run,
            confined=intent.confined,
            opened_git=intent.opens_git,
            changed=result.changed[:MAX_CHANGED_NAMES],
            lines=line_count,
            more_changed=len(result.changed[MAX_CHANGED_NAMES:]),
        )

    async def commit(self) -> None:
        await to_completion(self._commit())

    async def _commit(self) -> None:
        session, record = self._session, self.captured.record
        in_doubt = record.outcome.completion == "unknown" and record.effect != "read" and not record.private

        same = self._intent.fingerprint
        # Only the user's approval starts a repeat, so one that has started settles the earlier doubt.
        began = record.outcome.completion != "not_started" and not self.event.ends_job
        repeats = (
            began and bool(same) and any(action.fingerprint == same for action in session.task.unresolved)
        )

        def also(db: Db, seq: int) -> None:
            if self._also_ends:
                evidence.set_outcome(db, record.session, self._also_ends, record.outcome)
            if repeats:
                edit = partial(settle_repeated, fingerprint=same, repeat_id=record.id)
                session.store_task_edit(db, edit, f"{record.id}: an approved repeat")
            if in_doubt:
                action = UnknownAction(
                    id=record.id,
                    tool=record.tool,
                    summary=record.summary,
                    label=record.outcome.label,
                    fingerprint=same,
                )
                session.store_task_edit(
                    db, partial(record_unknown, action=action), f"{record.id}: outcome unknown"
                )

        await session.append(self.event, captures=self._captures, also=also)
        if in_doubt or repeats:
            await session.refresh_task()


def _status_line(outcome: Outcome) -> str:
    if outcome.completion == "unknown":
        return f"{outcome.label}. It may have taken effect: check before you repeat it."
    return "" if outcome.status == "succeeded" else outcome.label
