"""Syntax errors that a change brings in, for the languages whose parsers AMOS has anyway."""

import ast
import json
import sys
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePath
from xml.parsers import expat

from amos_tui.tools.shell.parse import first_error_line

MAX_CHECKED = 2_000_000  # characters
Problem = tuple[int | None, str]  # a line, and what is wrong there


def new_syntax_error(name: str, before: str | None, after: str) -> str:
    """A sentence about a syntax error that the change introduced, or an empty string.

    A file that did not parse before is taken to be in a dialect that we cannot judge.
    """
    language, parser = _PARSERS.get(PurePath(name).suffix.lower(), ("", None))
    if not parser or not after.strip() or len(after) > MAX_CHECKED:
        return ""
    try:
        if not (problem := parser(after)) or (before and before.strip() and parser(before)):
            return ""
    except (RecursionError, MemoryError, UnicodeError):  # too deep for the parser, or not UTF-8
        return ""
    number, what = problem
    lines = after.split("\n")
    shown = f"\n{number}\t{lines[number - 1].rstrip()}" if number and 0 < number <= len(lines) else ""
    where = f" at line {number}" if number else ""
    return f"Syntax error: {name} is now not valid {language}{where}: {what}.{shown * (len(shown) < 300)}"


def _python(text: str) -> Problem | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        return error.lineno, error.msg
    return None


def _json(text: str) -> Problem | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _toml(text: str) -> Problem | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        return None, str(error)
    return None


def _yaml(text: str) -> Problem | None:
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else None, str(error.problem)
    except yaml.YAMLError as error:
        return None, str(error).partition("\n")[0]
    return None


def _xml(text: str) -> Problem | None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        return error.lineno, expat.ErrorString(error.code)
    return None


def _shell(text: str) -> Problem | None:
    line = first_error_line(text.replace("\r\n", "\n"))
    return (
        (min(line, text.rstrip().count("\n") + 1), "it does not parse (bash -n says more)") if line else None
    )


_PARSERS: dict[str, tuple[str, Callable[[str], Problem | None] | None]] = {
    **dict.fromkeys((".py", ".pyi"), (f"Python {sys.version_info.major}.{sys.version_info.minor}", _python)),
    **dict.fromkeys((".json", ".ipynb"), ("JSON", _json)),
    **dict.fromkeys((".yaml", ".yml"), ("YAML", _yaml)),
    **dict.fromkeys((".xml", ".svg"), ("XML", _xml)),
    **dict.fromkeys((".sh", ".bash"), ("shell", _shell)),
    ".toml": ("TOML", _toml),
}
