"""The Responses requests that only Astra's own commands make."""

from collections.abc import Sequence

from amos_tui.providers.responses import function_tool, output_limit, user_item
from amos_tui.providers.wire import opening, part
from amos_tui.schema.events.astra import Link
from amos_tui.schema.messages import Message, ToolSchema
from amos_tui.schema.models import Target, WireRequest
from amos_tui.schema.values import Json

SOCKET_PATH = "/responses (WebSocket)"


def ask(target: Target, prompt: str) -> WireRequest:
    return _stored(target, target.effort, {}, [_said(prompt)])


def change_effort(target: Target, link: Link, effort: str, prompt: str) -> WireRequest:
    update = {"type": "configuration_update", "reasoning": {"effort": effort}}
    return _stored(
        target, link.first_effort, {"previous_response_id": link.response_id}, [update, _said(prompt)]
    )


def force_async(target: Target, tool: ToolSchema, prompt: str) -> WireRequest:
    forced = {"tools": [_as_async(tool)], "tool_choice": {"type": "function", "name": tool.name}}
    return _stored(target, target.effort, forced, [_said(prompt)])


def answer_async(target: Target, tool: ToolSchema, response_id: str, outputs: dict[str, str]) -> WireRequest:
    fields = {"tools": [_as_async(tool)], "tool_choice": "none", "previous_response_id": response_id}
    items = [
        {"type": "function_call_output", "call_id": key, "output": text} for key, text in outputs.items()
    ]
    return _stored(target, target.effort, fields, items)


def create_live(target: Target, prompt: str) -> WireRequest:
    envelope = {"type": "response.create", "store": False} | _settings(target, target.effort)
    return _wire(SOCKET_PATH, envelope, [_said(prompt)])


def steer(response_id: str, text: str) -> WireRequest:
    return _wire(SOCKET_PATH, {"type": "response.steer", "previous_response_id": response_id}, [_said(text)])


def _said(text: str) -> Json:
    return user_item(Message(role="user", text=text))


def _as_async(tool: ToolSchema) -> Json:
    return function_tool(tool) | {"async": True}


def _settings(target: Target, effort: str | None) -> Json:
    return (
        {"model": target.model}
        | output_limit(target.output_cap)
        | ({"reasoning": {"effort": effort}} if effort else {})
    )


def _stored(target: Target, effort: str | None, fields: Json, items: Sequence[Json]) -> WireRequest:
    return _wire("/responses", _settings(target, effort) | {"stream": True, "store": True} | fields, items)


def _wire(path: str, envelope: Json, items: Sequence[Json]) -> WireRequest:
    return WireRequest(path=path, opening=opening(envelope, "input"), parts=list(map(part, items)))
