"""Credentials in a table, where the name that gives them away stands in the header."""

import csv
import re
from contextlib import suppress
from typing import NamedTuple

from amos_tui.masking.detection import is_credential
from amos_tui.masking.names import STEMS, is_secret_name

HEAD_CHARACTERS = 4000
HEAD_LINES = 6  # a title or a command's own words may come before the header
_STEM = re.compile(STEMS, re.IGNORECASE)
_HEADING = re.compile(r"[\w ()./#-]{0,40}")


class Columns(NamedTuple):
    """A table's separator, and by position the names of its columns of secrets."""

    separator: str
    names: dict[int, str]


def secret_columns(text: str) -> Columns | None:
    for line in filter(_STEM.search, text[:HEAD_CHARACTERS].lstrip("\ufeff").splitlines()[:HEAD_LINES]):
        separator = max(",;|\t", key=line.count)
        cells = _cells(line, separator)
        names = {n: cell.replace(" ", "_") for n, cell in enumerate(cells) if is_secret_name(cell)}
        if names and len(cells) > 1 and all(map(_HEADING.fullmatch, cells)):
            return Columns(separator, names)
    return None


def with_columns_masked(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The text with the credentials of such columns masked, and each of them with its name."""
    if not (columns := secret_columns(text)):
        return text, []
    lines, found = text.split("\n"), []
    for number, line in enumerate(lines):
        for position, cell in enumerate(_cells(line, columns.separator)):
            if (name := columns.names.get(position)) and is_credential(name, cell):
                lines[number] = lines[number].replace(cell.replace('"', '""'), f"[masked:{name}]")
                found.append((name, cell))
    return "\n".join(lines), found


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    return []
