"""A working copy of the window, on which a compaction is tried out."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from amos_tui.context.budget import Budget
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.messages import Message
from amos_tui.schema.tokens import estimate_message
from amos_tui.schema.window import Item, ItemKind
from amos_tui.state.window import Window


class Revision:
    """An editable copy of the window that tracks its size. `edit` gives the event that applies it."""

    def __init__(self, window: Window, budget: Budget, archive_number: int) -> None:
        self.window, self.budget = window, budget
        self.original = dict(window.items)
        self.items = dict(window.items)
        self.before = self.total = budget.total
        self.archive_number = archive_number  # the evidence record that will hold what is removed
        self._sizes = {item_id: round(size * budget.scale) for item_id, size in window.sizes.items()}
        self._archived: dict[int, Item] = {}

    @property
    def touched(self) -> list[Item]:
        """The items that leave or change, as they were."""
        return [item for item in self.original.values() if self.items.get(item.id) is not item]

    def ordered(self) -> list[Item]:
        return [self.items[item_id] for item_id in sorted(self.items)]

    def groups(self) -> list[list[Item]]:
        return list(grouped(self.ordered()))

    def size(self, item: Item) -> int:
        """An item's size in tokens, or 0 once it has left."""
        return self._sizes.get(item.id, 0)

    def discard(self, item: Item) -> None:
        """Remove an item that is stored elsewhere already."""
        self.total -= self._sizes.pop(item.id)
        del self.items[item.id]

    def archive(self, item: Item) -> None:
        """Remove an item, and keep its text in the archive record."""
        self._archived.setdefault(item.id, self.original.get(item.id, item))
        self.discard(item)

    def put(self, item: Item) -> None:
        old = self.items.get(item.id)
        if not (old and old.message == item.message):
            size = round(self.window.scaled(item.estimate) * self.budget.scale)
            self.total += size - self.size(item)
            self._sizes[item.id] = size
        self.items[item.id] = item

    def rewrite(self, item: Item, message: Message, kind: ItemKind | None = None) -> None:
        """Put a shorter text in an item's place."""
        estimate = estimate_message(message)
        self.put(replace(item, kind=kind or item.kind, message=message, estimate=estimate, folded=True))

    def release_thinking(self) -> None:
        """Drop the signed thinking blocks that follow an edit.

        Such a block is valid only after the bytes that it first followed, so these can never be sent again
        and must stop counting.
        """
        edited = False
        for item_id in sorted({*self.original, *self.items}):
            old, new = self.original.get(item_id), self.items.get(item_id)
            edited = edited or not (old and new and old.message == new.message)
            if edited and new and new.message.native and new.message.native.bound_to:
                message = replace(new.message, native=None)
                self.put(replace(new, message=message, estimate=estimate_message(message)))

    def archive_text(self) -> str:
        return "\n\n".join(_as_text(item) for _, item in sorted(self._archived.items()))

    def forget_archive(self) -> None:
        """Clear the archived items, once they have been stored."""
        self._archived.clear()

    def edit(self, cause: str, summary: str) -> WindowEdited:
        return WindowEdited(
            cause=cause,
            summary=summary,
            removed=tuple(item_id for item_id in self.original if item_id not in self.items),
            put=tuple(item for item in self.ordered() if self.original.get(item.id) is not item),
            before=self.before,
            after=self.total,
        )


def grouped(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Items that stay or go together: a reply that calls tools with its results, and anything else alone."""
    for _, group in groupby(items, lambda i: (i.step,) if i.kind in ("step", "result") else i.id):
        yield list(group)


def pinned(group: Iterable[Item]) -> bool:
    return any(item.pinned for item in group)


def full_text(item: Item) -> str:
    calls = [f"{call.name} {call.arguments}" for call in item.message.calls]
    return "\n".join(filter(None, [item.message.text, *calls]))


def _as_text(item: Item) -> str:
    if item.evidence and item.kind in ("result", "attachment"):
        return f"## {item.kind} e{item.evidence}\n{item.label}"
    return f"## {item.kind}, turn {item.turn}\n{full_text(item)}"
