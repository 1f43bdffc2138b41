"""/context loop."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table
from amos_tui.schema.events.base import Event
from amos_tui.schema.events.conversation import ModelReplied, RunEnded, RunStarted
from amos_tui.schema.events.limits import LoopJudged
from amos_tui.session.journal import Session
from amos_tui.session.queries import latest_events
from amos_tui.workbench.features.loop import Loop

_ENDINGS = {
    "done": ("complete", "answer_returned"),
    "blocked": ("input-needed", "blocked"),
    "limit": ("stopped", "limit_reached"),
}


async def _latest_run(session: Session) -> list[Event]:
    """The latest run's start, and the last of each of its other events, in order."""
    kinds = (RunStarted, ModelReplied, LoopJudged, RunEnded)
    found = [last for kind in kinds for last in await latest_events(session.store, session.id, (kind,), 1)]
    found.sort(key=lambda logged: logged.seq)
    start = next((n for n, logged in enumerate(found) if isinstance(logged.event, RunStarted)), len(found))
    return [logged.event for logged in found[start:]]


def _status(run: list[Event]) -> tuple[str, str, str]:
    """The run's phase, reason and detail. A verdict applies only to the reply that it was about."""
    match run[-2:]:
        case []:
            return "idle", "no_run", "No run has started in this session."
        case [LoopJudged(phase="complete") as judged, RunEnded(status="done")] | [
            LoopJudged(phase="stopped") as judged,
            RunEnded(),
        ]:
            return judged.phase, judged.finding, judged.detail
        case [*_, RunEnded() as ended]:
            phase, reason = _ENDINGS.get(ended.status, ("stopped", ended.status))
            return phase, reason, ended.reason or "The model answered. Nothing has verified its answer."
        case [*_, LoopJudged(phase="recovering") as judged]:
            return judged.phase, judged.finding, judged.detail
    return "running", "", ""


@command("context loop", "Show how the latest run went, and the guards and check in force")
async def loop(call: Invocation) -> Result:
    bench = call.bench
    feature = bench.feature(Loop)
    settings = feature.settings
    run = await _latest_run(bench.session)
    phase, reason, detail = _status(run)
    recoveries = next((event.recoveries for event in run if isinstance(event, LoopJudged)), 0)
    guards = (
        f"{settings.max_repeated_results} identical results, or {settings.max_consecutive_tool_failures} failed steps"
        if settings.guards
        else "off"
    )
    checks = [
        settings.check,
        settings.callbacks and f"callbacks in {settings.callbacks}",
    ]
    rows = [
        ("phase", phase),
        ("reason", reason),
        ("detail", detail),
        ("recoveries", f"{recoveries} of {settings.max_recovery_attempts}"),
        ("guards", guards),
        ("check", ", ".join(filter(None, checks)) or 'none; set one with /config set loop.check "COMMAND"'),
    ]
    data = {"phase": phase, "reason": reason, "detail": detail, "recoveries": recoveries}
    data |= {"verified": reason == "completed", "policy": settings.model_dump()}
    return Table(title="Loop", columns=("", ""), rows=[row for row in rows if row[1]], data=data)
