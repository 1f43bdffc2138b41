"""The credentials known so far, and the masking of text. Everything stored or sent passes through here."""

import io
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from amos_tui.masking.detection import Detector, is_credential
from amos_tui.masking.file_values import UNNAMED, masked_line, masked_text, values_in
from amos_tui.masking.known_files import KnownFiles
from amos_tui.masking.names import is_secret_name
from amos_tui.masking.output import with_files_masked
from amos_tui.masking.randomness import SHORTEST, looks_random
from amos_tui.masking.secret_files import is_secret_path
from amos_tui.masking.tables import HEAD_CHARACTERS, secret_columns, with_columns_masked

MOST_LEARNT = 400  # from text. Further ones are masked wherever their form or name shows what they are
MASK = re.compile(r"\[masked:[^\]\n]{1,80}\]")
_NO_KEY = re.compile(
    r"[a-z]{1,12}|(?i:(sk-)?(lm.?studio|no.?key.*|not.?(needed|required|used)|(dummy|local|ollama)([-_][a-z]+)*))"
)
_APP_PASSWORD = re.compile(r"[a-z]{4}([ -][a-z]{4}){3}")  # as Google and Apple issue them
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:[^@\s]+@")


class Secrets:
    """Finds credentials, remembers them, and replaces each with a mask that gives its name."""

    def __init__(self) -> None:
        self.files = KnownFiles(self._learn_file)
        self._known: dict[bytes, str] = {}  # replaced, never changed, since other threads read it
        self._made_up: set[bytes] = set()
        self.learnt: list[tuple[str, bytes]] = []  # from text, by name: a later launch cannot find them again
        self._variables: set[str] = set()
        self._latest: tuple[dict[bytes, str], Detector] | None = None

    def add(self, name: str, key: str) -> None:
        """Mask a key that AMOS itself uses, unless it is a mere word for a server that wants none."""
        if len(key := key.strip()) >= SHORTEST and not _NO_KEY.fullmatch(key):
            self._learn([(name, key)])

    def add_variable(self, variable: str) -> None:
        """Mask a variable's value, and leave it out of the environment of the programs that we start."""
        self._variables.add(variable)
        self.add(variable, os.environ.get(variable, ""))

    def add_settings(self, settings: Iterable[tuple[str, str]]) -> None:
        """Mask the credentials among these names and values, such as the environment's."""
        self._learn(
            [(name, secret) for name, setting in settings for secret in self._credentials_in(name, setting)]
        )

    def remember(self, credentials: Iterable[tuple[str, bytes]]) -> None:
        """Mask credentials that were found in text, in this launch or an earlier one."""
        new = [(name, value) for name, value in credentials if value not in self._known]
        self.learnt += new
        self._learn([(name, value.decode(errors="replace")) for name, value in new])

    def note_made_up(self, text: str) -> str:
        """Exempt what a model has written, such as a key for a test, and return it. It has seen no real one."""
        data = _encoded(text)
        self._made_up.update(data[start:end] for start, end, _ in self._detector().find(data))
        return text

    def mask(self, text: str, *, learning: bool = True) -> str:
        masked = self._masked(data := _encoded(text), learning)[0]
        return text if masked is data else masked.decode(errors="surrogatepass")

    def mask_bytes(self, data: bytes) -> bytes:
        return self._masked(data)[0]

    def mask_known(self, data: bytes) -> bytes:
        """Mask without looking for new credentials."""
        for value in sorted((value for value in self._known if value in data), key=len, reverse=True):
            data = data.replace(value, _mask(self._known[value], value))
        return data

    def mask_quoted(self, text: str) -> str:
        """Mask credentials, and what the text quotes of a secret file in a diff or a search's results."""
        data, quotes_files = self._masked(_encoded(text))
        text = data.decode(errors="surrogatepass")
        return with_files_masked(text) if quotes_files else text

    def mask_file(self, text: str, path: Path, given: str = "") -> str:
        """Mask a file's whole text. `given` is the name that led to it, since a link may be the telling one."""
        if not (is_secret_path(str(path)) or is_secret_path(given)):
            return self.mask_quoted(self._with_columns_masked(text))
        self.files.add(path)
        return self.mask(masked_text(text))

    def mask_output(self, output: bytes, root: Path, arguments: str) -> bytes:
        """Mask what an action printed. Its `arguments` tell which secret files that may show."""
        named = self.files.catch_up(root, arguments)
        if secret_columns(output[:HEAD_CHARACTERS].decode(errors="replace")):
            text = self._with_columns_masked(output.decode(errors="surrogateescape"))
            output = text.encode(errors="surrogateescape")
        output, quotes_files = self._masked(self.files.masked(output, root, arguments, named))
        if quotes_files:
            return with_files_masked(output.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        return output

    def are_in(self, path: str, content: bytes) -> bool:
        """Whether this is a secret file, or holds a credential."""
        return is_secret_path(path) or self._masked(content, learning=False)[0] is not content

    def may_mask(self, data: bytes) -> bool:
        """A quick test, which also reads JSON: if it is false, there is nothing to mask."""
        return self._detector().may_find(data)

    def child_environment(self) -> dict[str, str]:
        """Our environment without the keys that AMOS itself uses."""
        return {name: setting for name, setting in os.environ.items() if name not in self._variables}

    def bare_environment(self) -> dict[str, str]:
        """The same without any credential, or anything that is named like one."""
        return {
            name: setting
            for name, setting in self.child_environment().items()
            if name.lower().endswith("_proxy")
            or os.path.lexists(setting)
            or not (
                is_secret_name(name) or _URL_PASSWORD.search(setting) or self._credentials_in(name, setting)
            )
        }

    def _masked(self, data: bytes, learning: bool = True) -> tuple[bytes, bool]:
        """`data` masked, which is the same object if nothing was, and whether it may quote a secret file."""
        pieces, done, quotes_files, new = [], 0, False, dict[bytes, str]()
        for start, end, name in self._detector().find(data):
            value, quotes_files = data[start:end], quotes_files or not name
            if name and start >= done and (value in self._known or value not in self._made_up):
                pieces += [data[done:start], _mask(name, value)]
                done = end
                if (
                    learning
                    and value not in self._known
                    and (name != "private key" or len(value) >= 40)
                    and len(self.learnt) + len(new) < MOST_LEARNT
                ):
                    new.setdefault(value, name)
        if not pieces:
            return data, quotes_files
        data = b"".join([*pieces, data[done:]])
        self.remember([(name, value) for value, name in new.items()])
        return self._masked(data)[0] if new else data, quotes_files  # one may also stand without its name

    def _with_columns_masked(self, text: str) -> str:
        masked, found = with_columns_masked(text)
        room = max(0, MOST_LEARNT // 2 - len(self.learnt))  # one table must not use up all that is remembered
        self.remember(
            (name, _encoded(value)) for name, value in found[:room] if _encoded(value) not in self._made_up
        )
        return masked

    def _credentials_in(self, name: str, setting: str) -> list[str]:
        if _APP_PASSWORD.fullmatch(setting) and is_secret_name(name):
            return [setting, setting.replace(" ", "")]
        if (
            is_credential(name, setting := setting.strip(), is_setting=True)
            and "\n" not in setting
            and " " not in setting
        ):
            return [setting]
        data = _encoded(f"{name}={setting}")
        found = (self._latest[1] if self._latest else self._detector()).find(data)
        return [data[start:end].decode(errors="replace") for start, end, kind in found if kind]

    def _learn(self, named: Iterable[tuple[str, str]]) -> None:
        new: dict[bytes, str] = {}
        for name, secret in named:
            for form in (
                secret,
                json.dumps(secret, ensure_ascii=False)[1:-1],
                quote(_encoded(secret), safe=""),
            ):
                if len(form) >= SHORTEST and (value := _encoded(form)) not in self._known:
                    new.setdefault(value, name)
        if new:
            self._known = self._known | new

    def _learn_file(self, path: Path, text: str, wide: bool) -> None:
        lines = text.splitlines()
        settings = [
            (value.name, line[value.start : value.end]) for line in lines for value in values_in(line)
        ]
        if len(settings) <= 2:  # a file that holds one bare key is named for it
            self._learn(
                (path.name, v) for name, v in settings if name == UNNAMED and len(v) >= 16 and looks_random(v)
            )
        settings += [("password", line.rpartition(":")[2]) for line in lines if path.name == ".pgpass"]
        if "\\" in text and ".env" in path.name:
            from dotenv.parser import parse_stream

            settings += [
                (each.key, each.value) for each in parse_stream(io.StringIO(text)) if each.key and each.value
            ]
        self.add_settings(pair for pair in settings if len(pair[1]) >= SHORTEST and pair[0] != UNNAMED)
        self.mask(text)
        if wide:  # nothing else is in UTF-16, so these bytes can only be that file's
            shown = (
                line.encode("utf-16-le", "replace")[:-1]
                for line in lines
                if len(line) > 4 and masked_line(line) != line
            )
            self._known = self._known | dict.fromkeys(shown, path.name)

    def _detector(self) -> Detector:
        if not (self._latest and self._latest[0] is self._known):
            self._latest = (known := self._known), Detector(known)
        return self._latest[1]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _mask(name: str, value: bytes) -> bytes:
    """The mask of a value. It has as many lines, so that a file's line numbers hold."""
    return f"[masked:{name}]".encode(errors="replace") + b"\n" * value.count(b"\n")
