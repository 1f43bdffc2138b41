"""Custom slash commands: a Markdown file is a prompt, and a Python file has a function `run`."""

import re
import shlex
from pathlib import Path

from amos_tui.config.prompts import read_markdown
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value
from amos_tui.tools.custom.child import CodeFile

_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS\b|([1-9])(?![\d]|[.,]\d))")


class CustomCommand(Value):
    """A user-defined slash command. Its `body` is a prompt template or a Python file."""

    name: str
    summary: str
    usage: str
    body: str | CodeFile


def from_markdown(path: Path) -> CustomCommand:
    fields, body = read_markdown(path)
    if not body:
        raise ConfigError(f"{path} has no prompt in it.")
    hint = fields.get("argument-hint") or "[TEXT]"
    usage = " ".join(f"[{word}]" for word in hint) if isinstance(hint, list) else str(hint)  # `[a]` is YAML
    return _command(path, str(fields.get("description") or body.partition("\n")[0]), usage, body)


def from_python(file: CodeFile) -> CustomCommand:
    """The command that a Python file defines, read without running the file."""
    functions = file.functions()
    if "run" not in functions:
        raise ConfigError(f"{file.path} has no function run(text).")
    return _command(file.path, functions["run"].partition("\n")[0] or f"Run {file.path.name}", "[TEXT]", file)


def _command(path: Path, summary: str, usage: str, body: str | CodeFile) -> CustomCommand:
    if not re.fullmatch(r"\w[\w.:-]*", path.stem):
        raise ConfigError(f"{path} cannot name a command. Use letters, digits, - and _.")
    return CustomCommand(
        name=path.stem.lower(), summary=one_line(summary, 80), usage=one_line(usage, 40), body=body
    )


def fill(template: str, text: str) -> str:
    """Put a command's arguments into its prompt template.

    `$ARGUMENTS` is all the text, and `$1` to `$9` are its words. One without a word stays, since it may be a
    script's. If nothing takes the text, it goes at the end.
    """
    try:
        words = shlex.split(text)
    except ValueError:  # an apostrophe, in ordinary prose
        words = text.split()

    def given(found: re.Match[str]) -> str:
        return text if not found[1] else words[int(found[1]) - 1] if int(found[1]) <= len(words) else found[0]

    filled = _PLACEHOLDER.sub(given, template)
    return filled if filled != template else f"{template}\n\n{text}".strip()
