"""How a request differs from the one before, and so how much of the provider's cache it could use."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from amos_tui.schema.jsontext import from_json
from amos_tui.schema.models import WireRequest
from amos_tui.schema.text import one_line, plural, short_size
from amos_tui.schema.values import Json, Value
from amos_tui.store.requests import PURGED

_BEFORE_MESSAGES = ("model", "tools", "system", "instructions")  # what a cache sees first
_SPOKEN = ("text", "content", "output", "name", "arguments", "input", "tool_calls", "function")


class Change(Value):
    """How a request differs from the one before."""

    verdict: str
    prefix_held: bool
    settings: Sequence[str]  # the fields beside the messages that differ
    lines: Sequence[str]  # each message that left (-) or came (+)


def compare(old: WireRequest | None, new: WireRequest) -> Change:
    if old is None:
        lines = [_line("+", number, part) for number, part in enumerate(new.parts)]
        return Change(
            verdict="The first of its kind: nothing was cached yet.",
            prefix_held=True,
            settings=(),
            lines=lines,
        )
    before, after = _envelope(old), _envelope(new)
    settings = [name for name in before | after if before.get(name) != after.get(name)]
    pairs = enumerate(zip(old.parts, new.parts, strict=False))
    shared = next((index for index, (a, b) in pairs if a != b), min(len(old.parts), len(new.parts)))
    broken = [name for name in settings if name in _BEFORE_MESSAGES]
    kept = len(new.opening) + sum(map(len, new.parts[:shared]))
    held = f"{short_size(kept)} of {short_size(len(new.body))} is unchanged"
    if broken:
        verdict = f"The cached prefix broke at the start: {' and '.join(broken)} changed."
    elif shared < len(old.parts):
        verdict = f"The cached prefix broke at message {shared + 1} of {len(old.parts)}: the first {held}."
    else:
        verdict = (
            f"The cached prefix held: {plural(len(new.parts) - shared, 'message')} appended, and {held}."
        )
    lines = []
    for tag, a, b, c, d in SequenceMatcher(None, old.parts[shared:], new.parts[shared:]).get_opcodes():
        if tag != "equal":
            lines += [_line("-", index, old.parts[index]) for index in range(shared + a, shared + b)]
            lines += [_line("+", index, new.parts[index]) for index in range(shared + c, shared + d)]
    return Change(
        verdict=verdict, prefix_held=not broken and shared == len(old.parts), settings=settings, lines=lines
    )


def _envelope(wire: WireRequest) -> Json:
    fields: Json = from_json(wire.opening if wire.opening == PURGED else wire.opening + b"]}")
    return fields


def _line(mark: str, index: int, part: bytes) -> str:
    message = from_json(part)
    who = "purged" if part == PURGED else message.get("role") or message.get("type")
    return f"{mark} {index + 1} {who}, {short_size(len(part))}: {one_line(_words(message), 100)}"


def _words(data: Any) -> str:
    if isinstance(data, dict):
        return _words([data[name] for name in _SPOKEN if name in data])
    return " ".join(map(_words, data)) if isinstance(data, list) else str(data or "")[:800]
