"""The size of the next request. The loop and the Context pane both read it here."""

from collections.abc import Mapping, Sequence
from typing import Literal

from amos_tui.context.prefix import RequestPrefix
from amos_tui.schema.models import Target
from amos_tui.schema.values import Value
from amos_tui.state.window import Window

FOLD_AT = 0.9  # of the capacity; the rest absorbs the error of the estimate
LEAST_RESULT, PAGE_TOKENS = 200, 25_000
_FRAMING = 30  # tokens around an attachment
_WORKING_SHARE = 0.12  # of the capacity: what a page leaves free for the steps that follow it
COMPONENTS = {
    "user": "conversation",
    "step": "conversation",
    "answer": "conversation",
    "feedback": "conversation",
    "attachment": "attachments",
    "result": "tool results",
    "briefing": "task and notes",
    "receipts": "receipts",
    "index": "receipts",
    "summary": "summary",
}


class Budget(Value):
    """The size of the next request by component, and the room that the window has for it."""

    rows: dict[str, int]  # largest first, none zero; they add up to `total`
    total: int
    window: int
    reserve: int
    scale: float = 1.0  # applied to the window's own sizes, while they are another model's
    next_fold: int | None = None  # the size at which it is expected; see `RunSpec.forecast`

    @property
    def capacity(self) -> int:
        return self.window - self.reserve

    @property
    def threshold(self) -> int:
        return int(self.capacity * FOLD_AT)

    @property
    def share(self) -> float:
        return self.total / self.capacity

    @property
    def status(self) -> Literal["ok", "warning", "critical"]:
        if self.share < 0.75:
            return "ok"
        return "warning" if self.share < FOLD_AT else "critical"


def measure(
    window: Window,
    prefix: RequestPrefix,
    target: Target,
    pending: Mapping[str, int] | None = None,
    ratios: Mapping[str, float] | None = None,
) -> Budget:
    """Compute the budget of the next request.

    `pending` adds unscaled estimates of what is not in the window yet, such as the draft. `ratios`, by model
    and from earlier sessions, serve until the target has reported a size in this one.
    """
    size, estimate = window.size_of_prefix(prefix.estimate), prefix.estimate
    rows: dict[str, int] = {}
    for name, part in prefix.estimates.items():
        rows[name] = part * size // estimate if part else 0
        size, estimate = size - rows[name], estimate - part
    for kind, tokens in window.totals.items():
        rows[COMPONENTS[kind]] = rows.get(COMPONENTS[kind], 0) + tokens
    for name, part in (pending or {}).items():
        rows[name] = rows.get(name, 0) + window.scaled(part)
    scale = (
        1.0 if window.model == target.model else (ratios or {}).get(target.model, window.ratio) / window.ratio
    )
    scaled = ((name, round(tokens * scale)) for name, tokens in rows.items() if tokens)
    rows = dict(sorted(scaled, key=lambda row: -row[1]))
    return Budget(
        rows=rows, total=sum(rows.values()), window=target.window, reserve=target.reserve, scale=scale
    )


def result_limit(target: Target) -> int:
    """The most tokens of a tool result that enter the window whole. A larger one enters as a preview."""
    return min(target.window // 10, 12_000)


def range_limit(budget: Budget) -> int:
    """The token limit for a range that the model asked for, or for attachments that cannot all go whole.

    It goes in whole if it can stay in the window, and otherwise as a preview.
    """
    return budget.capacity * 2 // 5


def attachment_shares(budget: Budget, words: int, sizes: Sequence[int], ratio: float) -> list[int]:
    """The token limit for each attachment of a prompt of `words` tokens. All figures but the budget's are unscaled.

    They go whole if they fit together, once older results have been folded. Otherwise the small ones still
    do, and the large ones share what is left of the usual limit.
    """
    movable = sum(budget.rows.get(name, 0) for name in ("tool results", "attachments"))
    if (
        sum(sizes) + words + _FRAMING * len(sizes)
    ) * ratio * budget.scale <= budget.threshold - budget.total + movable:
        return list(sizes)
    return shared_out(range_limit(budget), sizes)


def shared_out(room: int, sizes: Sequence[int]) -> list[int]:
    shares = [0] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[index] = min(sizes[index], room // (len(sizes) - done))
        room -= shares[index]
    return shares


def room_for_results(window: Window, budget: Budget, usual: int, calls: int) -> tuple[int, int]:
    """The limits for each result of a reply and for a requested range, in unscaled tokens.

    Together they fit, so no result has to leave before the model has seen it. They take the room that is
    free, or else half of what a fold can make.
    """
    movable = sum(
        window.totals.get(kind, 0) for kind in ("step", "result", "answer", "attachment", "receipts")
    )
    newest = window.sizes.get(next(reversed(window.items), 0), 0)
    free = budget.threshold - budget.total
    room = max(free - budget.capacity * _WORKING_SHARE, (free + (movable - newest) * budget.scale) / 2)
    each = max(LEAST_RESULT, int(room / calls / window.ratio / budget.scale))
    return min(usual, each), min(max(range_limit(budget), PAGE_TOKENS), each)
