"""Splitting a command line into its simple commands, with a full bash parser."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_CONTAINERS = {"program", "list", "pipeline", "redirected_statement", "negated_command", "subshell"}
_LITERALS = {"word", "number", "raw_string", "string", "string_content", "concatenation", "command_name"}
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_BETWEEN_WORDS = re.compile(rb"([ \t]|\\\n)+")
_BETWEEN_PARTS = re.compile(rb"([ \t\n]|\\\n)*")


@dataclass
class Word:
    """One word of a command. `text` is the word without its quotes."""

    text: str
    source: str  # as it was written, with its quotes
    is_pattern: bool = False  # the shell will expand it to file names


@dataclass
class Script:
    """A parsed command line: its simple commands, and the files that it redirects from and to."""

    commands: list[list[Word]] = field(default_factory=list)
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    appended: list[Word] = field(default_factory=list)  # of the outputs
    unclear: str = ""  # what makes its effect depend on more than the words above


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(command: str) -> Script:
    from tree_sitter import Parser  # loaded with the first command

    source = command.encode()
    root = Parser(_bash()).parse(source).root_node
    script = Script()
    # The parser and bash disagree about these, and a disagreement could hide a command.
    if root.has_error or re.search(r"[\x00-\x08\x0b-\x1f]|[^ \t]\\\n|\n\\", command):
        script.unclear = "syntax that the parser cannot follow"
    pending = [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.named_children)
        if _skips_text(node, source):
            script.unclear = script.unclear or "syntax that the parser cannot follow"
        if node.type == "command":
            words = [child for child in node.named_children if child.type in _LITERALS]
            script.commands.append([_word(child, script) for child in words])
        elif node.type == "file_redirect":
            _redirect(node, script)
        elif node.type not in _CONTAINERS | _LITERALS | {"comment", "file_descriptor"}:
            script.unclear = script.unclear or node.type.replace("_", " ").replace("simple ", "")
    return script


def first_error_line(script: str) -> int | None:
    """Where a shell script stops parsing, from 1."""
    from tree_sitter import Parser

    node = Parser(_bash()).parse(script.encode()).root_node
    if not node.has_error:
        return None
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    return node.start_point[0] + 1


def _skips_text(node: "Node", source: bytes) -> bool:
    """Whether the parser skipped text in this node that is a word to bash, or split a word in two."""
    if node.type not in _CONTAINERS | {"command", "file_redirect"}:
        return False
    parts = node.children
    start, end = (0, len(source)) if node.type == "program" else (node.start_byte, node.end_byte)
    starts, ends = [part.start_byte for part in parts], [part.end_byte for part in parts]
    gaps = [source[left:right] for left, right in zip([start, *ends], [*starts, end], strict=True)]
    if node.type == "command":
        return not all(part.is_named for part in parts) or not all(map(_BETWEEN_WORDS.fullmatch, gaps[1:-1]))
    return not all(map(_BETWEEN_PARTS.fullmatch, gaps))


def _redirect(node: "Node", script: Script) -> None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    words = [_word(child, script) for child in node.children_by_field_name("destination")]
    if len(words) != 1:  # bash passes the further words to the command
        script.unclear = script.unclear or "arguments after a redirection"
    elif "&" in operator[1:]:  # bash expands the word after `>&` twice, unless it is a number
        if not re.fullmatch(rb"\d*[<>]& *\d+", node.text or b""):
            script.unclear = script.unclear or "an unusual redirection"
    elif words[0].text != "/dev/null":
        (script.inputs if operator == "<" else script.outputs).append(words[0])
        script.appended += words[: ">>" in operator]


def _word(node: "Node", script: Script) -> Word:
    raw = (node.text or b"").decode()
    bare = _QUOTED.sub("", raw)
    text = _QUOTED.sub(_unquoted, raw)
    if re.search(r"""['"\\ \t\n;&|()<>]""", bare):
        script.unclear = script.unclear or "unusual quoting"
    live = re.sub(r"\\.|'[^']*'|(\"(?:[^\"\\]|\\.)*\")", lambda m: re.sub(r"\\.", "", m[1] or ""), raw)
    if re.search(r"`|\$(?![\"|)]|$)", live) or re.search(r"\$|\{.*(,|\.\.).*\}|^~[-+\d]|=(.*:)?~", bare):
        script.unclear = script.unclear or "expansion"
    return Word(text, raw, is_pattern=bool(re.search(r"[*?\[]", bare)))


def _unquoted(found: re.Match[str]) -> str:
    quote, inner = found[0][0], found[0][1:]
    if quote == '"':
        return re.sub(r"""\\([$`"\\])|\\\n""", r"\1", inner[:-1])
    return inner[:-1] if quote == "'" else inner.strip("\n")
