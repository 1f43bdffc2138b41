"""The model's two stores: a whiteboard that it always sees, and notes of which it sees an index."""

import json
from typing import Any, Literal

from amos_tui.schema.values import Value

StoreName = Literal["whiteboard", "notes"]
Priority = Literal["low", "normal", "high", "critical"]
Tier = Literal["raw", "summary", "findings"]
Scope = Literal["session", "plan", "persistent"]


class Entry(Value):
    """A whiteboard entry or a note."""

    store: StoreName
    key: str
    description: str
    text: str  # the value, as JSON unless it is a string
    structured: bool = False
    priority: Priority = "normal"
    scope: Scope = "session"
    pinned: bool = False
    size: int = 0  # bytes
    tokens: int = 0
    used: float = 0.0  # when it was last written or, for a note, read

    @property
    def value(self) -> Any:
        return json.loads(self.text) if self.structured else self.text

    @property
    def protected(self) -> bool:
        return self.pinned or self.priority == "critical"
