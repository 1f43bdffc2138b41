"""When to fold. A fold breaks the provider's cache, so it must pay for itself."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from amos_tui.context.budget import Budget
from amos_tui.context.spent import first_turn_of_task, spent_results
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
RECEIPT_TOKENS = 48  # about what a folded result still takes
COST_RULE_FROM = 32_000
WORTH_FOLDING = 2000
USUAL_STEP = 800  # tokens of output, until the session has shown its own pace
FORECAST_STEPS = 400


class CachePrices(Value):
    """The prices of a cached and a fresh input token, as shares of its list price."""

    cached: float = 0.1
    fresh: float = 1.25


class _Saving(Value):
    """What a fold would free of one item."""

    item: int
    tokens: int
    due: int  # the step from which a fold takes it


def fold_trigger(
    state: SessionState,
    budget: Budget,
    target: Target,
    prices: CachePrices,
    now: float,
    folding: Folding = "eager",
) -> Trigger | None:
    """The reason to fold before the next request, or None if there is none."""
    if folding != "manual" and budget.total > _limit(budget, folding):
        return "window"
    if folding != "eager":
        return None
    if _cache_has_expired(state, target, now):
        due = (saving.tokens for saving in _savings(state) if saving.due <= state.step)
        return "cache expired" if sum(due) >= WORTH_FOLDING else None
    return "cost" if budget.total >= COST_RULE_FROM and _cost_fold(state, budget, prices, 0) else None


def next_fold(
    state: SessionState, budget: Budget, target: Target, prices: CachePrices, now: float, folding: Folding
) -> int | None:
    """The size at which `fold_trigger` will fire, if the steps go on like the last ones. None: never."""
    if folding == "manual":
        return None
    limit = _limit(budget, folding)
    if fold_trigger(state, budget, target, prices, now, folding):
        return min(budget.total, limit)
    if folding != "eager" or limit <= COST_RULE_FROM:
        return limit
    return min(_cost_fold(state, budget, prices, FORECAST_STEPS) or limit, limit)


def _limit(budget: Budget, folding: Folding) -> int:
    return budget.capacity if folding == "late" else budget.threshold


def _cache_has_expired(state: SessionState, target: Target, now: float) -> bool:
    return target.cache_seconds is not None and now - state.last_request_at > target.cache_seconds


def _cost_fold(state: SessionState, budget: Budget, prices: CachePrices, steps_ahead: int) -> int | None:
    """The request's size at the first step, from now on, at which the cached reads paid for foldable text
    exceed the price of writing the cache again."""
    window, savings = state.window, list(_savings(state))
    after, tokens = {}, 0  # what each item and all later ones take
    for item_id in reversed(window.items):
        after[item_id] = tokens = tokens + window.sizes[item_id]
    growth, spent = _pace(state, savings) if steps_ahead else (0, 0)
    coming: defaultdict[int, list[_Saving]] = defaultdict(list)
    for saving in savings:
        coming[max(saving.due - state.step, 0)].append(saving)
    foldable = reads = 0
    broken = -growth  # of today's window, from the first item that a fold changes
    for ahead in range(steps_ahead + 1):
        foldable += spent * (ahead > KEPT_STEPS)
        for saving in coming[ahead]:
            foldable, broken = foldable + saving.tokens, max(broken, after[saving.item])
            reads += saving.tokens * max(state.step - saving.due, 0)
        reads += foldable
        total, rewritten = budget.total + ahead * growth, broken + ahead * growth - foldable
        pays = reads * prices.cached > rewritten * (prices.fresh - prices.cached)
        if pays and foldable >= WORTH_FOLDING and total >= COST_RULE_FROM:
            return total
    return None


def _pace(state: SessionState, savings: list[_Saving]) -> tuple[int, int]:
    """By how much a step lately grows the window, and how much of that a fold will be able to free."""
    window = state.window
    recent = [ids for step, ids in window.steps.items() if step > state.step - KEPT_STEPS]
    if not recent:
        return USUAL_STEP + RECEIPT_TOKENS, USUAL_STEP
    members = {item_id for ids in recent for item_id in ids}
    freed = sum(saving.tokens for saving in savings if saving.item in members)
    return sum(window.sizes[item_id] for item_id in members) // len(recent), freed // len(recent)


def _savings(state: SessionState) -> Iterator[_Saving]:
    """What a fold would free, item by item.

    It must name nothing that a fold leaves alone, or every step would fold.
    """
    window, task_turn = state.window, first_turn_of_task(state)
    last_steps = {item.turn: item.step for item in window.items.values()}
    for item in spent_results(state, task_turn):
        due = max(
            item.step + KEPT_STEPS, last_steps[item.turn] if item.reads and item.turn < task_turn else 0
        )
        yield _Saving(item=item.id, tokens=max(0, window.sizes[item.id] - RECEIPT_TOKENS), due=due)
    for step, item_ids in window.steps.items():
        if (turn := window.items[item_ids[0]].turn) >= task_turn:
            break
        size = window.sizes[item_ids[0]]
        if size > 2 * RECEIPT_TOKENS and not any(window.items[i].pinned for i in item_ids):
            yield _Saving(item=item_ids[0], tokens=size, due=max(step + KEPT_STEPS, last_steps[turn] + 1))
    for item_id, since in window.superseded.items():
        yield _Saving(item=item_id, tokens=window.sizes[item_id], due=since)
