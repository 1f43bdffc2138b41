"""The format's screen of a capsule's code. It is no sandbox, and nothing relies on it for safety.

The format matches its rules against raw text. Here they are matched against what Python would run, so a comment or
a string breaks none.
"""

import ast
import re
import warnings

from amos_tui.addons.workers.format.member import need

IMPORTS = (
    "calendar collections copy csv dataclasses datetime decimal enum fractions functools itertools json math "
    "operator re statistics string typing unicodedata"
)
_FORBIDDEN = {
    "no_network": r"\b(requests|urllib|httpx|aiohttp|socket|ftplib|smtplib|telnetlib)\b|https?://",
    "no_process": r"\b(subprocess|os\.system|os\.popen)\b|\b(pty|commands)\.",
    "no_dunder_escape": r"\b__\w+__\b",
    "no_dynamic_code": r"\b(eval|exec|compile|__import__|globals|locals|vars|breakpoint|[gs]etattr|delattr"
    r"|attrgetter|methodcaller)\s*\(",
    "no_secrets": r"\b(os\.environ|getenv|password|secret|api[_-]?key|access[_-]?token)\b",
    "no_runtime_introspection": r"\b(_?sys|bltns|builtins|importlib|pkgutil|inspect|(gi|cr|ag|tb)_frame"
    r"|f_globals|f_locals)\b",
    "no_filesystem": r"\b(pathlib|shutil|tempfile)\b|\b(open|(write|read)_(text|bytes)|listdir|scandir|l?stat"
    r"|walk|chdir|mkdir|makedirs|rename|replace|unlink|remove|rmdir|rmtree|chmod|chown|(sym)?link|truncate)\s*\(",
}


def screened(source: str) -> str:
    """`source`, if it passes. Raises ValueError with the fix."""
    nodes = list(ast.walk(tree := _parsed(source)))
    for node in nodes:
        for name in _imported(node):
            need(
                name in IMPORTS.split(),
                f"remove the import of {name}, which breaks the rule imports_allowlist",
            )
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            node.value = ""
    try:
        need(not (problem := broken_rule(code := ast.unparse(tree))), f"remove {problem}")
    except RecursionError:
        raise ValueError("its code is nested too deeply") from None
    need(re.search(r"(?m)^def run\(payload\):", code), "define `def run(payload):`, unannotated")
    need(any(isinstance(n, ast.Name) and n.id == "payload" for n in nodes), "the code must use its payload")
    return source


def broken_rule(text: str) -> str:
    """The first forbidden words in `text`, with their rule, or an empty string."""
    found = ((rule, re.search(pattern, text, re.IGNORECASE)) for rule, pattern in _FORBIDDEN.items())
    return next((f"{words[0]!r}, which breaks the rule {rule}" for rule, words in found if words), "")


def _parsed(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of "\\d" in a plain string
            return ast.parse(source)
    except SyntaxError as error:
        raise ValueError(f"it is not Python: {error.msg}, on line {error.lineno}") from None
    except (RecursionError, MemoryError):
        raise ValueError("its code is nested too deeply") from None


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return ["." if node.level else (node.module or "").partition(".")[0]]
    return [alias.name.partition(".")[0] for alias in node.names] if isinstance(node, ast.Import) else []
