"""Mending what streaming does to a reply: characters cut in two, and calls that arrive twice."""

from typing import Any

from msgspec.structs import replace

from amos_tui.schema.messages import Message
from amos_tui.schema.text import well_formed

CALL_EXTRAS = "call_extras"  # in a native block: each call's `extra_content`, such as Gemini's signature
_CALL_BLOCKS = ("tool_use", "function_call")


def mended(message: Message) -> Message:
    calls = tuple(replace(call, arguments=well_formed(call.arguments)) for call in message.calls)
    native = message.native and replace(message.native, blocks=tuple(map(_joined, message.native.blocks)))
    return _without_repeats(replace(message, text=well_formed(message.text), calls=calls, native=native))


def _joined(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _joined(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_joined, value))
    return well_formed(value) if isinstance(value, str) else value


def _without_repeats(message: Message) -> Message:
    """Keep one of the calls that have the same id, tool and arguments. Calls without an id are all meant."""
    keys = [
        (call.id or n, call.name, call.parsed() or call.arguments) for n, call in enumerate(message.calls)
    ]
    kept = [keys.index(key) == n for n, key in enumerate(keys)]
    if all(kept):
        return message
    calls = tuple(call for call, keep in zip(message.calls, kept, strict=True) if keep)
    if not message.native:
        return replace(message, calls=calls)
    in_turn = iter(kept)
    blocks = tuple(
        block | {CALL_EXTRAS: [extra for extra, keep in zip(block[CALL_EXTRAS], kept, strict=True) if keep]}
        if CALL_EXTRAS in block
        else block
        for block in message.native.blocks
        if block.get("type") not in _CALL_BLOCKS or next(in_turn)
    )
    return replace(message, calls=calls, native=replace(message.native, blocks=blocks))
