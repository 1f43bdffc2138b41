"""Which of a worker's tools a model means by a name that is not quite right."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from amos_tui.tools.habits.names import bare_name

_SEPARATOR = re.compile(r"_+(?:dot|col)_+|[:/]", re.IGNORECASE)


def readings(given: str, names: Collection[str]) -> list[str]:
    """The names that differ from `given` only in case and separators, or else by a provider's prefix."""
    wanted = _plain(given)
    return [name for name in names if _plain(name) == wanted] or [
        name for name in names if _plain(_SEPARATOR.sub(".", name).rpartition(".")[2]) == wanted
    ]


def resembling(given: str, names: Collection[str]) -> list[str]:
    """The names that `given` may have been meant for. That is a guess, so nothing runs on it."""
    close = get_close_matches(_plain(given), list(map(_plain, names)), cutoff=0.75)
    return readings(given, names) or [name for name in names if _plain(name) in close]


def _plain(name: str) -> str:
    return bare_name(_SEPARATOR.sub(".", name))
