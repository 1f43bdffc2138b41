"""Templates such as `{{param.folder}}`. A value is substituted once, and never read as a template itself."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from amos_tui.addons.routines.values import MISSING, as_text, dig
from amos_tui.schema.errors import AmosError
from amos_tui.schema.text import one_line, well_formed

FAMILIES = ("param", "map", "fold", "step", "result", "status", "skipped", "pairs")
_FAMILY = f"(?:{'|'.join(FAMILIES)})"
_NAME = rf"{_FAMILY}(?:\.[\w-]+)+"
# A stray is a name in braces that is no template, such as a misspelt one. Go's and GitHub's own are spared.
BRACES = re.compile(
    rf"""\{{\{{ (?P<literal> \{{\{{ [^{{}}]* \}}\}} ) \}}\}}
    | \{{\{{ \s* (?P<name> {_NAME} ) (?: \s+ or \s+ (?P<fallback> "[^"]*" | '[^']*' ) )? \s* \}}\}}
    | (?<!\$) \{{\{{ \s*+ (?! (?:end|else) \s* \}}\}} )
      (?P<stray> [^\W\d][\w.\[\]-]* \s* | {_FAMILY}\b [^{{}}\n]* ) \}}\}}""",
    re.VERBOSE,
)
Values = Mapping[str, Any]  # by the first two parts of a name; `why.TASK` says why a task has no output


class UnfilledError(AmosError):
    """A template has no value, so its step must not run."""


def is_template_name(name: str) -> bool:
    return re.fullmatch(_NAME, name) is not None


def stem_of(name: str) -> str:
    """A name without the parts that reach into its value."""
    return ".".join(name.split(".")[:2])


def task_named(name: str) -> str:
    """The task that a name is about, or "" if it is about none."""
    return (
        name.split(".")[1] if name.startswith(("result.", "step.", "status.", "skipped.", "pairs.")) else ""
    )


def braces_in(data: object) -> Iterator[re.Match[str]]:
    """Every template and stray in a text, or in the texts of nested lists and tables."""
    if isinstance(data, str):
        yield from (found for found in BRACES.finditer(data) if not found["literal"])
    elif isinstance(data, dict | list):
        for inner in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from braces_in(inner)


def look_up(name: str, values: Values) -> Any:
    return dig(values.get(stem_of(name), MISSING), name.split(".")[2:])


def text_for(found: re.Match[str], values: Values) -> str:
    """What stands for one match of BRACES in a step that acts. Raises UnfilledError."""
    if found["literal"]:
        return found["literal"]
    value = look_up(found["name"], values) if found["name"] else MISSING
    if value is not MISSING and value is not None:
        return as_text(value)
    if found["fallback"]:
        return found["fallback"][1:-1]
    raise UnfilledError(f"{found[0]} has no value, so nothing ran: {_why(found['name'], value, values)}")


def fill_data(data: Any, values: Values) -> Any:
    """Fill a tool's arguments. Raises UnfilledError."""
    if isinstance(data, dict):
        return {fill_data(key, values): fill_data(inner, values) for key, inner in data.items()}
    if isinstance(data, list):
        return [fill_data(inner, values) for inner in data]
    return BRACES.sub(lambda found: text_for(found, values), data) if isinstance(data, str) else data


def fill_prompt(text: str, values: Values) -> str:
    """Fill text that a model or the user reads. They can be told that a task has no output.

    Raises UnfilledError if a value lacks the part that is asked for.
    """

    def filled(found: re.Match[str]) -> str:
        if not (found["literal"] or found["fallback"]):
            if not (name := found["name"]) or stem_of(name) not in values:
                why = name and _no_output(name, values)
                return f"({why})" if why else found[0]
            if look_up(name, values) is None:
                return "null"
        return text_for(found, values)

    return well_formed(BRACES.sub(filled, text))


def _no_output(name: str, values: Values) -> str | None:
    return values.get(f"why.{task_named(name)}")


def _why(name: str | None, value: Any, values: Values) -> str:
    if name and value is None:
        return "it is null."
    if name and (stem := stem_of(name)) in values:
        part, whole = name.removeprefix(f"{stem}."), one_line(as_text(values[stem]), 160)
        return f"{part} is not in {stem}, which is “{whole}”."
    return f"{(name and _no_output(name, values)) or 'the routine has nothing of that name there'}."
