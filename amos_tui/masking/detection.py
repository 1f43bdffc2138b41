"""Finding credentials in text: values of a known format, and random-looking values under a secret's name."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from amos_tui.masking import formats
from amos_tui.masking.names import STEMS, is_password_name, is_secret_name
from amos_tui.masking.randomness import (
    SHORTEST,
    is_placeholder,
    is_reference,
    is_strong_password,
    looks_random,
)
from amos_tui.masking.secret_files import HINT

LONGEST = 8192  # of one credential
BYTES_PER_THREAD = 1_000_000
_QUOTE = r"""\\?["'`]"""  # as it stands in JSON too
_CHARACTER = r"""[^\s"'`\\]"""
_NEXT_LINE = r"(?:\r?\n\S*)?(?:\s|\\n)+"  # a diff or a search puts its own mark before each line
_ASSIGNS = (
    rf"(?:{_QUOTE})?\]?[ \t]*(?:(?:: *&?\w+ *)?[?:]?=>?|:|>|\(|,|\|\||\?\?| )[ \t]*"
    # a name and its value as two fields
    rf"|(?:{_QUOTE})?(?:,| \{{(?:{_NEXT_LINE}\w+ *= *[^\n]*)*?)?{_NEXT_LINE}"
    rf"(?:{_QUOTE})?(?:value|default)(?:{_QUOTE})? *[:=] *"
)
_OPENS = rf"(?:(?:[\w.\[\]]+\(|[bru])?{_QUOTE})?"  # as in b"…" and SecretStr("…")
_QUOTES_A_FILE = rf"(?:{HINT})[\w./-]*(?::[^ \n]|:  |-[0-9]+-|\x1b|[\t\"][^\n]*\n[@+]|\r?\n[@+\x1b])"
# It needs a digit, odd capitals or symbols, which spares us a closer look at most code.
_VALUE = rf"{_CHARACTER}*?(?:[0-9]{_CHARACTER}{{3}}|{_CHARACTER}{{4}}[0-9]|[a-z][A-Z][a-z]?[A-Z]|[!#$%&@^]\w)"
_SCHEME = r"(?:(?i:bearer|basic|token|bot|apikey) )?"
_CANDIDATES = "|".join(
    [
        f"(?P<distinct>{'|'.join(formats.DISTINCT)})",
        f"(?P<common>{'|'.join(formats.COMMON)})",
        rf"(?:{'|'.join(formats.WEBHOOKS)})(?P<webhook>[\w/@:-]{{20,}})",
        f"(?P<ending>{'|'.join(formats.ENDINGS)})",
        f"(?P<private>{formats.PRIVATE_KEY})",
        f"(?P<file>{_QUOTES_A_FILE})",
        r"""://(?:[^\s/:@"'\\]*:)?(?P<url>[^\s/@"'\\]{8,})@""",
        rf"""(?:-u|--user) (?:{_QUOTE})?[\w.@-]+:(?P<login>{_CHARACTER}{{8,}})""",
        rf"(?P<name>(?i:{STEMS})[\w-]*)(?P<assigns>{_ASSIGNS})(?P<quote>{_OPENS}){_SCHEME}(?P<value>{_VALUE})",
    ]
)
_NAME_START = re.compile(rb"(?:\\[nrt])?([\w./-]*)\Z")
_BEFORE_A_KEY = re.compile(rb"(^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)\Z")
_BEFORE_A_SPACE = re.compile(
    rb"(--[\w-]+|\b(ENV|setenv|set(x| -\w+)?) [\w:./-]+|_authToken"
    rb"|\b(requirepass|masterauth|(?i:bearer|password|token|secret)))\Z"
)
_BEFORE_A_VERDICT = re.compile(rb'(^|\n|\\n|--- |[\t"m])\Z')  # a test's, as Go and Automake print it
_RUN = re.compile(rb"[^\s\x00-\x1f]*")
_PLAIN_VALUE = re.compile(rb"[\w+/=.~%:-]+(?=$|[,;)\]}]+$|[&;,][\w.-]+[=:]|</)")
_CODE = re.compile(rb"[&*!]?(await|new|[\w.:?-]+)[(\[<{].*[)\](,;:>{]$|[\w.]+\($")
_KEY_LINE = re.compile(
    rb"""(?:\s|\\[nr]|["'+,#>\\-]|\d+(?=\t)|[\w-]+: [\w, -]+(?=\n)){1,200}?"""
    rb"""([A-Za-z0-9+/=]{2,})(?=\r?\n|\\[nr]|["' ]|\Z)"""
)


class Found(NamedTuple):
    """A credential's place in some bytes, and a name for its mask.

    One with no name and no length marks a place where the text may quote a secret file.
    """

    start: int
    end: int
    name: str


def is_credential(name: str, value: str, *, is_setting: bool = False) -> bool:
    """Whether a whole value is a credential because of its name. In settings it takes less than in other text."""
    if (
        not is_secret_name(name)
        or is_reference(value)
        or is_placeholder(value)
        or re.search(r"\S \S+ \S|a-z|,\w+:!", value)
    ):
        return False
    is_path = value.startswith(("~/", "./", "../")) or (value.startswith("/") and os.path.lexists(value))
    is_path = is_path or (name in ("PWD", "OLDPWD") and value.startswith("/"))
    if is_path or re.fullmatch(r"[\w/~.-]+\.[a-z]{2,4}|0x\w{1,16}|\w+=\w{1,5}", value):
        return False
    if is_setting and len(value) >= 12 and re.search(r"^sk-|[a-z].*(?<!\d)(?!(19|20)\d{6}\b)\d{6}", value):
        return True
    return looks_random(value) or ((is_setting or is_password_name(name)) and is_strong_password(value))


class Detector:
    """Finds credentials, and values that are already known to be some, in one pass.

    It uses RE2, since Python's own engine is a hundred times slower on this many alternatives.
    """

    def __init__(self, known: Mapping[bytes, str]) -> None:
        """`known` gives each value's name."""
        import re2

        self._known: dict[bytes, list[tuple[bytes, str]]] = {}  # by their first bytes, the longest first
        for value in sorted(known, key=len, reverse=True):
            self._known.setdefault(value[:SHORTEST], []).append((value, known[value]))
        options = re2.Options()
        options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 64 * 2**20
        options.never_capture, options.log_errors = True, False
        plain = re.sub(r"\(\?P<\w+>", "(?:", _CANDIDATES).encode()
        self._pattern = re2.compile(b"|".join([*map(re2.escape, known), plain]), options)

    def may_find(self, data: bytes) -> bool:
        return self._pattern.search(data) is not None

    def find(self, data: bytes) -> list[Found]:
        """Everything in `data`, in order. A long text is cut at line ends, and searched on several cores."""
        if len(data) < 2 * BYTES_PER_THREAD:
            return list(self._search(data, 0, len(data)))
        cuts = {data.find(b"\n", at) + 1 for at in range(BYTES_PER_THREAD, len(data), BYTES_PER_THREAD)}
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as threads:
            parts = threads.map(
                lambda part: list(self._search(data, *part)), pairwise(sorted({0, *cuts, len(data)}))
            )
        return [found for part in parts for found in part]

    def _search(self, data: bytes, at: int, end: int) -> Iterator[Found]:
        """What starts between two offsets."""
        reach = min(len(data), end + LONGEST)
        while at < end and (match := self._pattern.search(data, at, reach)) and match.start() < end:
            start, stop = match.span()
            at = max(
                start + 1, stop - LONGEST // 8
            )  # another kind may start inside what turns out to be none
            if known := self._known_at(data, start):
                yield known
                at = known.end
            elif parts := _parts().match(data, start, stop + 1):
                spans = {
                    name: parts.span(name) for name, text in parts.groupdict().items() if text is not None
                }
                at = max(at, spans.get("name", (0, 0))[1])
                for each in _confirmed(data, spans):
                    known = self._known_at(data, each.start) if each.name else None
                    yield (each := known._replace(end=max(known.end, each.end)) if known else each)
                    at = max(at, each.end)

    def _known_at(self, data: bytes, start: int) -> Found | None:
        for value, name in self._known.get(data[start : start + SHORTEST], ()):
            if data.startswith(value, start):
                return Found(start, start + len(value), name)
        return None


@cache
def _parts() -> re.Pattern[bytes]:
    """The same pattern in Python's engine, which is the quicker at taking one match apart."""
    return re.compile(_CANDIDATES.encode())


def _confirmed(data: bytes, spans: dict[str, tuple[int, int]]) -> Iterator[Found]:
    kind, (start, end) = next(iter(spans.items()))
    if "name" in spans:
        yield from _under_a_name(data, spans)
    elif kind == "file":
        before = data[max(0, start - 400) : start].rpartition(b"\n")[2]
        if re.fullmatch(rb"\S*|(\x1b\[1m)?(---|\+\+\+) .*", before):
            yield Found(start, start, "")
    elif kind == "ending":
        head = re.split(rb"[^\w~.-]|\\[nrt]", data[max(0, start - 40) : start])[-1]
        if len(head) < 40 and len(key := head + data[start:end]) >= 34 and looks_random(key.decode()):
            yield Found(start - len(head), end, "token")
    elif kind == "private":
        while (
            (line := _KEY_LINE.match(data, end))
            and line[1] != b"END"
            and (len(line[1]) >= 16 or end > start + 80)
        ):
            yield Found(*line.span(1), "private key")
            end = line.end()
    elif not is_placeholder(value := data[start:end].decode("latin-1")):
        if kind in ("url", "login"):
            if not is_reference(value) and (looks_random(value) or is_strong_password(value)):
                yield Found(start, end, "password")
        elif kind == "webhook" or (
            _starts_a_word(data[max(0, start - 40) : start]) and (kind == "distinct" or looks_random(value))
        ):
            yield Found(start, end, "token")


def _starts_a_word(before: bytes) -> bool:
    """False inside a long run of base64 too, where any prefix turns up by chance."""
    encoded = re.fullmatch(rb"[\w-]{40}|[A-Za-z0-9+/]{40}", before) and looks_random(before.decode())
    return bool(_BEFORE_A_KEY.search(before)) and not encoded


def _under_a_name(data: bytes, spans: dict[str, tuple[int, int]]) -> Iterator[Found]:
    (stem, name_end), start = spans["name"], spans["value"][0]
    before = _NAME_START.search(data[max(0, stem - 60) : stem])
    name = ((before[1] if before else b"") + data[stem:name_end]).decode("latin-1")
    in_address = name == "key" and data[stem - 1 : stem] in (b"?", b"&")
    in_path = bool(re.search(rb"::$|arn:\S*$|\[masked:$", data[max(0, stem - 100) : name_end - len(name)]))
    if in_path or name in ("self.key", "this.key") or not (is_secret_name(name) or in_address):
        return
    assigns, quote = (data[slice(*spans[part])] for part in ("assigns", "quote"))
    rest = run[0] if (run := _RUN.match(data, start, start + LONGEST)) else b""
    if quote:
        value = re.split(rb"\\[nr]|\\?" + quote[-1:], rest, maxsplit=1)[0]
    elif assigns.strip(b" \t\"'\\") in (b"(", b",", b"||", b"??"):  # in code, and no string
        return
    else:
        value = re.split(rb"""["'`\\]""", rest, maxsplit=1)[0]
        if plain := _PLAIN_VALUE.match(value):
            value = plain[0].rstrip(b".:")
        elif _CODE.match(value):
            return
        value = re.split(rb"</|;[A-Z][a-z]\w+=", value)[0].rstrip(b",;")
    text = value.decode("latin-1")
    if (
        name == "PASS"
        and assigns.startswith(b":")
        and _BEFORE_A_VERDICT.search(data[max(0, stem - 4) : stem])
    ):
        return
    if not assigns.strip() and not _BEFORE_A_SPACE.search(data[max(0, stem - 60) : name_end]):
        return
    if assigns.strip() == b"(" and not (len(text) >= 16 and looks_random(text)):
        return
    if is_credential("api_key" if in_address else name, text):
        yield Found(start, start + len(value), re.split("[./]", name)[-1].strip("-"))
