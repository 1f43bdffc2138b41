"""`amos agent serve-mcp`: a tool for each worker, over stdio."""

import asyncio
import sys
from itertools import count
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from msgspec.structs import replace

from amos_tui import __version__
from amos_tui.addons.workers.export import slug
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.format.file import Worker, load
from amos_tui.addons.workers.format.javascript import as_text
from amos_tui.addons.workers.host import WorkerResult
from amos_tui.addons.workers.library import workers_in
from amos_tui.headless import exit_status
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.launch import Launch
from amos_tui.schema.text import displayable
from amos_tui.schema.values import Json
from amos_tui.session.finding import find_info
from amos_tui.wiring import new_workbench
from amos_tui.workbench.bench import Workbench

RESUME = "_session"  # no parameter can have this name


def serve(launch: Launch, path: Path) -> int:
    try:
        asyncio.run(_serve(launch, path))
    except AmosError as error:
        print(f"amos: {displayable(str(error))}", file=sys.stderr)
        return exit_status.for_error(error)
    return 0


async def _serve(launch: Launch, path: Path) -> None:
    _by_tool_name(path)  # a single file must be valid
    one_at_a_time = asyncio.Lock()

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        found = await asyncio.to_thread(_by_tool_name, path)
        return types.ListToolsResult(tools=[_tool(name, worker) for name, worker in found.items()])

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if not (worker := (await asyncio.to_thread(_by_tool_name, path)).get(call.name)):
                raise UsageError(f"Unknown tool: {call.name}")
            async with one_at_a_time:
                return await _call(bench, worker, dict(call.arguments or {}))
        except AmosError as error:
            return types.CallToolResult(
                content=[types.TextContent(text=bench.secrets.mask(str(error)))], is_error=True
            )

    server = Server("amos", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with (
        new_workbench(replace(launch, own_agent=True), Nobody()) as bench,
        stdio_server() as (incoming, outgoing),
    ):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _by_tool_name(path: Path) -> dict[str, Worker]:
    named: dict[str, Worker] = {}
    for worker in workers_in(path) if path.is_dir() else [load(path)]:
        name = slug(worker.definition.name, 48)
        numbered = (f"{name}-{number}" if number > 1 else name for number in count(1))
        named[next(free for free in numbered if free not in named)] = worker
    return named


def _tool(name: str, worker: Worker) -> types.Tool:
    definition = worker.definition
    properties: Json = {
        "message": {"type": "string", "description": definition.inputs.placeholder or "The task"}
    }
    required = ["message"]
    for parameter in definition.parameters:
        kind = parameter.type if parameter.type in ("number", "boolean") else "string"
        about = [
            parameter.label,
            parameter.description,
            "A path inside the workspace" if parameter.type == "file" else "",
        ]
        options = (
            {"enum": [option.value for option in parameter.options]} if parameter.type == "select" else {}
        )
        properties[parameter.name] = {"type": kind, "description": ". ".join(filter(None, about)), **options}
        if parameter.required and parameter.default is None and parameter.name != "message":
            required.append(parameter.name)
    if any(tool.name == "ask_user" for tool in definition.blueprint.tools):
        properties[RESUME] = {
            "type": "string",
            "description": "A paused run's session, whose question `message` answers",
        }
    schema = {"type": "object", "properties": properties, "required": required}
    return types.Tool(
        name=name, title=definition.name, description=definition.description, input_schema=schema
    )


async def _call(bench: Workbench, worker: Worker, arguments: Json) -> types.CallToolResult:
    feature, paused = bench.feature(Workers), arguments.pop(RESUME, None)
    if not isinstance(message := arguments.get("message"), str):
        raise UsageError("Give message, as a string.")
    declared = {parameter.name.lower(): parameter for parameter in worker.definition.parameters}
    values = {
        n: as_text(v) for n, v in arguments.items() if v is not None and (n != "message" or n in declared)
    }
    # The caller is a model, so it may read only what our own agent could without approval.
    for name, given in values.items():
        if (parameter := declared.get(name.lower())) and parameter.type == "file":
            path = bench.workspace.resolve(given.strip())
            if not bench.workspace.holds(path) or bench.workspace.is_secret(path):
                raise UsageError(
                    f"{name} must be a file inside {bench.workspace.root} that holds no secrets."
                )
    run_inputs = WorkerInputs(input=message, parameters=values)
    if paused:
        await bench.switch_session(await find_info(bench.store, str(paused)))
        if not (
            feature.worker_state
            and feature.worker_state.question
            and feature.worker_state.started.worker == worker.key
        ):
            raise UsageError(f"This worker has no paused run in the session {paused}.")
    result = await (feature.answer(run_inputs) if paused else feature.run(worker, run_inputs))
    if not isinstance(result, WorkerResult):
        raise AmosError(result.reason)
    receipt, text = result.receipt, "\n\n".join(filter(None, [result.text, result.footnotes, result.reason]))
    if result.question:
        text += f'\nCall again with {RESUME}="{bench.session.id}" and the answer as message.'
    data = {"runId": receipt["runId"], "status": receipt["status"], "output": result.text, "receipt": receipt}
    failed = result.status != "done" and not result.question
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=data, is_error=failed
    )
