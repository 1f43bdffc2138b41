"""Token estimates without a tokenizer. The window scales them by what providers report."""

import re

from amos_tui.schema.messages import Message

_PIECE = re.compile(
    r"[._]?[A-Z]?[a-z]{1,10}|[A-Z]{1,3}|[0-9]{1,3}|[\u0370-\u06ff]{1,3}|[^\x00-\x7f]"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)"  # no tokenizer joins control characters
    r"|[-=.*_#~]{4,32}\n{0,2}|[!-/:-@\[-`{-~]{1,3}\n{0,2}"  # a ruled line; other punctuation
    r"|\n{1,16}|[ \t]{1,32}(?=[ \t])|[ \t](?=[0-9])"  # a word takes the space before it, and a number doesn't
)
_SAMPLE, _SAMPLES = 4096, 32
MESSAGE_OVERHEAD = 4
CALL_OVERHEAD = 12  # an id and its framing, in the call and again in the result
IMAGE_TOKENS = 1600


def estimate_text(text: str) -> int:
    if len(text) <= _SAMPLE * _SAMPLES:
        return _PIECE.subn("", text)[1]
    # Sampling keeps a huge text as cheap as a large one.
    stride = len(text) // _SAMPLES
    counted = sum(estimate_text(text[n * stride : n * stride + _SAMPLE]) for n in range(_SAMPLES))
    return counted * len(text) // (_SAMPLE * _SAMPLES)


def estimate_message(message: Message) -> int:
    calls = sum(CALL_OVERHEAD + estimate_text(call.name + call.arguments) for call in message.calls)
    framing = MESSAGE_OVERHEAD + (CALL_OVERHEAD if message.call_id else 0)
    return framing + estimate_text(message.text) + calls + IMAGE_TOKENS * len(message.images)
