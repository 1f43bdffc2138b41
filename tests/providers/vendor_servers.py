"""Each vendor's documented quirks, on a loopback server: what it refuses, and how it streams."""

import re
import uuid

import tomlkit

from tests.providers import cloud_servers
from tests.support.model_server import Handler

SKIP_SIGNATURE = "skip_thought_signature_validator"
COMMON = {"model", "stream", "messages", "tools", "tool_choice", "max_tokens", "reasoning_effort"}
OPENAPI = {"type", "description", "enum", "items", "properties", "required", "pattern"} | {
    *("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
}
PLAIN = {"role", "content", "tool_calls", "tool_call_id"}


def connect(home, servers, **settings):
    """Write a config.toml with a connector for each vendor, named after it."""
    connectors = {vendor: {"vendor": vendor, "base_url": server.url} for vendor, server in servers.items()}
    (home / "config.toml").write_text(tomlkit.dumps(settings | {"connectors": connectors}))


def replies(request):
    return [message for message in request.messages if message.get("role") == "assistant"]


def only(request, fields, in_messages=PLAIN, in_calls=frozenset({"id", "type", "function"})):
    assert request.api == "chat", "no such API"
    assert not request.json.keys() - fields, f"unknown fields {request.json.keys() - fields}"
    for message in request.messages:
        assert not message.keys() - in_messages, f"unknown fields {message.keys() - in_messages}"
        assert all(made.keys() <= in_calls for made in message.get("tool_calls", ())), (
            "unknown field in a call"
        )


def deltas(events):
    """Each chunk, with its delta and its choice."""
    for event in events:
        choice = (event["choices"] or [{}])[0]
        yield event, choice.get("delta", {}), choice


def check_openai(request):
    assert request.api == "responses" and request.json["store"] is False
    assert "temperature" not in request.json and request.json.get("max_output_tokens", 16) in range(
        16, 128_001
    )
    assert request.json.get("reasoning", {}).get("effort") not in ("none", "minimal"), (
        "Astra has no such effort"
    )


def check_anthropic(request):
    assert request.api == "messages" and request.headers["anthropic-version"]
    assert request.json["max_tokens"] <= 128_000, "max_tokens is above the model's limit"


def check_openapi(schema):
    """Google's subset."""
    if "anyOf" in schema:
        assert len(schema) == 1, "When using any_of, it must be the only field set"
    else:
        assert schema["type"] in ("string", "integer", "number", "boolean", "array", "object")
        assert schema.keys() <= OPENAPI, f"Unknown name {schema.keys() - OPENAPI}"
        assert schema["type"] != "array" or schema["items"], "items: missing field"
        assert all(one and isinstance(one, str) for one in schema.get("enum", ())), "enum: only for strings"
        assert set(schema.get("required", ())) <= set(schema.get("properties", ())), "property is not defined"
    inner = [*schema.get("anyOf", ()), *schema.get("properties", {}).values(), schema.get("items")]
    for one in inner[: None if "items" in schema else -1]:
        check_openapi(one)


def check_gemini(request):
    for tool in request.json.get("tools", ()):
        if "parameters" in tool["function"]:
            assert tool["function"]["parameters"]["properties"], "should be non-empty for OBJECT type"
            check_openapi(tool["function"]["parameters"])
    assert all(message.get("content") != "" for message in request.messages), "it must have a text parameter"
    only(request, COMMON | {"stream_options"}, in_calls={"id", "type", "function", "extra_content"})
    for first, *_ in filter(None, (message.get("tool_calls") for message in replies(request))):
        signature = first.get("extra_content", {}).get("google", {}).get("thought_signature")
        assert signature in (f"signed for {request.headers['host']}", SKIP_SIGNATURE), (
            "missing thought_signature"
        )


def gemini_events(request, events):
    """Whole calls without index or id, the signature in a delta of its own, and thinking outside the output."""
    calls = []
    for event, delta, choice in deltas(events):
        delta.pop("reasoning_content", None)
        for piece in delta.pop("tool_calls", ()):
            if "id" in piece:
                calls.append(
                    {"id": "", "type": "function", "function": piece["function"] | {"arguments": ""}}
                )
            calls[-1]["function"]["arguments"] += piece["function"].get("arguments", "")
        if choice.get("finish_reason"):
            signed = {
                "extra_content": {"google": {"thought_signature": f"signed for {request.headers['host']}"}}
            }
            pieces = [calls[0], signed, *calls[1:]] if calls else []
            yield from ({"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces)
            choice["finish_reason"] = "stop"
        if usage := event.get("usage"):
            usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"] + 100
        yield event


def check_vertex(request):
    check_gemini(request)
    assert request.json["model"].startswith("google/"), "a model's id needs its publisher"


def check_room(request):
    assert request.json.get("max_tokens"), "the reply would stop at 2,048 tokens"


def check_groq(request):
    only(request, COMMON | {"stream_options"}, PLAIN | {"reasoning"})
    assert len(request.tool_names) <= 128, "too many tools"


def reasoning_field(request, events):
    for event, delta, _ in deltas(events):
        if "reasoning_content" in delta:
            delta["reasoning"] = delta.pop("reasoning_content")
        yield event


def groq_events(request, events):
    for event in reasoning_field(request, events):
        yield {"choices": [], "x_groq": {"usage": event["usage"]}} if "usage" in event else event


def check_mistral(request):
    only(request, COMMON)
    roles = [message["role"] for message in request.messages]
    assert ("tool", "user") not in zip(roles, roles[1:], strict=False), "Unexpected role 'user' after 'tool'"  # noqa: RUF007
    for made in (made for message in replies(request) for made in message.get("tool_calls", ())):
        assert re.fullmatch(r"[A-Za-z0-9]{9}", made["id"]), "an id must be 9 letters or digits"


def mistral_events(request, events):
    for event, delta, _ in deltas(events):
        if thought := delta.pop("reasoning_content", None):
            delta["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}]
        elif delta.get("content"):
            delta["content"] = [{"type": "text", "text": delta["content"]}]
        for piece in delta.get("tool_calls", ()):
            piece |= {"id": uuid.uuid4().hex[:9]} if "id" in piece else {}
        yield event


def check_grok(request):
    assert request.api == "responses" and request.json["store"] is False, "it would be kept for 30 days"


def check_deepseek(request):
    only(request, COMMON | {"stream_options"}, PLAIN | {"reasoning_content"})
    assert request.json.get("reasoning_effort", "low") in ("low", "high", "max")
    assert all("reasoning_content" in message for message in replies(request)), (
        "reasoning_content must go back"
    )


def deepseek_events(request, events):
    for event in events:
        if usage := event.get("usage"):
            usage["prompt_cache_hit_tokens"] = usage.pop("prompt_tokens_details")["cached_tokens"]
        yield event


def check_together(request):
    check_room(request)
    only(request, COMMON | {"stream_options"}, PLAIN | {"reasoning"})


def together_events(request, events):
    for event, _, choice in deltas(reasoning_field(request, events)):
        choice |= {"finish_reason": "eos"} if choice.get("finish_reason") == "stop" else {}
        yield event


def check_openrouter(request):
    fields = COMMON - {"reasoning_effort"} | {"stream_options", "reasoning", "plugins", "cache_control"}
    only(request, fields, PLAIN | {"reasoning_details"})
    assert {"id": "context-compression", "enabled": False} in request.json["plugins"], "the prompt may be cut"
    for block in (block for message in replies(request) for block in message.get("reasoning_details", ())):
        assert block["signature"] == f"signed: {block['text']}", "reasoning_details were changed"


def openrouter_events(request, events):
    thought, block = "", {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    for event, delta, choice in deltas(reasoning_field(request, events)):
        if piece := delta.get("reasoning"):
            thought += piece
            delta["reasoning_details"] = [block | {"text": piece, "signature": ""}]
        if thought and choice.get("finish_reason"):
            delta["reasoning_details"] = [block | {"signature": f"signed: {thought}"}]
        if usage := event.get("usage"):
            usage["cost"] = 0.0125
        yield event


def check_perplexity(request):
    assert request.api == "responses", "Sonar's Chat Completions are retired"
    assert not {"include", "prompt_cache_key"} & request.json.keys(), "unknown field"
    assert {item["type"] for item in request.messages} <= {"message", "function_call", "function_call_output"}
    for item in request.messages:
        assert not {"id", "status", "phase"} & item.keys(), "an output item is not an input item"
        assert item.get("role") != "assistant" or isinstance(item["content"], str), "no output_text"
        if item.get("call_id", "").startswith("signed") and item["type"] == "function_call":
            assert item["thought_signature"] == "signature", "missing thought_signature"


def perplexity_events(request, events):
    yield {"type": "response.output_item.done", "item": {"type": "search_results", "results": []}}
    for event in events:
        if usage := event.get("response", {}).get("usage"):
            usage["cost"] = {"currency": "USD", "total_cost": 0.0075}
            usage["input_tokens_details"] = {
                "cache_read_input_tokens": usage["input_tokens_details"]["cached_tokens"]
            }
        if item := event.get("item"):
            item |= {"id": "item_1", "status": "completed"}
            item |= {"thought_signature": "signature"} if item.get("call_id", "").startswith("signed") else {}
        yield event


def check_moonshot(request):
    check_compatible(request)
    assert all(message.get("reasoning_content") for message in replies(request) if "tool_calls" in message), (
        "reasoning_content is missing in assistant tool call message"
    )


def moonshot_events(request, events):
    for event in events:
        if usage := event.get("usage"):
            usage["cached_tokens"] = usage.pop("prompt_tokens_details")["cached_tokens"]
        yield event


def check_compatible(request):
    only(request, COMMON | {"stream_options"}, PLAIN | {"reasoning", "reasoning_content"})


def unchanged(request, events):
    return events


QUIRKS = {
    "openai": (check_openai, unchanged),
    "anthropic": (check_anthropic, unchanged),
    "azure": (check_openai, unchanged),
    "bedrock": (cloud_servers.check_bedrock, unchanged),
    "claude-vertex": (cloud_servers.check_claude_on_a_cloud, unchanged),
    "google": (check_gemini, gemini_events),
    "google-vertex": (check_vertex, gemini_events),
    "groq": (check_groq, groq_events),
    "mistral": (check_mistral, mistral_events),
    "grok": (check_grok, unchanged),
    "deepseek": (check_deepseek, deepseek_events),
    "together": (check_together, together_events),
    "openrouter": (check_openrouter, openrouter_events),
    "perplexity": (check_perplexity, perplexity_events),
    "moonshot": (check_moonshot, moonshot_events),
    **dict.fromkeys(["zai", "dashscope", "minimax"], (check_compatible, unchanged)),
    "ollama": (check_compatible, reasoning_field),
    "llamacpp": (check_compatible, unchanged),
    "custom": (check_compatible, unchanged),
}


def imitate(server, vendor):
    check, server.edit_events = QUIRKS[vendor]
    server.checks.append(check)
    server.RequestHandlerClass = cloud_servers.HANDLERS.get(vendor, Handler)
    if vendor in cloud_servers.PATHS:
        server.url = f"http://127.0.0.1:{server.server_port}{cloud_servers.PATHS[vendor]}"
    return server


def json_route(value, status=200):
    return lambda handler, body: (status, value)
