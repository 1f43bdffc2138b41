"""Masking text that arrives in pieces."""

from os.path import commonprefix

from amos_tui.masking.secrets import Secrets

_IN_A_WORD = "".join(map(chr, range(ord("!"), ord("~") + 1)))
_KEY_BEGINS, _KEY_ENDS = "-----BEGIN", "-----END"
MOST_CONTEXT = 2000  # characters of a line that are masked again with each piece


class MaskedStream:
    """Turns a reply's pieces into pieces that are safe to send.

    A reader cannot take text back, and a piece may end inside a secret. So the last word waits for its end,
    as does a private key, and each word is masked together with the start of its line, which may name it.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._line = self._held = ""  # the part of this line that has gone, unmasked; and what has not

    def feed(self, piece: str) -> str:
        """Take a piece, and return what can be sent now."""
        self._held += piece
        ready = self._held.rstrip(_IN_A_WORD)
        if (begins := ready.rfind(_KEY_BEGINS)) >= 0 and "\n" not in ready[begins:].partition(_KEY_ENDS)[2]:
            ready = ready[:begins]
        return self._release(len(ready))

    def finish(self) -> str:
        """Return the rest, and begin afresh."""
        rest, self._line = self._release(len(self._held)), ""
        return rest

    def _release(self, count: int) -> str:
        if not count:
            return ""
        text, self._held = self._line + self._held[:count], self._held[count:]
        sent, masked = (self._secrets.mask(each, learning=False) for each in (self._line, text))
        self._line = text.rpartition("\n")[2][-MOST_CONTEXT:]
        return masked[len(commonprefix([sent, masked])) :]  # noqa: RUF071 (characters are meant)
