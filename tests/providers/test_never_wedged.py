"""A refusal of something in the history or the tools must not fail the prompts after it."""

import io

import PIL.Image
import pytest
from jsonschema import Draft202012Validator

from amos_tui.documents.images import fitted_image
from amos_tui.providers.failures import rejected
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.messages import Attachment, Message, Prompt, ToolSchema
from amos_tui.schema.models import ModelRequest
from amos_tui.tools.mcp.definitions import portable, schema_problem
from tests.support.driving import logged, send
from tests.support.model_server import Say, call

SECRET = "dK7x2Qm9Lw4Zt8Rb5Nv3Hc6Yp1Gs0Jf"


def refusing(server, why, status=400):
    """Makes the server refuse each request for which `why` has words."""
    usual = server.otherwise
    server.otherwise = lambda request: Say(words, status=status) if (words := why(request)) else usual


def with_images(count):
    PIL.Image.new("RGB", (8, 8)).save(packed := io.BytesIO(), "PNG")
    image = fitted_image(packed.getvalue(), "a.png")[0]
    return Prompt(
        text="See.", attachments=tuple(Attachment(name=f"{n}.png", image=image) for n in range(count))
    )


@pytest.mark.parametrize("thought", ["hm", f"is {SECRET} long?"])
async def test_a_secret_that_is_learnt_late_breaks_no_signature(thought, on, server, work):
    server.otherwise = Say("Yes.", reasoning="sure")
    server.say(Say("Yes.", reasoning=thought))
    bench = await on("anthropic")
    await send(bench, f"Is {SECRET} long enough?")
    await send(bench)
    (work / ".env").write_text(f"SECRET_KEY={SECRET}\n")
    assert [(await send(bench)).status for _ in range(2)] == ["done", "done"]
    assert SECRET not in server.requests[-1].text and server.requests[-1].text.count("\nsure") == 1


@pytest.mark.parametrize(
    ("vendor", "mark", "words"),
    [
        ("openai", b'"type":"reasoning"', "invalid_encrypted_content"),
        ("anthropic", b'"signature"', "messages.1.content.0: Invalid `signature` in `thinking` block"),
    ],
)
async def test_refused_reasoning_is_left_out_for_good(vendor, mark, words, on, open_bench, server):
    refusing(server, lambda request: mark in request.body and words)
    server.say(Say("Heron.", reasoning="hm"))
    await send(bench := await on(vendor))
    assert (await send(bench)).status == "done" and "earlier reasoning" in (await logged(bench, Noticed))[
        0
    ].text
    await bench.__aexit__()
    assert (await send(await open_bench(base_url=None, model=None, resume=True))).status == "done"
    assert len(server.requests) == 4 and "Heron." in server.requests[-1].text


@pytest.mark.parametrize(("vendor", "sent"), [("deepseek", 0), ("mistral", 8)])
async def test_a_model_is_sent_only_the_images_that_it_can_take(vendor, sent, on, server):
    await (bench := await on(vendor)).runs.send(with_images(9))
    await send(bench)
    assert [request.body.count(b"data:image") for request in server.requests] == [sent, sent]
    assert ["leaves out" in notice.text for notice in await logged(bench, Noticed)] == [True]
    assert sum(len(item.message.images) for item in bench.session.state.window.items.values()) == 9


async def test_a_request_that_is_too_many_bytes_loses_its_images(bench, server):
    refusing(server, lambda request: b"data:image" in request.body and "Too large", 413)
    assert (await bench.runs.send(with_images(1))).status == "done"


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "prompt too long; exceeded max context length by 1119 tokens"),
        (400, "Prompt exceeds max length"),
        (400, "Range of input length should be [1, 129024]"),
        (400, "Input is too long for requested model."),
        (400, "The total length of all messages is too long."),
        (413, ""),
    ],
)
async def test_each_vendors_overflow_is_recognised(status, words, bench, server):
    server.otherwise = Say(words, status=status)
    assert "--context-window" in (await send(bench)).reason


@pytest.mark.parametrize(
    ("api", "words"),
    [
        ("messages", "tools.{n}.custom.input_schema: JSON schema is invalid"),
        ("responses", "Invalid schema for function 'grep': None is not of type 'array'."),
        ("chat", "tools[0].function_declarations[{n}].parameters: unknown name"),
    ],
)
async def test_only_the_tool_whose_schema_is_refused_is_switched_off(api, words, open_bench, server):
    refusing(server, lambda r: "grep" in r.tool_names and words.format(n=r.tool_names.index("grep")))
    bench = await open_bench(api=api)
    assert [(await send(bench)).status for _ in range(2)] == ["done", "done"] and len(server.requests) == 3
    assert set(server.requests[0].tool_names) - set(server.requests[2].tool_names) == {"grep"}


