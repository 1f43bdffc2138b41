"""Values to JSON and back."""

from collections.abc import Callable, Collection
from dataclasses import asdict, is_dataclass
from functools import cache, partial
from typing import Any, TypeVar

import msgspec

from amos_tui.schema.discovery import subclasses_in
from amos_tui.schema.errors import StoreError
from amos_tui.schema.events.base import Event
from amos_tui.schema.text import well_formed
from amos_tui.schema.values import Json, Value

T = TypeVar("T")


def _as_builtin(value: object) -> object:
    """Convert a host program's value that msgspec cannot encode.

    It may be a subclass such as BeautifulSoup's text, or None or True as a key.
    """
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")


_encode = partial(msgspec.json.encode, enc_hook=_as_builtin)


def encode(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # a lone surrogate
        return _encode(map_strings(value, well_formed))


def decode(shape: type[T], payload: bytes) -> T:
    try:
        return msgspec.json.decode(payload, type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StoreError(f"A stored {shape.__name__} is damaged: {error}.") from error


def decode_event(kind: str, version: int, payload: bytes) -> Event:
    shape = event_kinds().get(kind)
    if shape is None or version > shape.VERSION:
        raise StoreError(f"This session holds a `{kind}` event from a newer AMOS. Upgrade AMOS to open it.")
    if version < shape.VERSION:
        payload = encode(shape.upgrade(decode(Json, payload), version))
    return decode(shape, payload)


def map_strings(value: Any, change: Callable[[str], str], kept: Collection[str] = ()) -> Any:
    """`value` as plain JSON data, with every string passed through `change`.

    The fields of our own values that are named in `kept` are only made well formed.
    """
    if isinstance(value, Value):
        fields = msgspec.structs.asdict(value).items()
        return {
            name: map_strings(inner, well_formed if name in kept else change, kept) for name, inner in fields
        }
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(inner, change, kept) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(inner, change, kept) for inner in value]
    return change(value) if isinstance(value, str) else value


@cache
def event_kinds() -> dict[str, type[Event]]:
    return {event.KIND: event for event in subclasses_in("amos_tui.schema.events", Event)}
