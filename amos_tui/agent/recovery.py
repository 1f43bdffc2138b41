"""Closing whatever a stopped run left open. A crash, a failure and Esc all end here."""

from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.agent.caller import in_parents_ledger, record_call, unanswered
from amos_tui.agent.jobs import commit_end
from amos_tui.agent.recorder import ActionRecorder
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import ModelReplied, RunEnded
from amos_tui.schema.events.tools import ToolFinished, ToolStarted
from amos_tui.schema.messages import Message
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line
from amos_tui.session.journal import Session
from amos_tui.store import events, sessions
from amos_tui.tools.outside import call_summary
from amos_tui.tools.tool import ToolResult

_REPORT_TOKENS = 2000


async def settle(session: Session) -> None:
    """Close the session's open calls and requests.

    Afterwards every call has one result, every request a ledger entry, and a partial reply is in the log.
    """
    state = session.state
    for seq, sent in list(state.open_requests.items()):
        await record_call(session, unanswered(session, seq, sent))
    for call_id in list({**state.awaited_calls, **state.started_tools}):
        if call_id in session.users_calls:
            continue
        call, intent = state.awaited_calls.get(call_id), state.started_tools.get(call_id)
        if not intent:
            assert call
            summary = call_summary(given) if (given := call.parsed()) else one_line(call.arguments, 80)
            intent = ToolStarted(call_id=call_id, tool=call.name, summary=summary, effect="read")
        recorder = ActionRecorder(session, intent, call.arguments if call else "")
        if intent.sub_run:
            await _close_delegate(recorder)
        elif call_id in state.started_tools:
            recorder.cut_off(ToolResult(content="AMOS stopped while this was running."))
        await recorder.find_changes()
        await recorder.receipt(_REPORT_TOKENS).commit()
    if text := await session.store.read(sessions.partial_reply, session.id):
        await session.append(ModelReplied(message=Message(role="assistant", text=text), partial=True))


async def recover(session: Session) -> None:
    """Record the end of any job or run that was interrupted.

    Call it for a session that has just been opened, or whose last run could not record its end.
    """
    state = session.state
    if session.read_only:
        return
    for number in state.jobs.keys() - session.live_jobs:
        lost = Outcome(status="cancelled", completion="unknown")
        await commit_end(
            session, number, lost, b"AMOS stopped while this job was running, and its output is lost."
        )
    if not (state.running or state.open_requests or state.started_tools):
        return
    if not session.parent:
        for info in await session.store.read(sessions.sub_runs, session.id):
            child = Session(session.store, info, session.secrets, parent=session)
            await child.load()
            if child.state.running:
                await _enter_last_call(child)
            await recover(child)
    await settle(session)
    if state.running:
        await session.append(
            run_ended(session, RunEnded(status="interrupted", reason="AMOS stopped during this run."))
        )


async def _enter_last_call(child: Session) -> None:
    """Put a sub-run's last call in its parent's ledger, if a crash came between the two entries."""
    own = await child.store.read(events.latest, child.id, (CallEnded,), 1)
    if own and own[0].seq == child.state.seq and isinstance(last := own[0].event, CallEnded):
        entered = await child.store.read(events.latest, child.root.id, (CallEnded,))
        if (entry := in_parents_ledger(last)) not in (logged.event for logged in entered):
            await child.root.append(entry)


async def _close_delegate(recorder: ActionRecorder) -> None:
    """Give a delegate's call its result from the sub-run's log. It may have answered while others worked on."""
    kinds = (ToolFinished, ModelReplied, RunEnded)
    log = [
        each.event
        for each in await recorder.session.store.read(events.latest, recorder.intent.sub_run, kinds)
    ]
    report = call_report([event for event in log if isinstance(event, ToolFinished)])
    match [event for event in log if not isinstance(event, ToolFinished)][-2:]:
        case [ModelReplied(message=answer), RunEnded(status="done")]:
            recorder.result = ToolResult(content=f"{answer.text}\n\n{report}")
        case _:
            recorder.cut_off(ToolResult(content=f"AMOS stopped before the delegate answered.\n{report}"))


def call_report(calls: Sequence[ToolFinished]) -> str:
    """List a sub-run's calls as text.

    Those that could change something come first, since a long list is shown only in part.
    """
    ended = {call.ends_job for call in calls}
    calls = [call for call in calls if call.outcome.status != "running" or call.starts_job not in ended]
    changes = [call.receipt for call in calls if call.effect != "read"]
    reads = [call.receipt for call in calls if call.effect == "read"]
    parts = {"Its calls that could change something:": changes, "Its calls that only read:": reads}
    return (
        "\n".join(line for title, lines in parts.items() if lines for line in (title, *lines))
        or "It made no call."
    )


def run_ended(session: Session, ended: RunEnded) -> RunEnded:
    """`ended`, with the run's model and cost filled in."""
    route, spend = session.state.route, session.state.run_spend
    return replace(
        ended,
        model=route.target.model if route else ended.model,
        route_reason=route.reason if route else ended.route_reason,
        cost=spend.cost,
        unpriced=spend.unpriced,
        saved=spend.saved,
    )