def test_older_drafts_are_rewritten_and_still_take_their_arguments():
    number = {"type": "number", "minimum": 0, "exclusiveMinimum": True, "required": True}
    pair = {"type": "array", "items": [number, {"type": "string"}], "additionalItems": False}
    properties = {
        "default": pair,
        "items": {"$ref": "#/properties/default/items/0"},
        "x": {"default": {"items": [1]}},
    }
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": properties}
    assert schema_problem(schema) is None and portable(schema)["properties"]["x"] == properties["x"]
    takes = Draft202012Validator(portable(schema)).is_valid
    assert (
        takes({"default": [1, "a"], "items": 2})
        and not takes({"items": 0})
        and not takes({"default": [1, "a", 2]})
    )
    assert "invalid at" in schema_problem({"properties": {"a": {"type": "pair"}}})


@pytest.mark.parametrize(
    ("words", "cap"),
    [("`max_tokens` must be less than or equal to `8192`", 8192), ("max_tokens is too large", None)],
)
async def test_a_refused_output_cap_is_lowered(words, cap, on, server):
    refusing(server, lambda request: request.json.get("max_tokens", 0) > 8192 and words)
    assert (await send(await on("groq"))).status == "done" and server.requests[1].json.get(
        "max_tokens"
    ) == cap


async def test_a_template_that_wants_roles_in_turn_gets_them(open_bench, server):
    def in_turn(request):
        roles = [
            m["role"]
            for m in request.messages
            if m["role"] in ("user", "assistant") and "tool_calls" not in m
        ]
        sound = all((role == "user") == (n % 2 == 0) for n, role in enumerate(roles))
        return script.pop(0) if sound else Say("Conversation roles must alternate user/assistant", status=500)

    script = [
        call("list_directory"),
        Say("no", status=400),
        call("glob", pattern="*"),
        Say("Fine."),
        Say("Again."),
    ]
    server.otherwise = in_turn
    bench = await open_bench(pins=("Keep the ferns",))
    attached = Prompt(text="Sum up.", attachments=(Attachment(name="todo", text="water them"),))
    assert (await bench.runs.send(attached)).status == "failed"
    assert (await bench.runs.send(with_images(1))).text == "Fine." and (await send(bench)).text == "Again."
    assert len(server.requests) == 6 and all(
        said in server.requests[-1].text for said in ("ferns", "water them")
    )


def test_a_reference_to_nothing_is_dropped():
    given = {
        "a": {"$ref": "#/$defs/Missing"},
        "b": {"$ref": "https://example.com/b"},
        "c": {"$ref": "#/$defs/C"},
    }
    found = portable({"properties": given, "$defs": {"C": {"type": "string"}}})["properties"]
    assert found == {"a": {}, "b": {}, "c": given["c"]}


async def test_a_schema_error_that_names_no_tool_costs_only_those_that_it_may_mean(bench, server):
    words = "JSON schema conversion failed: Pattern must start with '^' and end with '$'"
    refusing(server, lambda request: "s__odd" in request.tool_names and words)
    shapes = {"s__odd": {"pattern": "a+"}, "s__fine": {}, "own": {"pattern": "^a$"}}
    tools = [
        ToolSchema(name=n, description="", parameters=portable({"properties": {"a": s}}))
        for n, s in shapes.items()
    ]
    request = ModelRequest(instructions="Hi.", messages=[Message(role="user", text="Go.")], tools=tools)
    intent = RequestSent(target=bench.connectors.active(), purpose="main", estimated_input_tokens=1)
    await bench.caller.call(bench.session, intent, request)
    assert server.requests[-1].tool_names == ["s__fine", "own"]


@pytest.mark.parametrize(
    ("status", "said", "advice"),
    [
        (400, "Blocked by policy", "/rewind"),
        (400, "gemma3:1b does not support tools", "choose a model that calls them"),
        (400, "qwen-image-7b is not for your team", "/rewind"),
        (407, "<html><title>Log in</title><style>", "a web page (Log in). That is your proxy's"),
        (429, "budget_exceeded", "Add credit"),
    ],
)
async def test_a_refusal_that_cannot_be_mended_says_what_to_do(status, said, advice, bench):
    assert advice in str(rejected(bench.connectors.active(), status, said, {}))
