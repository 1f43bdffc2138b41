"""Recognising a tool call that a model wrote as text, because its server did not parse it."""

import re
from collections.abc import Collection

from amos_tui.tools.habits.names import tool_name

LONGEST_TEXT_CALL = 200_000
_NAME = r"([A-Za-z_][\w.-]{0,80})"
# The tokens that open a call in the chat templates of common models. No answer has another use for them.
_OPENING = re.compile(
    r"<(?:[\w-]+:)?(?:tool_?calls?|tool_use|function_?calls?|start_function_call)(?: name=[^>]*)?>"
    r"|<(?:[\w-]+:|[|｜]DSML[|｜] ?)?invoke name=|<function(?:=| name=)"
    r"|<[|｜](?:tool[_▁]calls?(?:[_▁](?:section_)?(?:begin|start))?|python_tag|python_start|START_ACTION|action_start)[|｜]?>"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|\bfunctools\[|\bto=functions\.|^\*\*\* Begin Patch$",
    re.IGNORECASE | re.MULTILINE,
)
_PAYLOAD = re.compile(
    r"""\s*(?:[\[{<"'`*]|call:|functions\.|[\w.-]+\s*(?:[\[{(<>\n]|json\b|code\b|\Z))|\s*\Z"""
)
_KEYED_NAME = re.compile(
    rf"""["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["']{_NAME}["']"""
)
_KEYED_ARGUMENTS = re.compile(r"""["'](?:arguments|parameters|args|input|action_input|tool_input)["']\s*:""")
# Forms with no token of their own. They count only for a tool's name, at the start of the last part.
_PLAIN_FORMS = re.compile(
    rf"\[?(?:print\()?{_NAME}\(\s*(?:\w+\s*=|\{{).*\)\]?\Z|<{_NAME}>\s*<\w+>.*</\2>\Z"
    rf"|Action: *{_NAME}\s+Action Input:.*|{_NAME}\s*\{{\s*\".*\}}\Z",
    re.DOTALL,
)
_FENCED = re.compile(r"(?s)```([\w-]*)(.*?)(?:```|\Z)")
_PART_START = re.compile(r"\A|(?<=\n)(?=[\[{<]|Action:)|(?<=\n\n)")
_MOST_PARTS = 40


def written_call(answer: str, tools: Collection[str]) -> str | None:
    """The tool that an answer tries to call, or "a tool". An example inside an explanation is no call."""
    answer = answer.strip()[:LONGEST_TEXT_CALL]
    prose = re.sub(r"(?<!`)`[^`\n]+`", "code", _FENCED.sub("```", answer))
    candidates = [prose]
    last = next(reversed(list(_FENCED.finditer(answer))), None)
    if last and (
        last[1] in ("tool_code", "tool_call")
        or (last.end() == len(answer) and _leads_in(answer[: last.start()]))
    ):
        candidates.append(last[2].strip())
    for text in candidates:
        if name := _tagged(text, tools) or _untagged(text, tools):
            return name
    return None


def _leads_in(before: str) -> bool:
    """Whether the words before a closing block announce an action, rather than explain something."""
    return not before.strip() or bool(
        re.search(r"(?i)\b(I'll|I’ll|I will|I need to|let me|let's)\b", before[-300:])
    )


def _tagged(text: str, tools: Collection[str]) -> str | None:
    for found in _OPENING.finditer(text):
        if _PAYLOAD.match(text, found.end()):
            if found[0].startswith("***"):
                return "apply_patch"
            words = re.findall(r"[A-Za-z_][\w-]*", text[found.start() : found.end() + 300])
            return next((word for word in words if word in tools), "a tool")
    return None


def _untagged(text: str, tools: Collection[str]) -> str | None:
    for start in list(_PART_START.finditer(text))[-_MOST_PARTS:]:
        part = text[start.end() :]
        if part[:1] in "[{" and (not start.end() or part[-1:] in "]}") and _KEYED_ARGUMENTS.search(part):
            names = _KEYED_NAME.findall(part[:300] + part[-300:])
        else:
            names = [name for name in found.groups() if name] if (found := _PLAIN_FORMS.match(part)) else []
        if known := [name for given in names if (name := tool_name(given, tools)) in tools]:
            return known[0]
    return None
