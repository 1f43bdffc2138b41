"""Classifying a submitted draft as a prompt, a slash command or a shell command."""

from typing import Literal

from amos_tui.commands.registry import is_command
from amos_tui.schema.drafts import TYPED, Draft

Kind = Literal["prompt", "command", "shell"]


def kind_of(draft: Draft) -> Kind:
    """Whether a draft is a prompt, a slash command or a shell command.

    A pasted `!` is text, and so is a pasted `/`, unless the paste is one short line.
    """
    text = draft.text
    if text.startswith("!") and draft.origins[0] == TYPED and not text.startswith("!["):  # a Markdown image
        return "shell"
    if is_command(text):
        one_line = "\n" not in text.strip() and not draft.is_big_paste
        return "command" if one_line or draft.origins[text.index("/")] == TYPED else "prompt"
    return "prompt"
