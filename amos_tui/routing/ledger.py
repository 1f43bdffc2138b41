"""Reading the ledger and the runs back from the log, and formatting their figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from amos_tui.config.sections.routing import MOST_ROUTES
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import Rerouted, RunEnded, RunStarted
from amos_tui.schema.events.helpers import AnswerChecked
from amos_tui.schema.models import Route
from amos_tui.schema.text import plural, short_count
from amos_tui.schema.values import Json
from amos_tui.state.spend import Spend, cost_label, total
from amos_tui.store import events, positions
from amos_tui.store.database import Db

CALL_COLUMNS = ("purpose", "model", "status", "input", "cached", "output", "cost")
PURPOSE_COLUMNS = ("purpose", "calls", "input", "cache read", "cache write", "output", "cost")


@dataclass
class RunRecord:
    """One run as the log records it: its start, its fallbacks and its end."""

    number: int
    seq: int
    started: RunStarted
    hops: list[Route] = field(default_factory=list)
    ended: RunEnded | None = None
    end_seq: int = events.END

    @property
    def route(self) -> Route | None:
        """The route that the run ended on."""
        return self.hops[-1] if self.hops else self.started.route

    @property
    def model(self) -> str:
        return (
            self.route.target.model
            if self.route
            else (self.ended and self.ended.model) or self.started.runner
        )

    @property
    def reason(self) -> str:
        return self.route.reason if self.route else f"chosen by {self.started.runner}"

    def saved(self, so_far: Spend) -> float:
        """What its sub-agents saved by running on cheaper models."""
        return max(0.0, self.ended.saved if self.ended else so_far.saved)

    def cost(self, so_far: Spend) -> str:
        return cost_label(self.ended.cost, self.ended.unpriced) if self.ended else so_far.label


@dataclass
class Entry:
    """One model call in the ledger."""

    call: CallEnded
    valid: bool | None = None  # of a helper's answer

    @property
    def purpose(self) -> str:
        """What the call was for, as JSON output names it."""
        return self.call.purpose + (f" {self.call.phase}" if self.call.phase != "generation" else "")

    @property
    def status(self) -> str:
        return self.call.status + {None: "", True: ", valid", False: ", invalid"}[self.valid]

    def cells(self) -> tuple[str, ...]:
        """The entry as a row under CALL_COLUMNS."""
        call, usage = self.call, self.call.usage
        model = f"{call.target.connector}/{call.target.model}"
        if call.reported_model and call.reported_model != call.target.model:
            model += f" (reported {call.reported_model})"
        if call.status == "rejected":
            return (in_words(self.purpose), model, self.status, "–", "–", "–", "none")
        return (
            in_words(self.purpose),
            model,
            self.status,
            f"≈{call.estimated_input_tokens:,} est." if usage.input is None else f"{usage.input:,}",
            "?" if usage.cache_read is None else f"{usage.cache_read:,}",
            "?" if usage.output is None else f"{usage.output:,}",
            "unknown" if call.cost is None else f"${call.cost:.6f}",
        )

    def data(self) -> Json:
        call = self.call
        kept = (
            "purpose",
            "phase",
            "status",
            "reported_model",
            "estimated_input_tokens",
            "usage",
            "cost",
            "seconds",
        )
        where = {"connector": call.target.connector, "model": call.target.model, "valid": self.valid}
        return where | {name: getattr(call, name) for name in kept}


def read_runs(db: Db, session: str, most: int = events.END) -> list[RunRecord]:
    """Read about `most` of the session's latest runs, newest first."""
    runs: list[RunRecord] = []
    found = events.latest(
        db, session, (RunStarted, Rerouted, RunEnded), min(most * 2 + MOST_ROUTES, events.END)
    )
    starts = [logged.seq for logged in found if isinstance(logged.event, RunStarted)]
    earlier = positions.runs_before(db, session, starts[0]) if starts else 0
    for logged in found:
        match event := logged.event:
            case RunStarted():
                runs.append(RunRecord(earlier + len(runs) + 1, logged.seq, event))
            case Rerouted() if runs:
                runs[-1].hops.append(event.route)
            case RunEnded() if runs:
                runs[-1].ended, runs[-1].end_seq = event, logged.seq
    return runs[::-1]


def read_ledger(db: Db, session: str, after: int = 0, before: int = events.END) -> list[Entry]:
    most = max(1, min(before, positions.last_seq(db, session) + 1) - after)
    found = events.latest(db, session, (CallEnded, AnswerChecked), most, before)
    return _entries(logged for logged in found if logged.seq > after)


def _entries(log: Iterable[Logged]) -> list[Entry]:
    entries: list[Entry] = []
    for event in (logged.event for logged in log):
        if isinstance(event, CallEnded):
            entries.append(Entry(event))
        elif isinstance(event, AnswerChecked):
            wanted = (event.purpose, "completed", None)
            if entry := next(
                (e for e in reversed(entries) if (e.call.purpose, e.call.status, e.valid) == wanted), None
            ):
                entry.valid = event.valid
    return entries


def in_words(purpose: str) -> str:
    return purpose.replace("sub-run", "sub-agent")


def by_purpose(entries: Sequence[Entry]) -> dict[str, Spend]:
    found: dict[str, Spend] = {}
    for entry in entries:
        found.setdefault(entry.purpose, Spend()).add(entry.call)
    return found


def purpose_rows(entries: Sequence[Entry]) -> list[tuple[str, ...]]:
    """A row under PURPOSE_COLUMNS for each purpose, and a total if there are several."""
    groups = by_purpose(entries)
    if len(groups) > 1:
        groups["total"] = total(entry.call for entry in entries)
    return [
        (in_words(purpose), f"{spend.calls:,}", *_token_cells(spend), spend.label)
        for purpose, spend in groups.items()
    ]


def _token_cells(spend: Spend) -> tuple[str, ...]:
    estimated = sum(gap.input for gap in spend.unreported.values())
    cells = [short_count(count) for count in (spend.input, spend.cache_read, spend.cache_write, spend.output)]
    cells[1:3] = ("–" if cell == "0" else cell for cell in cells[1:3])  # none, or none reported
    if not spend.uncounted:
        return tuple(cells)
    if not (spend.input or spend.output):
        return (f"≈{short_count(estimated)} est.", "?", "?", "?")
    return (
        cells[0] + (f" + ≈{short_count(estimated)} est." if estimated else ""),
        *cells[1:3],
        f"{cells[3]} + ?",
    )


def unknowns(spend: Spend) -> str:
    """Sentences on how many calls have unknown usage or cost. Empty if none has."""
    facts = [
        f"No usage was reported for {plural(spend.uncounted, 'call')}." if spend.uncounted else "",
        f"The cost of {plural(spend.unpriced, 'call')} is unknown." if spend.unpriced else "",
    ]
    return " ".join(filter(None, facts))


def spend_data(spend: Spend) -> Json:
    counts = {name: getattr(spend, name) for name in ("input", "output", "cache_read", "cache_write", "cost")}
    known = {f"known_{name}": count for name, count in counts.items()}
    return {"calls": spend.calls, **known, "unknown_usage": spend.uncounted, "unknown_cost": spend.unpriced}
