"""A secret stays masked however a stream is cut."""

import pytest

from amos_tui.masking.secrets import Secrets
from amos_tui.masking.streaming import MaskedStream

KEY = "Zq8vT3mB7xK2nW9pL4rD6hJ1cF5gY0aE"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PEM = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", BODY, BODY[::-1], "-----END " + "PRIVATE KEY-----"])


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize(
    "text", [f"Use {KEY}, then go.", f'api_key = "{KEY[::-1]}"\nNext', f"Here:\n{PEM}\nDone."]
)
def test_the_pieces_add_up_to_the_masked_whole(text, size):
    (secrets := Secrets()).add("KEY", KEY)
    stream = MaskedStream(secrets)
    sent = "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.finish()
    assert sent == secrets.mask(text, learning=False) != text


def test_only_an_unfinished_word_waits():
    stream = MaskedStream(Secrets())
    assert [stream.feed("One tw"), stream.feed("o 你好"), stream.finish()] == ["One ", "two 你好", ""]
