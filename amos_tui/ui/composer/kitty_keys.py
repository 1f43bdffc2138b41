"""Rewriting the keys of the kitty keyboard protocol into forms that Textual reads, in any language.

Textual gives up on a long phrase from an input method, and knows a key only by the letter of the layout in use.
"""

import re

# Unambiguous keys (1), with their place on a US keyboard (4). Text then comes as text, however it was composed.
REQUEST = "\x1b[>5u"
_NUMBER = r"\d{0,7}"
_KEY = re.compile(
    rf"\x1b\[(?P<code>{_NUMBER})(?::(?P<shifted>{_NUMBER})(?::(?P<base>{_NUMBER}))?)?"
    rf"(?:;(?P<modifiers>{_NUMBER})(?::\d)?(?:;(?P<text>{_NUMBER}(?::{_NUMBER})*))?)?u"
)
_SHIFT, _LOCKS = 1, 64 | 128
_SPECIAL_KEYS = range(0xE000, 0xF900)
_KEYPAD = dict(enumerate("0123456789./*-+", 57399))
# For terminals that do not give a key's place: where the Russian and the Greek layouts have their letters.
_PLACES = str.maketrans(
    "йцукенгшщзфывапролдячсмить" + "ςερτυθιοπασδφγηξκλζχψωβνμ",
    "qwertyuiopasdfghjklzxcvbnm" + "wertyuiopasdfghjklzxcvbnm",
)


def is_request(output: str) -> bool:
    """Whether this output asks the terminal for the protocol."""
    return output.startswith("\x1b[>") and output.endswith("u")


def simplified(data: str) -> str:
    """Terminal input with typed text as plain text, and each shortcut under its Latin letter."""
    return _KEY.sub(_simplified_key, data)


def _simplified_key(key: re.Match[str]) -> str:
    code, held = int(key["code"] or 0), (int(key["modifiers"] or 1) - 1) & ~_LOCKS
    if text := _characters(key["text"] or ""):
        return text
    if not 0 < code < 0x110000:
        return ""
    if code in _KEYPAD and not held:
        return _KEYPAD[code]
    if code > 127 and code not in _SPECIAL_KEYS:
        if not held & ~_SHIFT:
            return _characters(key["shifted"] if held and key["shifted"] else key["code"])
        code = ord(_characters(key["base"] or "") or chr(code).lower().translate(_PLACES)[0])
    elif held & _SHIFT and (sign := _characters(key["shifted"] or "")) and not sign.isalpha():
        code, held = ord(sign), held & ~_SHIFT  # Ctrl+_ is bound by that name, not as Ctrl+Shift+-
    return f"\x1b[{code};{held + 1}u" if held else f"\x1b[{code}u"


def _characters(codes: str) -> str:
    """The text for code points with colons between them, without any that could act as a key."""
    numbers = (int(code) for code in codes.split(":") if code)
    return "".join(chr(n) for n in numbers if 32 <= n < 127 or 160 <= n < 0xD800 or 0xE000 <= n < 0x110000)
