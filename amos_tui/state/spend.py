"""Running totals of the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.models import Target
from amos_tui.schema.text import money

NEAR_CAP = 0.8  # the share of a cap from which it is shown as a warning
FAST_TOKENS_PER_SECOND = 500  # bounds what a model can have written before the user stopped it


@dataclass
class Unreported:
    """What one model may have used without saying so: the estimated input, and the most output."""

    target: Target
    input: int = 0
    output: int = 0
    unpriced_input: int = 0  # reported before a stream broke, so in the total of tokens but not of cost


@dataclass
class Spend:
    """The total calls, tokens and cost of a set of model calls."""

    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0.0
    saved: float = 0.0  # by sub-runs on other models
    uncounted: int = 0  # calls whose usage is unknown
    unpriced: int = 0  # calls whose cost is unknown
    unreported: dict[str, Unreported] = field(default_factory=dict)

    def add(self, call: CallEnded) -> None:
        usage = call.usage
        self.calls += 1
        self.input += usage.input or 0
        self.output += usage.output or 0
        self.cache_read += usage.cache_read or 0
        self.cache_write += usage.cache_write or 0
        self.cost += call.cost or 0
        self.saved += call.saved
        self.unpriced += call.cost is None
        if call.status != "rejected" and None in (usage.input, usage.output):
            self.uncounted += 1
            self._hold(call)

    @property
    def label(self) -> str:
        return cost_label(self.cost, self.unpriced)

    def _hold(self, call: CallEnded) -> None:
        gap = self.unreported.setdefault(call.target.owner, Unreported(call.target))
        if call.usage.input is None:
            gap.input += call.estimated_input_tokens
        elif call.cost is None:
            gap.unpriced_input += call.usage.input
        if call.usage.output is None:
            most = output_allowance(call.target)
            if call.status == "cancelled" and call.seconds is not None:
                most = min(most, round(call.seconds * FAST_TOKENS_PER_SECOND))
            gap.output += most


def output_allowance(target: Target) -> int:
    """The most output tokens that a reply is assumed to take."""
    return target.output_cap or target.reserve


def total(calls: Iterable[CallEnded]) -> Spend:
    spend = Spend()
    for call in calls:
        spend.add(call)
    return spend


def cost_label(cost: float, unpriced: int) -> str:
    if not unpriced:
        return money(cost)
    return f"{money(cost)} + unknown" if cost else money(None)


def brief_cost(label: str) -> str:
    """A cost's label, for where there is little room."""
    return label.replace(money(None), "$?").replace(" + unknown", "+?")
