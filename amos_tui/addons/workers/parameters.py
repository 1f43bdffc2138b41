"""A worker's parameters: their values, the files among them, and their place in the prompt."""

import math
import re
from collections.abc import Mapping, Sequence

from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.format.shape import Artifact, Parameter
from amos_tui.addons.workers.sources.preflight import structure_problem
from amos_tui.addons.workers.sources.reading import TABLES, media_type, type_fits
from amos_tui.schema.errors import UsageError

_PLACEHOLDER = re.compile(r"\{\{\s*params\.([a-z][a-z0-9_]*)\s*\}\}", re.IGNORECASE)
_TRUTHS = dict.fromkeys(("true", "yes", "y", "on", "1"), "true") | dict.fromkeys(
    ("false", "no", "n", "off", "0"), "false"
)
_FORMS = {
    "number": (
        r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
        "a number such as 1250.5, with no thousands separator",
    ),
    "email": (r"[^@\s]+@[^@\s]+\.[^@\s]+", "an email address"),
    "url": (r"https?://[^\s/]+\S*", "a URL that starts with https:// or http://"),
}


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Fill `{{params.NAME}}` placeholders, in one pass. One with no value stays as it is."""
    by_name = {name.lower(): given for name, given in values.items()}
    return _PLACEHOLDER.sub(lambda found: by_name.get(found[1].lower(), found[0]), text)


def default_of(parameter: Parameter) -> str:
    return "" if parameter.default is None else as_text(parameter.default)


def value_of(parameter: Parameter, given: str) -> str:
    """A parameter's checked value as the prompt shows it, or "" if there is none. Raises UsageError."""
    if not (text := given.strip() or default_of(parameter)):
        if parameter.required:
            raise UsageError("is required.")
        return ""
    if parameter.type in ("boolean", "select"):
        options = {option.label.lower(): option.value for option in parameter.options}
        options |= {option.value.lower(): option.value for option in parameter.options}
        options = _TRUTHS if parameter.type == "boolean" else options
        if text in options.values():
            return text
        if text.lower() not in options:
            raise UsageError(f"must be one of {', '.join(dict.fromkeys(options.values()))}, not {text}.")
        return options[text.lower()]
    form, meaning = _FORMS.get(parameter.type, (r"(?s).*", ""))
    if not re.fullmatch(form, text) or (parameter.type == "number" and not math.isfinite(float(text))):
        raise UsageError(f"must be {meaning}, not {text}.")
    return as_text(float(text)) if parameter.type == "number" and not text.isdigit() else text


def check_kind(artifact: Artifact, name: str) -> None:
    kind = (
        "image"
        if media_type(name).startswith("image/")
        else "table"
        if name.lower().endswith(TABLES)
        else None
    )
    if not type_fits(name, media_type(name), artifact.accepts):
        raise UsageError(f"takes {', '.join(artifact.accepts)}, and {name} is none of those.")
    if "image" in (kind, artifact.kind) and kind != artifact.kind:
        raise UsageError(f"must be of the kind {artifact.kind}, and {name} is not.")


def check_structure(artifact: Artifact, name: str, found: Sequence[str]) -> None:
    """Raise UsageError unless the file has the structure that the parameter asks for.

    Each required line must appear whole inside one of the file's, so columns must be adjacent and in order.
    """
    lines, problems = [" ".join(line.lower().split()) for line in found], []
    for wanted in artifact.structure:
        piece = re.escape(" ".join(wanted.lower().split()))
        edges = r"(?!(?<=[a-z0-9_])[a-z0-9_])"
        if not any(re.search(edges + piece + edges, line) for line in lines):
            # A sheet's columns can meet a line that names no sheet.
            alike = [*found, *(re.sub(r'^Sheet ".*" columns:', "Columns:", line) for line in found)]
            problems.append(
                structure_problem(wanted, alike) or f"needs “{wanted}” side by side, in that order."
            )
    if problems:
        raise UsageError(f"cannot use {name}, which {' It '.join(problems)}")
