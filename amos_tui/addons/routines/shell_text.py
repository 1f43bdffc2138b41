"""Templates in a shell command. Each value is quoted for the place where it stands, so it stays text."""

import re
import shlex
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from amos_tui.addons.routines.templates import BRACES, Values, text_for
from amos_tui.schema.errors import UsageError

_OPEN_QUOTE = {"word": "", "raw_string": "'", "string_content": '"'}
# Elsewhere, as in a here-document, backticks or arithmetic, quotes do not keep bash from running a value.
_SAFE_PARENTS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("command", "command_name", "concatenation", "string", "variable_assignment"),
    *("redirected_statement", "file_redirect", "herestring_redirect"),
    *("if_statement", "elif_clause", "else_clause", "for_statement", "while_statement", "do_group"),
    *("command_substitution", "test_command", "unary_expression", "binary_expression"),
}
_UNSAFE_OPENINGS = ("`", "$`", "[[", "((")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


@lru_cache(maxsize=2048)
def open_quotes(command: str) -> tuple[str, ...]:
    """The quote that is open at each template. Raises UsageError for one that cannot be quoted."""
    plain = BRACES.sub(lambda found: "x" * len(found[0]), command)
    root = Parser(Language(tree_sitter_bash.language())).parse(plain.encode()).root_node
    quotes = []
    for found in (each for each in BRACES.finditer(command) if each["name"]):
        start = len(plain[: found.start()].encode())
        node = root.descendant_for_byte_range(start, start + len(found[0]))
        escaped = command[: found.start()].endswith(("\\", "$"))
        if root.has_error or escaped or not node or node.type not in _OPEN_QUOTE or not _is_safe(node.parent):
            raise UsageError(
                f"{found[0]} stands where the shell could run it as code. "
                f"Put it in a plain word or in quotes, or set a variable first: v={found[0]}; …"
            )
        quotes.append(_OPEN_QUOTE[node.type])
    return tuple(quotes)


def fill_command(command: str, values: Values) -> str:
    """Raises UnfilledError if a template has no value."""
    quotes = iter(open_quotes(command))

    def filled(found: re.Match[str]) -> str:
        text = text_for(found, values)
        if found["literal"]:
            return text
        if "\0" in text:
            raise UsageError(f"{found[0]} holds a NUL character, which no command can take.")
        quote = next(quotes)
        return quote + _STRAY_BYTE.sub(_escaped_byte, shlex.quote(text)) + quote

    return BRACES.sub(filled, command)


def _escaped_byte(found: re.Match[str]) -> str:
    """A byte that is not UTF-8, as in an old file's name, written for a place inside single quotes."""
    return f"'$'\\x{ord(found[0]) & 0xFF:x}''"


def _is_safe(node: Node | None) -> bool:
    while node:
        if node.type not in _SAFE_PARENTS or node.children[0].type in _UNSAFE_OPENINGS:
            return False
        node = node.parent
    return True
