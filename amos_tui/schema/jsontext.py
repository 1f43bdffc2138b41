"""Strict JSON, for what comes from a model or a server and what goes to one."""

from typing import Any

import msgspec

_decoder, _encoder = msgspec.json.Decoder(), msgspec.json.Encoder()


class JsonError(ValueError):
    """Text that is not JSON, or a value that JSON cannot hold."""


def from_json(text: str | bytes) -> Any:
    """Parse JSON. NaN, half of an emoji and very deep nesting are refused, as servers refuse them."""
    try:
        return _decoder.decode(text)
    except RecursionError:
        raise JsonError("it is nested too deeply") from None
    except ValueError as error:
        raise JsonError(str(error).removeprefix("JSON is malformed: ")) from None


def to_json(value: object) -> bytes:
    """Write a value as compact JSON in UTF-8."""
    try:
        return _encoder.encode(value)
    except (RecursionError, UnicodeEncodeError) as error:
        raise JsonError(str(error)) from None
