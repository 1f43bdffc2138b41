"""Reading the text and TOML files that users write, and saving them without damage."""

import os
import re
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from amos_tui.config.looks import look_at
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.text import short_size
from amos_tui.schema.values import Json

MAX_FILE_BYTES = 2_000_000
MAX_DEPTH = 100
# tomllib's time grows with the square of a key's parts, so such a key is looked for first.
_DEEP_KEY = re.compile(
    rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}"""
)


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read a file of at most `limit` bytes: UTF-8, with or without a byte-order mark, any line ending."""
    look_at(path)
    try:
        if path.stat().st_size > limit or not path.is_file():
            raise ConfigError(f"{path} must be a file of at most {short_size(limit)}.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def parse_toml(text: str, path: Path) -> Json:
    try:
        if not _DEEP_KEY.search(text) and not nests_deeper(parsed := tomllib.loads(text), MAX_DEPTH):
            return parsed
    except ValueError as error:  # not only tomllib's own: `int` refuses thousands of digits
        raise ConfigError(f"{path} is not valid TOML: {error}. Fix that line, then try again.") from error
    except RecursionError:
        pass
    raise ConfigError(f"{path} nests deeper than {MAX_DEPTH} levels. Flatten it, then try again.")


def nests_deeper(parsed: object, levels: int) -> bool:
    level = [parsed]
    for _ in range(levels):
        holders = (held for held in level if isinstance(held, dict | list))
        level = [inner for held in holders for inner in (held.values() if isinstance(held, dict) else held)]
    return bool(level)


def read_toml(path: Path) -> Json:
    return parse_toml(read_text(path), path)


def save_text(path: Path, text: str) -> None:
    """Write a file atomically.

    A link stays a link, an old file keeps its mode, and a new one is owner-only.
    """
    real = path.resolve()
    try:
        real.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if real.exists() and not os.access(real, os.W_OK):
            raise ConfigError(f"{path} is read-only, so nothing changed. Make it writable, then try again.")
        with tempfile.TemporaryDirectory(dir=real.parent) as folder:
            staged = Path(folder, real.name)
            staged.write_text(text, encoding="utf-8", newline="")
            staged.chmod(real.stat().st_mode if real.exists() else 0o600)
            staged.replace(real)
    except OSError as error:
        raise ConfigError(f"Cannot save {path}: {error.strerror}. Nothing changed.") from error


def edited_toml(path: Path, changes: dict[tuple[str, ...], object]) -> str:
    """The file's text with these keys set, or removed where the value is None. Comments stay."""
    import tomlkit  # slow to import, and needed only for saving

    text = read_text(path) if path.exists() else ""
    parse_toml(text, path)
    document = tomlkit.parse(text)
    for (*tables, key), setting in changes.items():
        table: Json = document
        for name in tables:
            if name not in table and setting is not None:
                table[name] = {} if isinstance(table, tomlkit.items.InlineTable) else tomlkit.table()
            table = table.get(name, {})
            if not isinstance(table, dict):
                raise ConfigError(f"{name} is not a table in {path}, so it has no key {key}.")
        if setting is None:
            table.pop(key, None)
        else:
            table[key] = setting
    edited = tomlkit.dumps(document)
    return edited.replace("\n", "\r\n") if text and b"\r\n" in path.read_bytes() else edited


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Create an owner-only file to write to. It never overwrites, and is deleted if left unfinished."""
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                yield file
            except BaseException:
                path.unlink()
                raise
    except FileExistsError:
        raise UsageError(f"{path} exists already. Give another name.") from None
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
