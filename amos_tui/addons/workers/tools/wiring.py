"""Resolves each tool that a file names to its implementation, and builds a run's toolbox."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from amos_tui.addons.workers.evidence import GivenChunks
from amos_tui.addons.workers.format.shape import RUN_CAPSULE, ToolReference
from amos_tui.addons.workers.gaps import Gap, warning
from amos_tui.addons.workers.host import Host
from amos_tui.addons.workers.sources.source import SOURCE_TOOLS
from amos_tui.addons.workers.tools import code, http, messaging, servers, web
from amos_tui.addons.workers.tools.context import BUILTIN, Maker, WorkerToolContext
from amos_tui.addons.workers.tools.names import readings
from amos_tui.addons.workers.tools.outgoing import naming_files
from amos_tui.schema.discovery import modules_of
from amos_tui.schema.errors import ToolError
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.values import Json
from amos_tui.tools.builtin.evidence import evidence_read
from amos_tui.tools.habits.calls import with_decoded_strings
from amos_tui.tools.tool import Action, Tool, ToolContext
from amos_tui.tools.toolbox import Toolbox
from amos_tui.tools.web.fetching import host_of

MAX_NAME = 64
ADDED_TOOLS = (*SOURCE_TOOLS, evidence_read.name)  # a worker gets these without naming them
# Blocking our tool blocks the worker's.
_OURS = {
    "shell.execute": "bash",
    **dict.fromkeys(("fetch_url", "web.fetch_json", web.BROWSE), "web_fetch"),
    **dict.fromkeys(web.SEARCHES, "web_search"),
}
_UNWATCHED = ("shell.execute", "invoke_agent")
_RUN_CODE = ("shell.execute", code.RUN_CODE, RUN_CAPSULE)  # a file's name must never be put into code
_ASKING = {  # the built-in tools that reach beyond the worker, besides those that send messages
    "shell.execute": "runs shell commands as you",
    "fetch_url": "fetches any public page",
    "web.fetch_json": "calls any public API",
    web.BROWSE: "reads any public page",
    **dict.fromkeys(web.SEARCHES, "searches the web, through Serper"),
    "create_reminder": "adds to your calendar file",
    "invoke_agent": "runs the other workers in its folder",
}


@dataclass(frozen=True)
class Wire:
    """A tool that the file names, with its implementation or the gap that says why it has none."""

    reference: ToolReference
    does: str  # for the user: what a call does here
    make: Maker | None = None  # None for a missing tool, and for one on a server that is yet to be started
    gap: Gap | None = None
    asks: bool = True
    watched: bool = True  # AMOS knows which files a call writes
    target: str = ""  # where every call goes, with no path that could hold a secret
    variables: Sequence[str] = ()  # its credentials

    @property
    def name(self) -> str:
        return self.reference.name

    def runs_unasked(self, mode: str) -> bool:
        """Whether the mode alone allows a tool that `asks`."""
        return mode == "auto" or (mode == "edit" and self.name == "create_reminder")


class WorkerToolbox(Toolbox):
    """A toolbox that knows a worker's tools both by their names in the file and by their wire names."""

    def __init__(self, tools: Sequence[Tool], named: Sequence[str]) -> None:
        """`named` are the names in the file. A missing tool is among them, so that no other is taken for it."""
        super().__init__(tools)
        self._names = {name: self.label(name) for name in self.tools} | {wire_name(n): n for n in named}

    def understand(self, call: ToolCall) -> ToolCall:
        """Mend a name that has only one reading, and decode the call's string arguments.

        A worker's file names its tools and their arguments, so other agents' names mean nothing here.
        """
        if (
            wire_name(call.name) not in self._names
            and len(meant := readings(call.name, self._names.values())) == 1
        ):
            call = replace(call, name=wire_name(meant[0]))
        return with_decoded_strings(call, self.tools.get(wire_name(call.name)))

    def label(self, name: str) -> str:
        return name.replace("__dot__", ".").replace("__col__", ":")

    def find(self, name: str) -> Tool:
        """Find a tool by its wire name, or by its name in the file, since a prompt uses that."""
        if wire_name(name) not in self.tools:
            answer: Json = {"error": f"Unknown tool: {self.label(name)}"}
            if wire_name(name) not in self._names:
                answer["hint"] = f"Nothing ran. Your tools are: {', '.join(self.tools) or 'none'}."
            raise ToolError(json.dumps(answer, separators=(",", ":")))
        return self.tools[wire_name(name)]


def wire_name(name: str) -> str:
    """A tool's name in a form that every provider accepts."""
    spelt = name.replace(".", "__dot__").replace(":", "__col__")
    if re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_-]{{,{MAX_NAME - 1}}}", spelt):
        return spelt
    digest = sha256(ascii(name).encode()).hexdigest()[:8]
    return f"_{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"[: MAX_NAME - 9] + f"_{digest}"


