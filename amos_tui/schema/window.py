"""The items that make up the model's window."""

from typing import Literal

from amos_tui.schema.messages import Message
from amos_tui.schema.values import Value

ItemKind = Literal[
    "user",
    "attachment",
    "briefing",  # a state message, such as the task view; the latest of each label is current
    "feedback",  # from AMOS to the model
    "step",  # a reply that calls tools
    "result",
    "answer",
    "receipts",  # what is left of folded steps
    "summary",
    "index",  # points to turns that were moved to evidence whole
]


class Item(Value):
    """One message in the context window, with its kind, size and origin."""

    id: int  # orders the window: the seq of its event, or of the item whose place it took
    kind: ItemKind
    message: Message
    estimate: int  # tokens, before any scaling
    label: str = ""  # for a result, its one-line receipt
    turn: int = 0
    step: int = 0  # a reply and its results share one
    evidence: int | None = None
    folded: bool = False
    reads: tuple[tuple[str, str], ...] = ()  # what it shows to work from: a file or the like, and which part
    pinned: bool = False
