"""Text as Markdown, which is how editors draw all that an agent says."""

from amos_tui.schema.text import fenced


def in_syntax(text: str, syntax: str) -> str:
    return text if syntax == "markdown" else fenced(text, syntax)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