def wires(
    host: Host,
    references: Sequence[ToolReference],
    mapping: Mapping[str, str],
    own: Mapping[str, Tool],
    trusted: bool,
    no_sandbox: str,
) -> list[Wire]:
    modules_of("amos_tui.addons.workers.tools")
    # The source tools come with the sources, so a file need not name them, and may.
    named = {r.name: r for r in references if not (r.kind == "builtin" and r.name in SOURCE_TOOLS)}
    return [
        _wire(host, reference, mapping.get(name), own, trusted, no_sandbox)
        for name, reference in named.items()
    ]


def _wire(
    host: Host,
    reference: ToolReference,
    mapped: str | None,
    own_tools: Mapping[str, Tool],
    trusted: bool,
    no_sandbox: str,
) -> Wire:
    name, subject = reference.name, f"tool:{reference.name}"

    def missing(code: str, why: str, flag: str = "") -> Wire:
        message = f"The tool {name} {why}. Without it, a call answers “Unknown tool”."
        does = why if code == "server_untrusted" else f"it {why}"
        return Wire(reference, does, gap=replace(warning(code, message, subject), flag=flag))

    if mapped and mapped not in own_tools:
        message = (
            f"The tool {name} is mapped to {mapped}, which is none of your MCP or custom tools. See /tool."
        )
        return Wire(
            reference,
            f"mapped to {mapped}, which is missing",
            gap=Gap(code="tool_unmapped", message=message, subject=subject),
        )
    if {name, mapped, _OURS.get(name)} & host.switched_off:
        return missing("tool_disabled", "is one that you have blocked or disabled")
    if own := own_tools[mapped] if mapped else host.provided.get(name):
        return Wire(reference, f"your tool {own.name}", lambda worker_context: own, watched=False)
    if reference.kind == "nango" or (reference.kind == "builtin" and name not in BUILTIN):
        return missing(
            "tool_unknown", "is not one that AMOS has", f"--tool {name}=TOOL maps it to one of yours."
        )
    if reference.kind == "builtin" and name in web.SEARCHES and "web_search" not in web.web_tools(host):
        return missing("credential_missing", "needs SERPER_API_KEY, or a key saved with /external")
    if reference.kind == "builtin" and name == code.RUN_CODE and no_sandbox:
        return missing("no_sandbox", f"cannot run, as {no_sandbox}")
    variables = messaging.variables(name) if reference.kind == "builtin" else http.token_variables(reference)
    if unset := [variable for variable in variables if not os.environ.get(variable, "").strip()]:
        return missing("credential_missing", f"needs {', '.join(unset)} in the environment")
    using = f", with {', '.join(variables)}" if variables else ""
    if reference.kind == "builtin":
        does = f"sends messages{using}" if variables else _ASKING.get(name, "")
        return Wire(
            reference,
            does or ("runs Python in the sandbox" if name == code.RUN_CODE else "built in"),
            BUILTIN[name],
            asks=bool(does),
            watched=name not in _UNWATCHED,
            variables=variables,
        )
    if problem := (servers.problem if reference.kind == "mcp" else http.webhook_problem)(reference, host):
        return missing("tool_refused", problem)
    if reference.kind == "webhook":
        return Wire(
            reference,
            f"{reference.method or 'POST'} {reference.url}{using}",
            partial(http.webhook, reference),
            target=host_of(reference.url),
            variables=variables,
        )
    does = (
        servers.what_starts(reference)
        + using
        + (f", scopes {' '.join(reference.scopes)}" if reference.scopes else "")
    )
    if not trusted:
        return missing(
            "server_untrusted",
            f"{does}, once you agree to the worker",
            "Open it with /agent, or add --trust.",
        )
    target = host_of(reference.server) if "://" in reference.server else reference.server
    return Wire(reference, does, watched=False, target=target, variables=variables)


async def open_toolbox(
    worker_context: WorkerToolContext,
    source_tools: Sequence[Tool],
    wired: Sequence[Wire],
    given: GivenChunks,
    held: AsyncExitStack,
) -> Toolbox:
    """Build a run's toolbox, starting its MCP servers.

    They stop when `held` closes. Raises ConfigError if one cannot start.
    """
    usable = [wire for wire in wired if not wire.gap]
    served = await servers.connect(worker_context, [wire.reference for wire in usable if not wire.make], held)
    named, tools = [wire.name for wire in wired], []
    for wire in usable:
        tool = _named(wire.make(worker_context) if wire.make else served[wire.name], wire.reference)
        tools.append(tool if wire.name in _RUN_CODE else naming_files(tool, given, [*named, *ADDED_TOOLS]))
    if (
        tools
        or source_tools
        or worker_context.worker.definition.parameters
        or worker_context.worker.definition.inputs.accepts != ["text"]
    ):
        tools.insert(0, replace(evidence_read, prepare=_read_own_evidence))  # a long result is only previewed
    return WorkerToolbox([*source_tools, *tools], named)


def _named(tool: Tool, reference: ToolReference) -> Tool:
    description = tool.description or reference.description
    return replace(tool, name=wire_name(reference.name), description=description, deferred=False)


async def _read_own_evidence(arguments: Json, context: ToolContext) -> Action:
    if ":" in str(arguments.get("id", arguments.get("reference"))):
        raise ToolError("A worker reads only its own session's evidence.")
    return await evidence_read.prepare(arguments, context)
