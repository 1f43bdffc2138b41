"""Text as Markdown, which is how editors draw all that an agent says."""

import re


def fenced(text: str, syntax: str = "") -> str:
    """A code block that shows `text` as it is, whatever backticks it holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{syntax}\n{text.rstrip()}\n{fence}"


def in_syntax(text: str, syntax: str) -> str:
    return text if syntax == "markdown" else fenced(text, syntax)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
