"""Whether a call fits under the caps."""

from collections.abc import Callable, Iterable
from itertools import takewhile

from amos_tui.routing.amounts import amount_label
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.limits import Measure, Scope
from amos_tui.schema.models import Target, Usage
from amos_tui.schema.values import Value
from amos_tui.state.spend import Spend, cost_label, output_allowance

Price = Callable[[Target, Usage], float | None]
MARGIN = 1.15  # on the estimate of the input
LEAST_OUTPUT = 1024  # a reply with less room than this is not worth asking for
REPLY_SHARE = 3  # a reply may take this part of what is left, so that a retry or a sub-run still fits


class Cap(Value):
    """A limit on the calls, tokens, cost or time of a run or a session."""

    scope: Scope
    kind: Measure
    amount: float

    @property
    def label(self) -> str:
        return amount_label(self.kind, self.amount)


class CapUsage(Value):
    """How much of a cap is spent or held."""

    cap: Cap
    spent: float
    held: float = 0.0  # for calls under way, and those whose usage never came
    unknown: bool = False  # some calls have no known price, so more than `spent` may be

    @property
    def left(self) -> float:
        return self.cap.amount - self.spent - self.held

    @property
    def label(self) -> str:
        held = f", {amount_label(self.cap.kind, self.held)} held for calls with no usage reported"
        used = (
            f"{cost_label(self.spent, 1) if self.unknown else amount_label(self.cap.kind, self.spent)} used"
        )
        return used + held if self.held else used


def reservation(kind: Measure, target: Target, estimate: int, output: int, price: Price) -> float | None:
    """The most that a call should take. None if its price is unknown."""
    tokens = round(estimate * MARGIN)
    if kind == "cost":
        return price(target, Usage(input=tokens, cache_write=tokens, output=output))
    return {"calls": 1, "tokens": tokens + output, "seconds": 0}[kind]


def need(kind: Measure, sent: RequestSent, price: Price) -> float | None:
    """How much to reserve for a request under a cap of this kind. None if its price is unknown."""
    return reservation(kind, sent.target, sent.estimated_input_tokens, output_allowance(sent.target), price)


def usage_of_cap(cap: Cap, spend: Spend, under_way: Iterable[RequestSent], price: Price) -> CapUsage:
    """The usage of a cap on calls, tokens or cost, including the calls under way."""
    held = sum(need(cap.kind, sent, price) or 0 for sent in under_way)
    if cap.kind == "calls":
        return CapUsage(cap=cap, spent=spend.calls + held)
    for gap in spend.unreported.values():
        tokens = gap.input + (gap.unpriced_input if cap.kind == "cost" else 0)
        held += reservation(cap.kind, gap.target, tokens, gap.output, price) or 0
    return CapUsage(
        cap=cap,
        spent=spend.cost if cap.kind == "cost" else spend.input + spend.output,
        held=held,
        unknown=cap.kind == "cost" and spend.unpriced > spend.uncounted,
    )


def affordable_output(sent: RequestSent, cap_usage: Iterable[CapUsage], price: Price) -> int:
    """The output tokens that a reply may take: its usual allowance, or near a cap a power of two below it."""
    target, estimate, usual = sent.target, sent.estimated_input_tokens, output_allowance(sent.target)
    bounds = [each for each in cap_usage if each.cap.kind in ("cost", "tokens")]

    def fits(output: int) -> bool:
        return all(
            (reservation(each.cap.kind, target, estimate, output * REPLY_SHARE, price) or 0) <= each.left
            for each in bounds
        )

    if usual <= LEAST_OUTPUT or fits(usual):
        return usual
    smaller = takewhile(lambda output: output < usual, (LEAST_OUTPUT << n for n in range(32)))
    return max(filter(fits, smaller), default=LEAST_OUTPUT)
