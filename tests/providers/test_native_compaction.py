import pytest
from msgspec.structs import replace

from amos_tui.agent.vendor_compaction import compact_natively
from amos_tui.schema.errors import ProviderError, UsageError
from amos_tui.schema.events.calls import CallEnded, RequestSent
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.models import ModelRequest
from tests.providers.vendor_servers import connect
from tests.support.compaction import serve_compaction
from tests.support.driving import logged

both = pytest.mark.parametrize("vendor", ["openai", "anthropic"])
HISTORY = ModelRequest(
    instructions="Be brief.",
    messages=[
        Message(role="user", text="What is in a.txt? The key is sk-known-CANARY."),
        Message(role="assistant", text="", calls=(ToolCall(id="c1", name="read_file", arguments="{}"),)),
        Message(role="tool", text="a long old result", call_id="c1"),
        Message(role="assistant", text="Alpha."),
    ],
)


@pytest.fixture
async def bench(open_bench, home, server, vendor):
    connect(home, {vendor: server})
    opened = await open_bench(base_url=None, model=None)
    opened.secrets.add("known", "sk-known-CANARY")
    return opened


async def carry_on(bench, target, *messages):
    request = ModelRequest(
        instructions="Be brief.", messages=[*messages, Message(role="user", text="And now?")]
    )
    intent = RequestSent(target=target, purpose="test", estimated_input_tokens=1)
    return await bench.caller.call(bench.session, intent, request)


@both
async def test_the_result_is_booked_and_replayed_only_to_its_owner(bench, server, vendor):
    asked, target = serve_compaction(server, "They read a.txt.", tokens=40), bench.connectors.active()
    done = await compact_natively(bench.caller, bench.session, target, HISTORY, 100)
    (call,) = await logged(bench, CallEnded)
    assert (call.purpose, call.status, call.usage.output) == ("compactor", "completed", 40)
    assert call.usage.input and call.cost and 40 < done.tokens < 120
    assert "a long old result" in str(asked) and "CANARY" not in str(asked)

    await carry_on(bench, target, Message(role="user", text="A pinned note."), done.message)
    assert {"openai": "sealed: They read", "anthropic": "signed: They read"}[vendor] in server.requests[
        -1
    ].text
    await carry_on(bench, replace(target, model="another"), done.message)
    assert b'"compaction"' not in server.requests[-1].body and done.message.text in server.requests[-1].text

    again = replace(HISTORY, messages=[done.message, *HISTORY.messages])
    await compact_natively(bench.caller, bench.session, target, again, 100)
    assert "They read a.txt." in str(asked[1])


@both
async def test_an_empty_result_is_a_failure_that_is_still_paid_for(bench, server):
    serve_compaction(server, None)
    with pytest.raises(ProviderError, match="returned no compaction"):
        await compact_natively(bench.caller, bench.session, bench.connectors.active(), HISTORY, 100)
    (call,) = await logged(bench, CallEnded)
    assert call.status == "failed" and call.cost


@pytest.mark.parametrize("vendor", ["groq"])
async def test_another_vendor_is_refused_before_any_request(bench, server):
    with pytest.raises(UsageError, match="only OpenAI and Anthropic"):
        await compact_natively(bench.caller, bench.session, bench.connectors.active(), HISTORY, 100)
    assert server.requests == []
