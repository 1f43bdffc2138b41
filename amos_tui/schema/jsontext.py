"""Strict JSON, for what comes from a model or a server and what goes to one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

_decoder, _encoder = msgspec.json.Decoder(), msgspec.json.Encoder()
_FENCE = re.compile(r"(?ms)(?<![`~])(```|~~~)[`~]*+[ \t]*+([\w+-]*+)[ \t\r]*+\n(.*?)(?:\1[`~]?[ \t\r]*+$|\Z)")
_OPENER = re.compile(r"[\[{]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')
_MEANT_AS_JSON = re.compile(r'\{\s*"|\[\s*["{\[]')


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


def find_json(reply: str) -> Any:
    """The one JSON value in a model's reply: bare, in a code fence, or amid prose.

    It does not guess. Two different values raise JsonError, and so does JSON that is broken or cut short,
    even if a part of it would parse.
    """
    try:
        return from_json(reply := reply.strip().removeprefix("\ufeff"))
    except JsonError:
        found = list(_fenced(reply)) or list(_amid_prose(_FENCE.sub("\n", reply)))
        if not found:
            raise
    if any(other != found[0] for other in found[1:]):
        raise JsonError(f"it holds {len(found)} JSON values, where one is wanted")
    return found[0]


def _fenced(reply: str) -> Iterator[Any]:
    for _, language, body in _FENCE.findall(reply):
        if language.lower() == "json":
            yield from_json(body)
        else:
            with suppress(JsonError):
                yield from_json(body)


def _amid_prose(text: str) -> Iterator[Any]:
    """The outermost objects and lists in `text`, but not `rows["id"]`, a footnote or a checkbox."""
    end = 0
    while opener := _OPENER.search(text, end):
        before, start = text[end : opener.start()], opener.start()
        end = _closed_at(text, start)
        if before[-1:].isascii() and before[-1:].isalnum() and opener[0] == "[":
            continue
        if _MEANT_AS_JSON.match(text, start):
            yield from_json(text[start:end])
        elif _is_set_apart(before, text[end : end + 80]):
            with suppress(JsonError):
                yield from_json(text[start:end])


def _closed_at(text: str, start: int) -> int:
    """Where the bracket at `start` has been closed, or the end of the text if it never is."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(text)


def _is_set_apart(before: str, after: str) -> bool:
    """Whether what lies between the two follows a colon, or has its lines to itself."""
    lead = before.rpartition("\n")[2].strip("`* \t")
    return lead.endswith(":") or not (lead or after.partition("\n")[0].strip("`*. \t\r"))


def to_json(value: object) -> bytes:
    """Write a value as compact JSON in UTF-8."""
    try:
        return _encoder.encode(value)
    except (RecursionError, UnicodeEncodeError) as error:
        raise JsonError(str(error)) from None
