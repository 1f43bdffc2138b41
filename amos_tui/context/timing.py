"""When to fold. A fold breaks the provider's cache, so it must pay for itself."""

from collections.abc import Iterator
from typing import Literal

from amos_tui.context.budget import Budget
from amos_tui.schema.models import Target
from amos_tui.schema.values import Value
from amos_tui.state.session import SessionState

Trigger = Literal["window", "overflow", "cache expired", "cost", "manual"]
Folding = Literal[
    "eager",  # also when that is cheaper than keeping
    "needed",  # at the threshold
    "late",  # only when the request would not fit
    "manual",
]
KEPT_STEPS = 10
RECEIPT_TOKENS = 36  # about what a folded result still takes
COST_RULE_FROM = 32_000
WORTH_FOLDING = 2000


class CachePrices(Value):
    """Of an input token, as shares of its list price."""

    cached: float = 0.1
    fresh: float = 1.25


def fold_trigger(
    state: SessionState,
    budget: Budget,
    target: Target,
    prices: CachePrices,
    now: float,
    folding: Folding = "eager",
) -> Trigger | None:
    if folding != "manual" and budget.total > (budget.capacity if folding == "late" else budget.threshold):
        return "window"
    expired = target.cache_seconds is not None and now - state.last_request_at > target.cache_seconds
    if folding != "eager" or (not expired and budget.total < COST_RULE_FROM):
        return None
    foldable = reads = 0
    first = state.seq
    for item_id, freed, requests in _foldable(state):
        foldable, reads, first = foldable + freed, reads + freed * requests, min(first, item_id)
    if foldable < WORTH_FOLDING:
        return None
    if expired:
        return "cache expired"
    rewritten = -foldable
    for item_id in reversed(state.window.items):
        if item_id < first:
            break
        rewritten += state.window.sizes[item_id]
    return "cost" if reads * prices.cached > rewritten * (prices.fresh - prices.cached) else None


def _foldable(state: SessionState) -> Iterator[tuple[int, int, int]]:
    """Each item that a fold would shrink: its id, the tokens freed, and the requests that read it meanwhile.
    It must name nothing that a fold leaves alone, or every step would fold."""
    window, newest = state.window, state.step - KEPT_STEPS
    for item_id in window.bulky:
        if (step := window.items[item_id].step) > newest:
            break
        yield item_id, max(0, window.sizes[item_id] - RECEIPT_TOKENS), newest - step + 1
    for step, item_ids in window.steps.items():
        if step > min(newest, state.turn_began_at_step):
            break
        if window.sizes[item_ids[0]] > 2 * RECEIPT_TOKENS and not any(
            window.items[i].pinned for i in item_ids
        ):
            requests = min(newest - step + 1, state.step - state.turn_began_at_step)
            yield item_ids[0], window.sizes[item_ids[0]], requests
    for item_id, since in window.superseded.items():
        yield item_id, window.sizes[item_id], state.step - since
