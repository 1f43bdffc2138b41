"""Classifying a submitted draft as a prompt, a slash command or a shell command."""

import re
from typing import Literal

from amos_tui.commands.registry import is_command
from amos_tui.schema.drafts import TYPED, Draft, typed

Kind = Literal["prompt", "command", "shell"]
_PROSE = re.compile(r"\n|`|\*\*\w[^*]*\w\*\*|\]\(")


def kind_of(draft: Draft) -> Kind:
    """Whether a draft is a prompt, a slash command or a shell command.

    A pasted `!` is text, and so is a pasted `/`, unless the paste is one short line.
    """
    text = draft.text
    if (
        text.startswith("!") and draft.origins[0] == TYPED and not text.startswith(("![", "!!!"))
    ):  # as in Markdown
        return "shell"
    if is_command(text):
        one_line = "\n" not in text.strip() and not draft.is_big_paste
        return "command" if one_line or draft.origins[text.index("/")] == TYPED else "prompt"
    return "prompt"


def kind_of_argument(text: str) -> Kind:
    """The same for a script's argument, which may be a whole file. Only one line without Markdown goes to the shell."""
    kind = kind_of(typed(text))
    return "prompt" if kind == "shell" and _PROSE.search(text.strip()) else kind
