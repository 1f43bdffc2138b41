"""Loading the custom tools of one Python file."""

import json
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import BadCallError, ConfigError
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Json
from amos_tui.tools.custom.child import Child, CodeFile
from amos_tui.tools.outside import call_summary, permission_to_run
from amos_tui.tools.pages import with_page_notice
from amos_tui.tools.tool import Action, Tool, ToolContext, ToolResult, compact_schema
from amos_tui.tools.toolbox import LOADER

LOAD_SECONDS = 30
_OUTCOMES = {
    "succeeded": Outcome(),
    "failed": Outcome(status="failed"),
    "not_started": Outcome(status="failed", completion="not_started"),
    "unknown": Outcome(status="failed", completion="unknown"),
}


async def load_tools(file: CodeFile, folder: Path, secrets: Secrets) -> list[Tool]:
    """The tools that a file defines, as a child process describes them.

    Raises ConfigError, which names the file.
    """
    reply = await Child(file, folder, secrets.child_environment()).ask({"job": "describe"}, LOAD_SECONDS)
    if "error" in reply:
        raise ConfigError(reply["error"])
    if any(declared["name"] == LOADER for declared in reply["tools"]):
        raise ConfigError(f"{file.path}: the name {LOADER} is reserved.")
    return [_tool(file, declared) for declared in reply["tools"]]


def _tool(file: CodeFile, declared: Json) -> Tool:
    name, schema = declared["name"], declared["parameters"]
    needs = (
        (permission_to_run(file.source, name, f"runs {name}, from {file.path}"),) if declared["ask"] else ()
    )

    async def prepare(raw: Json, context: ToolContext) -> Action:
        arguments = _checked(raw, schema)
        child = Child(file, context.workspace.root, context.session.secrets.child_environment())

        async def run() -> ToolResult:
            request = {"job": "tool", "function": declared["function"], "arguments": arguments}
            return _result(declared, await child.ask(request, declared["timeout"], context), child.printed)

        return Action(
            summary=_summary(declared, arguments),
            effect=declared["effect"],
            needs=needs,
            run=run,
            partial=lambda: ToolResult(content=child.printed),
        )

    return Tool(
        name=name,
        description=declared["description"],
        parameters=compact_schema(schema),
        prepare=prepare,
        source=file.source,
        deferred=declared["deferred"],
    )


def _checked(raw: Json, schema: Json) -> Json:
    """The arguments, with their names checked before the user is asked. The child checks the types."""
    known, required = schema["properties"], schema.get("required", ())
    problems = [f"{name} is missing" for name in required if name not in raw]
    problems += [f"{name} is unknown" for name in raw if name not in known]
    if problems:
        raise BadCallError(
            f"Bad arguments: {'; '.join(problems[:5])}. It takes: {', '.join(known) or 'none'}."
        )
    return {name: given for name, given in raw.items() if given is not None or name in required}


def _summary(declared: Json, arguments: Json) -> str:
    if not declared["summary"]:
        return call_summary(arguments)
    values = {
        name: about.get("default") for name, about in declared["parameters"]["properties"].items()
    } | arguments
    return one_line(
        re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), declared["summary"]), 200
    )


def _result(declared: Json, reply: Json, printed: str) -> ToolResult:
    if "error" not in reply:
        text, outcome = reply["text"], _OUTCOMES.get(reply["outcome"], _OUTCOMES["unknown"])
        outcome = replace(outcome, detail=one_line(reply["detail"], 60))
    elif "started" in reply:
        text, outcome = reply["error"], _OUTCOMES["failed" if reply["started"] else "not_started"]
    else:
        text, outcome = reply["error"], _OUTCOMES["failed" if declared["effect"] == "read" else "unknown"]
        outcome = replace(outcome, status="timed_out" if reply.get("timed_out") else "failed")
    content = f"{text}\n[It printed:]\n{printed}" if text and printed else text or printed
    result = ToolResult(content=content, data=reply.get("text"), outcome=outcome, cut=reply.get("cut", 0))
    with suppress(ValueError, RecursionError):  # not JSON, so not a page
        if declared["name"].endswith("_page"):
            return with_page_notice(declared["name"], result, json.loads(text))
    return result
