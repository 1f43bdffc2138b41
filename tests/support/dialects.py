"""Each API's rules for a request, and its events for a reply."""

import functools
import hashlib
import json
import re
import uuid

from jsonschema import Draft202012Validator

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


PIECE = 8  # characters in one event


def pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def calls_of(say):
    for name, arguments, *given in say.calls:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield given[0] if given else f"call_{uuid.uuid4().hex[:12]}", name, text


def counts(request, say):
    return say.input_tokens or len(request.body) // 4, 1 + len(say.text) // 4


def check_tools(tools, schema_key):
    names = [tool["name"] for tool in tools]
    assert len(set(names)) == len(names), "tool names must be unique"
    for tool in tools:
        assert NAME.fullmatch(tool["name"]), f"invalid tool name {tool['name']}"
        assert tool.get(schema_key, {"type": "object"}).get("type") == "object", (
            "a tool's schema must be an object"
        )
        check_schema(json.dumps(tool.get(schema_key, {})))


@functools.cache
def check_schema(text):
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert meta.is_valid(json.loads(text)), "JSON schema is invalid. It must match JSON Schema draft 2020-12"


def check_pairs(steps):
    """`steps` are ("call" | "result" | "other", id), in order."""
    waiting, seen = set(), set()
    for kind, call_id in steps:
        if kind == "call":
            assert call_id and call_id not in seen, f"missing or repeated call id {call_id!r}"
            waiting.add(call_id)
            seen.add(call_id)
        elif kind == "result":
            assert call_id in waiting, f"result {call_id} answers no call"
            waiting.remove(call_id)
        else:
            assert not waiting, f"calls without results: {waiting}"
    assert not waiting, f"calls without results: {waiting}"


def check_chat(body):
    check_tools([tool["function"] for tool in body.get("tools", ())], "parameters")
    steps = []
    for message in body["messages"]:
        assert message["role"] in ("system", "user", "assistant", "tool"), "unknown role"
        assert message.get("content") or message.get("tool_calls"), "empty message"
        steps.append(("result", message["tool_call_id"]) if message["role"] == "tool" else ("other", None))
        for made in message.get("tool_calls", ()):
            json.loads(made["function"]["arguments"])
            steps.append(("call", made["id"]))
    check_pairs(steps)
    assert body["messages"][-1]["role"] != "assistant", "the last message must not be the assistant's"


def chat_events(request, say):
    def chunk(delta, finish=None):
        return {
            "model": request.json["model"],
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(say.reasoning))
    yield from (chunk({"content": piece}) for piece in pieces(say.text))
    for index, (call_id, name, arguments) in enumerate(calls_of(say)):
        yield chunk(
            {"tool_calls": [{"index": index, "id": call_id, "type": "function", "function": {"name": name}}]}
        )
        for piece in pieces(arguments):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, say.finish or ("tool_calls" if say.calls else "stop"))
    used, made = counts(request, say)
    usage = {
        "prompt_tokens": used,
        "completion_tokens": made,
        "prompt_tokens_details": {"cached_tokens": say.cached},
    }
    yield {"choices": [], "usage": usage if say.usage else None}


def check_responses(body):
    check_tools(body.get("tools", ()), "parameters")
    steps = []
    for item in body["input"]:
        if item.get("type") == "reasoning":
            assert item.get("encrypted_content") == f"sealed-{body['model']}", "reasoning cannot be decrypted"
        elif item.get("type") in ("function_call", "function_call_output"):
            steps.append(("call" if item["type"] == "function_call" else "result", item["call_id"]))
        elif "role" in item:
            wanted = (
                ("output_text", "refusal") if item["role"] == "assistant" else ("input_text", "input_image")
            )
            parts = () if isinstance(item["content"], str) else item["content"]
            assert all(part["type"] in wanted for part in parts), "wrong content type for the role"
            steps.append(("other", None))
    if not body.get("previous_response_id"):
        check_pairs(steps)


def responses_events(request, say):
    model, items = request.json["model"], []
    response = {"id": f"resp_{uuid.uuid4().hex}", "model": model}
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
    if say.reasoning:
        yield from (
            {"type": "response.reasoning_summary_text.delta", "delta": p} for p in pieces(say.reasoning)
        )
        summary = [{"type": "summary_text", "text": say.reasoning}]
        items.append(
            {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": f"sealed-{model}"}
        )
    if say.text:
        yield from ({"type": "response.output_text.delta", "delta": piece} for piece in pieces(say.text))
        items.append(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": say.text}]}
        )
    for call_id, name, arguments in calls_of(say):
        items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments})
        added = items[-1] | {"arguments": ""}
        yield {"type": "response.output_item.added", "output_index": len(items) - 1, "item": added}
    yield from (
        {"type": "response.output_item.done", "output_index": n, "item": i} for n, i in enumerate(items)
    )
    used, made = counts(request, say)
    usage = {
        "input_tokens": used,
        "output_tokens": made,
        "input_tokens_details": {"cached_tokens": say.cached},
    }
    status = "incomplete" if say.finish == "length" else "completed"
    response |= {"status": status, "output": items, "usage": usage if say.usage else None}
    yield {"type": f"response.{status}", "response": response}


def signature(body, messages):
    """Thinking is bound to the model and to everything before it, but not to where the cache is marked."""
    bound = [body["model"], body.get("system"), body.get("tools"), messages]
    return hashlib.sha256(
        re.sub(r'"cache_control": {.*?}, ', "", json.dumps(bound, sort_keys=True)).encode()
    ).hexdigest()


def check_messages(body):
    assert body.get("max_tokens"), "max_tokens is required"
    assert not {"temperature", "top_p", "top_k"} & body.keys(), "sampling parameters were removed"
    check_tools(body.get("tools", ()), "input_schema")
    messages, steps = body["messages"], []
    assert messages[-1]["role"] == "user" or "compaction" in body, "the last message must be the user's"
    for index, message in enumerate(messages):
        assert message["content"], "empty message"
        for block in message["content"]:
            if block["type"] == "tool_use":
                assert NAME.fullmatch(block["id"]) and isinstance(block["input"], dict), "invalid tool_use"
                steps.append(("call", block["id"]))
            elif block["type"] == "tool_result":
                steps.append(("result", block["tool_use_id"]))
            elif block["type"] == "thinking":
                assert block["signature"] == signature(body, messages[:index]), (
                    "bound to a different conversation"
                )
            else:
                assert block["type"] != "text" or block["text"].strip(), "text blocks must not be empty"
                steps.append(("other", None))
    check_pairs(steps)


def messages_events(request, say):
    body, (used, made) = request.json, counts(request, say)
    usage = {"input_tokens": used - say.cached, "cache_read_input_tokens": say.cached, "output_tokens": 1}
    yield {"type": "message_start", "message": {"model": body["model"], "usage": usage if say.usage else {}}}
    blocks = []
    if say.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(say.reasoning)]
        deltas.append({"type": "signature_delta", "signature": signature(body, body["messages"])})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if say.text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(say.text)])
        )
    for call_id, name, arguments in calls_of(say):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if say.finish == "length" else say.finish or ("tool_use" if say.calls else "end_turn")
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop},
        "usage": {"output_tokens": made} if say.usage else {},
    }
    yield {"type": "message_stop"}


CHECKS = {"chat": check_chat, "responses": check_responses, "messages": check_messages}
EVENTS = {"chat": chat_events, "responses": responses_events, "messages": messages_events}
