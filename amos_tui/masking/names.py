"""Whether a setting's name says that its value is a secret."""

import re
from functools import lru_cache

STEMS = "key|token|secret|pass|pwd|_pw|_pat|auth|credential|salt|pepper|cookie|bearer|sig"
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r"\w*pass(word|wd|phrase)s?|(db|require|admin|user|root|store|key)?pass|pwd?|masterauth"
)
_SECRET = re.compile(r"\w*(key|token|secret|credential)s?|pat|salt|pepper|bearer")
_SECRET_IF_LAST = re.compile(r"auth|authorization|cookie|sig")
# Just before `key` or `token`, these make it a mere identifier.
_IDENTIFIES = re.compile(
    r"site|cache|sort|partition|row|primary|foreign|idempotency|dedup|object|redis|lock|page|next|continuation"
    r"|sync|gpg|kms|translation|project|issue|build"
)
_PUBLIC = re.compile(r"public|pub|pubkey|publishable")
# After the word for a secret, these make the value a fact about one.
_DESCRIBES = re.compile(
    r"ids?|names?|path|file|dir|ur[li]|endpoint|host|domain|hash|sha|digest|fingerprint|thumbprint|type|prefix"
    r"|version|arn|ref|header|field|column|algorithm|alg|model|public|pub|user|username|audience|issuer|pattern"
    r"|regex|format|address|alias|alphabet|chars|charset|factory|class|spec|hashers?|validators?|encoder|policy"
)


def is_password_name(name: str) -> bool:
    return is_secret_name(name) and any(map(_PASSWORD.fullmatch, _words(name)))


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """A bare `key` is none: in data and code, that is nearly always an identifier."""
    words = _words(name)
    found = [n for n, word in enumerate(words) if _PASSWORD.fullmatch(word) or _SECRET.fullmatch(word)]
    found = [n for n in found if words[n] != "pass" or n == len(words) - 1]
    found += [len(words) - 1] * any(map(_SECRET_IF_LAST.fullmatch, words[-1:]))
    if not found or {"checksum", "existing"} & {*words} or (words in (["key"], ["keys"]) and name != "KEY"):
        return False
    last = max(found)
    is_other = any(map(_IDENTIFIES.fullmatch, words[last - 1 : last])) or any(map(_PUBLIC.fullmatch, words))
    if is_other and words[last].endswith(("key", "keys", "token")) and "secret" not in words:
        return False
    return not any(map(_DESCRIBES.fullmatch, words[last + 1 :])) or words[last:] == ["secret", "id"]


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]
