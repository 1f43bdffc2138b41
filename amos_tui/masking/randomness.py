"""Whether a value looks random, as a generated key does and a word, a name or a path does not."""

import re
from functools import lru_cache

SHORTEST = 8
# By letter, those that often follow it in English and in code.
_FOLLOWERS = dict(
    pair.split(":")
    for pair in [
        "a:bcdgiklmnprstuvwxy",
        "b:aeijlorsuy",
        "c:acehiklortu",
        "d:abdeiorsuy",
        "e:abcdefgilmnpqrstvwxy",
        "f:aefilortuy",
        "g:aeghilnorsu",
        "h:aeiortu",
        "i:abcdefglmnoprstvxz",
        "j:aeosu",
        "k:aeins",
        "l:adefilostuvy",
        "m:abeilmopsuy",
        "n:acdefgiklnopstuvy",
        "o:abcdfgiklmnoprstuvw",
        "p:aehiloprstuy",
        "q:lu",
        "r:acdegiklmnorstuvy",
        "s:acehiklopqstuwy",
        "t:acehilmoprstuy",
        "u:abcdefgilmnprst",
        "v:aeio",
        "w:aehinors",
        "x:aceipt",
        "y:elmnopst",
        "z:aeio",
    ]
)
_PLACEHOLDER = re.compile(
    r"(?i)xxxx|\*\*\*|\.\.\.|0000000|example|your[-_]|change[-_]?(me|this)|placeholder|redacted"
    r"|^((test|my|new|old|wrong|strong|secure|valid|super)[_-]?)*(p[a@]ss(w[o0]rd)?|secret|test|qwerty)[!@#$_-]?(1|12|123\d{0,3})?[!@#$]{0,3}$"
)
_REFERENCE = re.compile(
    r"\$\{|\$\(|\{\{|\$[A-Za-z_]+$|\$[A-Z0-9_]+$|%\w+%$|<.*>$|\[masked:|[a-z][a-z0-9+]*://|arn:|sha\d+[:-]"
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def is_reference(value: str) -> bool:
    """Whether it stands for a value that is elsewhere, as a variable, an address or a digest does."""
    return bool(_REFERENCE.match(value))


@lru_cache(maxsize=1024)
def looks_random(value: str) -> bool:
    """Whether many of its neighbouring characters would not stand together in a word or a number."""
    odd = usual = 0.0
    for one, other in re.findall(r"(?=([A-Za-z0-9])([A-Za-z0-9]))", value[:200]):
        if one.isdigit() and other.isdigit():
            continue
        if one.islower() and other.isupper():  # a new word may start here
            odd, usual = odd + 0.6, usual + 0.4
        elif other.lower() in _FOLLOWERS.get(one.lower(), ""):
            usual += 1
        else:
            odd += 1
    odd += len(re.findall(r"[!#$%&*@^]", value[:200])) * (len(value) >= 20)
    small = re.findall(r"[a-z]+(?=[A-Z])", value[:200])
    if len(small) >= 4 and len("".join(small)) <= 2.5 * len(small):  # the case changes too often for words
        return True
    hexadecimal = re.search(r"[0-9a-f]{16}|[0-9A-F]{16}|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-", value)
    if hexadecimal and len(set(hexadecimal[0])) > 5:
        return True
    return (len(value) >= SHORTEST and odd >= 4.5 and odd >= 0.4 * (odd + usual)) or odd >= 14


def is_strong_password(value: str) -> bool:
    """Whether it mixes kinds of character, as a password that someone means to keep does."""
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", "[0-9]", r"[!#$%&*+?@^~]"))
    is_name = re.fullmatch(r"[A-Za-z]+\d{1,3}[A-Za-z]{4,}|(\w+[./])+[A-Za-z_]\w*", value)
    return len(value) >= SHORTEST and kinds >= 3 and not is_name and not re.search(r"\s", value)
