"""The user's config.toml, with a trusted project's laid over it."""

import difflib
import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from amos_tui.config.files import edited_toml, parse_toml, read_text, save_text
from amos_tui.config.section import Section, all_sections
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json

S = TypeVar("S", bound=Section)
Key = tuple[str, ...]
MOST_UNKNOWN = 100
_ADDITIVE = ("blocklist", "allowlist", "disabled")  # a project adds to the user's, and never lifts one
_GUARDS = (
    "permissions",
    "mode",
    "sandbox",
    "tools",
    "limits",
    "routing",
)  # a misspelling of one must not pass


class Settings:
    """The validated settings, read by section and saved to the user's file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._texts = {path: read_text(path) if path.exists() else ""}
        self._sections: dict[str, Section] = {}
        self._written: Json = {}
        self._adopt(self._texts)

    def get(self, section: type[S]) -> S:
        if section.KEY not in self._sections:
            self._sections[section.KEY] = section.model_construct()
        return cast(S, self._sections[section.KEY])

    def is_set(self, key: str) -> bool:
        """Whether a file gives this dotted key, so that it is more than a default."""
        return _dig(self._written, key) is not None

    def own(self, key: str) -> Any:
        """A dotted key's value in the user's own file, or None.

        To save a list, build on this and not on the merged value, which includes a project's.
        """
        return deepcopy(_dig(self._own, key))

    def overlay(self, path: Path, text: str) -> None:
        """Lay a project's file over the user's. Only for text that the user has trusted."""
        self._adopt(self._texts | {path: text})

    def save(self, changes: Mapping[str, object] | Mapping[Key, object]) -> None:
        """Set dotted keys in the user's file; None removes one. A refusal or failure changes nothing."""
        keys = {tuple(key.split(".")) if isinstance(key, str) else key: new for key, new in changes.items()}
        text = edited_toml(self.path, keys)
        texts = self._texts | {self.path: text}
        for unknown in _Reading(texts).unknown:
            if any(key[: len(unknown)] == unknown for key in keys):
                raise ConfigError(f"There is no setting {'.'.join(unknown)}.{_suggestion(unknown)}")
        save_text(self.path, text)
        self._adopt(texts)

    def _adopt(self, texts: dict[Path, str]) -> None:
        reading = _Reading(texts)
        self._texts, self._sections, self._written = texts, reading.sections, reading.written
        self._own = parse_toml(texts[self.path], self.path)
        self.warnings = [
            f"{reading.locate(key)}: {'.'.join(key)} is not a setting and is ignored.{_suggestion(key)}"
            for key in reading.unknown
        ]


class _Reading:
    """The config files, parsed, merged and validated.

    Messages name a key and its place, never its value, which may be secret.
    """

    def __init__(self, texts: dict[Path, str]) -> None:
        self.texts = texts
        self.written: Json = {}
        for path, text in texts.items():
            _merge(self.written, parse_toml(text, path))
        self.unknown: list[Key] = []
        known = all_sections()
        tables = {key: table for key, table in self.written.items() if key and key in known}
        if loose := {key: setting for key, setting in self.written.items() if key not in tables}:
            tables[""] = loose
        self.sections = {key: self._validate(known[key], deepcopy(table)) for key, table in tables.items()}

    def locate(self, key: Key) -> str:
        for name in reversed(key):
            pattern = re.compile(rf"(?m)^[^#\n]*(?<![\w-]){re.escape(name)}[\"']?\s*[=.\]]")
            for path, text in reversed(self.texts.items()):
                if found := pattern.search(text):
                    return f"{path}, line {text.count(chr(10), 0, found.start()) + 1}"
        return str(next(iter(self.texts)))

    def _validate(self, section: type[Section], table: Json) -> Section:
        data = {"entries": table} if section.NAMED else table
        try:
            return section.model_validate(data)
        except ValidationError as error:
            problems = error.errors(include_input=False)
        for problem in problems:
            place = problem["loc"]
            key = (*filter(None, [section.KEY]), *map(str, place[section.NAMED :]))
            where = f"{self.locate(key)}: {'.'.join(key)}"
            if problem["type"] != "extra_forbidden":
                raise ConfigError(f"{where}: {problem['msg']}.")
            if section.STRICT or (len(key) == 1 and _loosens(key[0])):
                raise ConfigError(f"{where} is not a setting.{_suggestion(key)}")
            self.unknown.append(key)
            if len(self.unknown) > MOST_UNKNOWN:
                raise ConfigError(
                    f"{self.locate(key)}: there are over {MOST_UNKNOWN} keys that are not settings. "
                    "Check that this is the right file."
                )
            holder = data
            for step in place[:-1]:
                holder = holder[step]  # type: ignore[index]
            del holder[str(place[-1])]
        return section.model_validate(data)


def _dig(table: object, key: str) -> object:
    for name in key.split("."):
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _loosens(name: str) -> bool:
    meant = difflib.get_close_matches(
        name.lower(), [*all_sections(), *all_sections()[""].model_fields], 1, 0.75
    )
    return name in ("allowlist", "blocklist") or bool(meant and meant[0] in _GUARDS)


def _merge(base: Json, over: Json) -> None:
    for key, setting in over.items():
        if isinstance(setting, dict) and isinstance(base.get(key), dict):
            _merge(base[key], setting)
        elif key in _ADDITIVE and isinstance(setting, list) and isinstance(base.get(key), list):
            base[key] += setting
        else:
            base[key] = setting


def _suggestion(key: Key) -> str:
    names = [
        f"{table}.{name}".strip(".")
        for table, section in all_sections().items()
        for name in ("", *section.model_fields)
    ]
    close = difflib.get_close_matches(".".join(key).lower(), names, n=1)
    return f" Did you mean {close[0]}?" if close else " /config lists the settings."
