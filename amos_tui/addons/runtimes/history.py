"""A session's runs, read back from its log. Nothing here talks to a runtime."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from amos_tui.agent.schema_check import parse_and_check
from amos_tui.agent.spec import RunResult
from amos_tui.schema.events.base import Event, Logged
from amos_tui.schema.events.conversation import ModelReplied, RunEnded, RunStarted, UserSaid
from amos_tui.schema.events.runtimes import RunRequested, RunResumed
from amos_tui.schema.values import Json
from amos_tui.session.journal import Session
from amos_tui.store import events


@dataclass
class PastRun:
    """One run as the log records it, including any resumes."""

    turn: int
    runner: str
    spans: list[tuple[int, int]] = field(default_factory=list)  # first and last seq; one more for each resume
    prompt: str = ""
    request: RunRequested | None = None
    ended: RunEnded | None = None

    @property
    def id(self) -> str:
        return f"r{self.turn}"

    @property
    def schema(self) -> Json | None:
        return self.request.schema if self.request else None


async def runs_of(session: Session) -> list[PastRun]:
    kinds = (RunRequested, RunStarted, RunResumed, UserSaid, RunEnded)
    runs: dict[int, PastRun] = {}
    turn, run, requested = 0, PastRun(0, ""), None
    for logged in await session.store.read(events.latest, session.id, kinds):
        match event := logged.event:
            case RunRequested():
                requested = event
            case RunStarted():
                turn += 1
                run = runs[turn] = PastRun(turn, event.runner, [(logged.seq, events.END)])
            case RunResumed() if event.turn in runs:
                spans, run = runs.pop(turn).spans, runs[event.turn]
                run.spans, run.ended = run.spans + spans, None
            case UserSaid(steering=False):
                run.prompt = event.text
                run.request = requested if requested and requested.input == event.text else None
                requested = None
            case RunEnded() if run.spans:
                run.ended, run.spans[-1] = event, (run.spans[-1][0], logged.seq)
    return list(runs.values())


async def events_of(session: Session, run: PastRun) -> list[Logged]:
    return await session.store.read(
        lambda db: [
            logged
            for first, last in run.spans
            for logged in events.between(db, session.id, first - 1, last + 1)
        ]
    )


def last_text(happened: Sequence[Event]) -> str:
    said = (event.message.text for event in reversed(happened) if isinstance(event, ModelReplied))
    return next(filter(str.strip, said), "")


async def result_of(session: Session, run: PastRun) -> RunResult:
    text = last_text([logged.event for logged in await events_of(session, run)])
    if run.ended is None:
        return RunResult(status="interrupted", text=text, reason=f"{run.id} has not ended: outcome unknown.")
    if run.schema is not None and run.ended.status == "done":
        text = json.dumps(parse_and_check(text, run.schema), ensure_ascii=False)
    return RunResult(status=run.ended.status, text=text, reason=run.ended.reason)
