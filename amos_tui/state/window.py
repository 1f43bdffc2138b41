"""What the model's window holds, and how many tokens each item takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from amos_tui.schema.models import Target
from amos_tui.schema.tokens import IMAGE_TOKENS, estimate_message
from amos_tui.schema.window import Item, ItemKind

NATIVE_ID = -2  # a provider's own summary comes before all else
_PLAUSIBLE = (0.4, 2.5)  # reported over estimated tokens, for any real tokenizer
_SURPRISE_SHARE, _SURPRISE_TOKENS = 0.2, 300  # a report nearer than either to ours is believed
_WORTH_A_STUB = 72  # tokens: twice what a receipt takes


@dataclass
class Window:
    """The items in the model's window, and the size of each in tokens.

    Sizes start as scaled estimates. Each reported prompt size is then shared among the items that were new in
    that request, so they add up to what the provider counted, also after a fold.
    """

    items: dict[int, Item] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)  # by kind
    unreported: list[int] = field(default_factory=list)
    steps: dict[int, list[int]] = field(default_factory=dict)  # a reply that called tools, then its results
    state_messages: dict[str, int] = field(default_factory=dict)  # the latest item of each label
    superseded: dict[int, int] = field(
        default_factory=dict
    )  # older state messages, and the step that replaced each
    bulky: list[int] = field(default_factory=list)  # results that a fold would shrink, oldest first
    head_estimate: int = 0  # of the instructions and tools in the last reported request
    head_size: int = 0
    model: str = ""  # whose reports these are
    learnt_estimate: int = 0
    learnt_size: int = 0
    doubted: int = 0  # how far the last report was from what we expected, if it was too far to believe

    @property
    def ratio(self) -> float:
        """Reported tokens per estimated token, as learnt so far."""
        return self.learnt_size / self.learnt_estimate if self.learnt_estimate else 1.0

    @property
    def total(self) -> int:
        return sum(self.totals.values())

    @property
    def native_owner(self) -> str | None:
        """Who condensed the start of the history, if a provider has."""
        item = self.items.get(NATIVE_ID)
        return item.message.native.owner if item and item.message.native else None

    def scaled(self, estimate: int) -> int:
        return round(estimate * self.ratio)

    def size_of_prefix(self, estimate: int) -> int:
        """The calibrated size of a request prefix with this estimate."""
        return max(0, self.head_size + self.scaled(estimate - self.head_estimate))

    def append(self, item: Item) -> None:
        self.items[item.id] = item
        self._resize(item.id, self.scaled(item.estimate))
        self.unreported.append(item.id)
        self._index(item)

    def splice(self, removed: Iterable[int], put: Iterable[Item]) -> None:
        """Remove and put items, then drop any step whose calls and results no longer pair up."""
        for item_id in removed:
            self._remove(item_id)
        for item in put:
            old = self.items.get(item.id)
            if old and (counted_as(old), old.message) == (counted_as(item), item.message):
                self.items[item.id] = item
            else:
                self._remove(item.id)
                self.append(item)
        self.items = dict(sorted(self.items.items()))
        self._reindex()
        if unpaired := list(self._unpaired()):
            for item_id in unpaired:
                self._remove(item_id)
            self._reindex()

    def looks_cut(self, reported: int, estimated: int) -> bool:
        """Whether the server has probably dropped part of the prompt.

        Unlike the module's `looks_cut`, it allows for reasoning and images, which may rightly count for far
        less than we expect.
        """
        if not looks_cut(reported, estimated):
            return False
        if self.model:  # `estimated` may rest on reports that were too high
            plain = self.head_estimate + sum(item.estimate for item in self.items.values())
            estimated = min(estimated, self.scaled(plain))
        doubtful = sum(
            item.estimate - estimate_message(item.message) + IMAGE_TOKENS * len(item.message.images)
            for item in self.items.values()
            if item.message.native or item.message.images
        )
        return looks_cut(reported, estimated - self.scaled(doubtful))

    def calibrate(self, reported: int, target: Target, head_estimate: int, request_seq: int) -> None:
        """Take in the prompt size that a provider reported for the request sent at `request_seq`.

        A size that nothing explains counts only when the next report confirms it.
        """
        model = target.model
        later = [item_id for item_id in self.unreported if item_id > request_seq]
        fresh = [item_id for item_id in self.unreported if item_id < request_seq]
        estimate = sum(self.items[item_id].estimate for item_id in fresh)
        known = self.size_of_prefix(head_estimate) + self.total - sum(self.sizes[i] for i in self.unreported)
        pictures = [item_id for item_id in fresh if self.items[item_id].message.images]
        guessed = sum(self.items[item_id].estimate for item_id in pictures)
        if model == self.model and _plausible(reported - known, estimate):
            self.head_size = self.size_of_prefix(head_estimate) + self._share(
                fresh, reported - known, estimate
            )
            self.learnt_estimate += estimate
            self.learnt_size += reported - known
        elif model == self.model and pictures and known + estimate < reported <= target.window:
            self._share(
                pictures, reported - known - estimate + guessed, guessed
            )  # their size is only a guess
        elif self._believes(reported, target, known + sum(self.sizes[i] for i in fresh)):
            self._rescale(reported, model, head_estimate, request_seq)
        else:
            return
        self.model, self.head_estimate, self.unreported, self.doubted = model, head_estimate, later, 0

    def _believes(self, reported: int, target: Target, expected: int) -> bool:
        gap, earlier = reported - expected, self.doubted
        self.doubted = gap
        if reported > max(target.window, 2 * expected):  # it cannot be one prompt's, however often it is said
            return False
        if target.model != self.model and _plausible(reported, expected):  # another tokenizer
            return True
        near = abs(gap) <= max(_SURPRISE_TOKENS, expected * _SURPRISE_SHARE)
        return near or (earlier != 0 and 0.5 <= gap / earlier <= 4)

    def _rescale(self, reported: int, model: str, head_estimate: int, request_seq: int) -> None:
        """Scale every size in proportion to match a report that the new items cannot explain."""
        sent = [item_id for item_id in self.items if item_id < request_seq]
        if model == self.model:
            weights = {item_id: self.sizes[item_id] for item_id in sent}
            head = self.size_of_prefix(head_estimate)
        else:
            weights = {item_id: self.items[item_id].estimate for item_id in sent}
            head = head_estimate
        whole = max(1, head + sum(weights.values()))
        for item_id, weight in weights.items():
            self._resize(item_id, weight * reported // whole)
        self.head_size = reported - sum(self.sizes[item_id] for item_id in sent)
        if model != self.model:
            self.learnt_estimate, self.learnt_size = (
                (whole, reported) if _plausible(reported, whole) else (0, 0)
            )

    def _share(self, item_ids: list[int], tokens: int, estimate: int) -> int:
        """Share `tokens` among the items in proportion to their estimates.

        Returns what rounding left over.
        """
        for item_id in item_ids:
            size = self.items[item_id].estimate * tokens // estimate
            tokens, estimate = tokens - size, estimate - self.items[item_id].estimate
            self._resize(item_id, size)
        return tokens

    def _resize(self, item_id: int, size: int) -> None:
        kind = counted_as(self.items[item_id])
        self.totals[kind] = self.totals.get(kind, 0) + size - self.sizes.get(item_id, 0)
        self.sizes[item_id] = size

    def _remove(self, item_id: int) -> None:
        if item_id in self.items:
            self._resize(item_id, 0)
            del self.items[item_id], self.sizes[item_id]

    def _index(self, item: Item) -> None:
        if item.kind in ("step", "result"):
            self.steps.setdefault(item.step, []).append(item.id)
            if item.kind == "result" and is_bulky(item):
                self.bulky.append(item.id)
        elif item.kind == "briefing":
            if item.label in self.state_messages:
                self.superseded[self.state_messages[item.label]] = item.step
            self.state_messages[item.label] = item.id

    def _reindex(self) -> None:
        self.unreported = [item_id for item_id in dict.fromkeys(self.unreported) if item_id in self.items]
        self.steps, self.state_messages, self.superseded, self.bulky = {}, {}, {}, []
        for item in self.items.values():
            self._index(item)

    def _unpaired(self) -> Iterator[int]:
        """The items of steps that lack a call or a result.

        Providers refuse one without the other, and only a splice could part them. The newest reply may still
        be waiting for its results.
        """
        newest = next(reversed(self.items), None)
        for item_ids in self.steps.values():
            first, *results = (self.items[item_id].message for item_id in item_ids)
            if not first.calls or (len(results) < len(first.calls) and item_ids[-1] != newest):
                yield from item_ids


def counted_as(item: Item) -> ItemKind:
    """The kind under which an item's size is totalled. A folded result or attachment is a receipt."""
    return "receipts" if item.folded and item.kind in ("result", "attachment") else item.kind


def is_bulky(item: Item) -> bool:
    """Whether an item is worth folding: large enough, and neither pinned nor folded."""
    return not (item.pinned or item.folded) and item.estimate > _WORTH_A_STUB


def _plausible(reported: int, estimate: int) -> bool:
    return estimate > 0 and _PLAUSIBLE[0] <= reported / estimate <= _PLAUSIBLE[1]


def looks_cut(reported: int, estimated: int) -> bool:
    """Whether a server counted so much less than was sent that it has probably dropped some."""
    return estimated - reported > 1000 and reported < 0.7 * estimated
