"""The secret files seen so far, and which of them an action may have printed."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from amos_tui.masking.history import reads_history, with_history_masked
from amos_tui.masking.output import with_known_values_masked
from amos_tui.masking.secret_files import HINT, find_secret_files, is_secret_path, secret_files_in

MAX_FILE_BYTES = 1_000_000
READ_CHARACTERS = 20_000  # of an action's arguments
_WORD = re.compile(r"""(?:[^\s"'`=<>|;&(),{}\\]|\\ )+""")
_PRINTS_WITHOUT_NAMES = re.compile(
    r"\b(grep|rg)\b.* (-[a-zA-Z]*[hI]|--no-filename)|(-exec|xargs( -\S+)*) (cat|head|tail)\b"
)


class KnownFiles:
    """Keeps each secret file's text, and reads it again when it changes."""

    def __init__(self, on_read: Callable[[Path, str, bool], None]) -> None:
        """`on_read` is given each new text, and whether its file is in UTF-16."""
        self._on_read = on_read
        self._texts: dict[Path, tuple[tuple[int, int], str]] = {}

    def add(self, path: Path) -> None:
        try:
            found = path.stat()
            stamp = found.st_ctime_ns, found.st_size
            if not path.is_file() or (path in self._texts and self._texts[path][0] == stamp):
                return
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES)
        except OSError:
            return  # what we cannot read, our tools cannot leak
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16", "replace") if wide else data.decode("utf-8-sig", "surrogateescape")
        self._texts[path] = stamp, "" if "\0" in text else text
        self._on_read(path, self._texts[path][1], wide)

    def refresh(self, root: Path) -> None:
        """Read the files in `root` itself, and those seen before. It is cheap to repeat."""
        for path in {*secret_files_in(root), *self._texts}:
            self.add(path)

    def catch_up(self, root: Path, arguments: str) -> list[str]:
        """Read what an action may have written or printed, and return the texts of the files that it names."""
        words = [word for word in _words(arguments) if re.search(r"[*?]", word) or is_secret_path(word)]
        before = list(self._named(words, arguments))
        self.refresh(root)
        places = [root / os.path.expanduser(word) for word in words if re.search(HINT, word)]  # noqa: PTH111
        for path in places if all(map(os.path.exists, places)) else [*places, *find_secret_files(root)]:
            self.add(path)
        return list({*before, *self._named(words, arguments)})

    def masked(self, output: bytes, root: Path, arguments: str, named: list[str]) -> bytes:
        """Mask the files that an action names, and any other whose whole text is in its output."""
        whole = [text for _, text in self._texts.values() if text not in named and _shows(output, text)]
        from_git = reads_history(arguments := arguments[:READ_CHARACTERS])
        if not (named or whole or from_git):
            return output
        ordinary = list(_ordinary_texts(root, arguments))
        texts = named + [text for text in whole if not any(_shows(other, text) for other in ordinary)]
        spared = [other.decode(errors="surrogateescape") for other in ordinary if other and other in output]
        text = with_known_values_masked(output.decode(errors="surrogateescape"), texts, spared)
        if from_git:
            text = with_history_masked(text, arguments, [text for _, text in self._texts.values()])
        return text.encode(errors="surrogateescape")

    def _named(self, words: list[str], arguments: str) -> Iterator[str]:
        names = {word.rpartition("/")[2] for word in words}
        everything = _PRINTS_WITHOUT_NAMES.search(arguments, 0, READ_CHARACTERS)
        for path, (_, text) in list(self._texts.items()):
            if everything or any(
                fnmatchcase(path.name, n) and (n[:1] == ".") >= (path.name[0] == ".") for n in names
            ):
                yield text


def _words(arguments: str) -> set[str]:
    words = _WORD.findall(arguments[:READ_CHARACTERS].replace("\\n", " "))
    return {word.replace("\\ ", " ") for word in words if len(word) < 256 and "\0" not in word}


def _shows(output: bytes, text: str) -> bool:
    whole = text.strip().encode(errors="surrogateescape")
    return len(whole) >= 8 and (output.startswith(whole) or b"\n" + whole in output)


def _ordinary_texts(root: Path, arguments: str) -> Iterator[bytes]:
    """The contents of the other files that an action names, such as `.env.example`."""
    for word in _words(arguments):
        with suppress(OSError):
            path = (root / word).resolve()
            if path.is_file() and not is_secret_path(str(path)) and path.stat().st_size < MAX_FILE_BYTES:
                yield path.read_bytes()
