"""The Python API, and the MCP server."""

import asyncio
import json
import re
import subprocess
import sys

import pytest
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from amos_tui import api
from amos_tui.store.codec import encode
from tests.support.driving import AMOS, ROOT
from tests.support.model_server import Say, call
from tests.workers.making import TABLE, citing, definition, source, supplied, write


class Scripted:
    model, window = "scripted", 32_000

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    async def reply(self, request, sink):
        self.requests.append(request)
        if (reply := self.replies.pop(0)) is None:
            await asyncio.Event().wait()
        if isinstance(reply, str):
            sink.add_text(reply)
            return api.Reply(message=api.Message(role="assistant", text=reply))
        made = api.ToolCall(id="", name=reply[0], arguments=json.dumps(reply[1]))
        return api.Reply(message=api.Message(role="assistant", text="", calls=(made,)))


class MemoryStore:
    state = None

    async def load(self):
        return self.state

    async def save(self, state):
        self.state = state


def worker(*tools, **members):
    return api.parse(json.dumps(definition(tools, **members)))


def test_the_embedding_example_runs_without_textual_an_sdk_or_a_file(work, home):
    page = (ROOT / "docs" / "python-api.md").read_text().partition("## Workers")[2]
    code, printed = (re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("python", "text"))
    code += "import sys; assert not {'textual', 'openai', 'anthropic', 'mcp'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=work, capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", printed)
    assert [*work.iterdir(), *home.iterdir()] == []


@pytest.mark.parametrize("on_disk", [False, True])
async def test_a_paused_run_resumes_in_another_runner(work, on_disk):
    storage, events = work / "runs.db" if on_disk else MemoryStore(), []
    async with api.Runner(model=Scripted(("ask_user", {"question": "Which?"})), storage=storage) as runner:
        paused = await runner.run(worker("ask_user"), "Go.", on_event=events.append)
    async with api.Runner(model=(model := Scripted("Done.")), storage=storage) as runner:
        done = await runner.resume(paused.run_id, "This one.", on_event=events.append)
        with pytest.raises(api.AmosError, match="not paused"):
            await runner.resume(paused.run_id, "Again.")
    assert (paused.question.text, done.text, done.run_id) == ("Which?", "Done.", paused.run_id)
    assert [event["type"] for event in events] == [
        "started",
        "tool_start",
        "tool_complete",
        "paused",
        "started",
        "token",
        "done",
    ]
    assert [message.role for message in model.requests[0].messages] == ["user", "assistant", "tool", "user"]
    assert events[-1]["totalTokens"] is None and events[-1]["llmCalls"] == 2


async def test_an_aborted_run_returns_its_receipt():
    async with api.Runner(model=(model := Scripted(None))) as runner:
        running = asyncio.create_task(runner.run(worker()))
        while not model.requests:
            await asyncio.sleep(0.01)
        runner.abort()
        assert (await running).receipt["status"] == "cancelled"


async def test_a_hosts_faults_repeat_nothing():
    class Broken:
        async def save(self, receipt):
            raise OSError("full")

    async with api.Runner(model=Scripted("Done."), receipts=Broken()) as runner:
        result = await runner.run(worker(), on_event=lambda event: 1 / 0)
    assert (result.status, result.receipt["metadata"]["receiptPersistence"]) == ("done", "failed")


async def test_a_hosts_source_faces_the_same_preflight():
    class Empty:
        status = "pending"

        async def describe(self):
            return api.SourceState(
                kind="provider", revision="1", status=self.status, capabilities=("read", "cite", "sync")
            )

        async def read(self, query, limit):
            return []

    aged = source(kind="provider", freshness={"mode": "on-run", "onStale": "fail", "maxAgeSeconds": 5})
    async with api.Runner(model=Scripted(), sources={"notes": (empty := Empty())}) as runner:
        assert [gap.code for gap in await runner.check(worker(sources=[aged]))] == [
            "binding_not_ready",
            "freshness_unknown",
        ]
        empty.status = "ready"
        with pytest.raises(api.NotReadyError, match="gave nothing"):
            await runner.run(worker(sources=[source(kind="provider")]))


async def test_retrieved_context_can_be_cited_and_spans_hold_no_content(server):
    class Retriever:
        async def retrieve(self, query, limit):
            return [api.Chunk(content=f"About {query}")]

    (provider := TracerProvider()).add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
    server.say(call("query_csv", csv="zebra,b\n1,2"), citing)
    async with api.Runner(
        base_url=server.url, retriever=Retriever(), tracer=provider.get_tracer("t")
    ) as runner:
        result = await runner.run(worker("query_csv"), "zebra")
    assert supplied(server.requests[0])[0]["content"] == "About zebra" and result.receipt["citations"]
    *inner, whole = spans = exporter.get_finished_spans()
    assert [span.name for span in spans] == ["llm.call", "tool.call", "llm.call", "worker.run"]
    assert {span.parent.span_id for span in inner} == {whole.context.span_id}
    assert inner[0].attributes["agentmug.llm.model"] == "claude-sonnet-4-6"
    assert not re.search("zebra|due", "".join(span.to_json() for span in spans))


async def test_serve_mcp_offers_a_tool_for_each_valid_file(amos, server, work, home):
    write(work, ["ask_user"], parameters=[{"name": "n", "label": "N", "type": "number", "required": True}])
    write(work, file="copy.agent", parameters=[TABLE])
    (work / "broken.agent").write_text("{")
    server.say(Say(calls=[("ask_user", {"question": "Which?"})]))
    environment = {"AMOS_HOME": str(home), "PYTHONPATH": str(ROOT)}
    started = StdioServerParameters(
        command=AMOS[0], args=[*AMOS[1:], "agent", "serve-mcp", *amos.endpoint], cwd=work, env=environment
    )
    async with Client(stdio_client(started)) as client:
        tools = (await client.list_tools()).tools
        assert [(tool.name, tool.input_schema["required"]) for tool in tools] == [
            ("checker", ["message", "n"]),
            ("checker-2", ["message", "invoices"]),
        ]
        outside = await client.call_tool("checker-2", {"message": "Go.", "invoices": str(home / "a.csv")})
        assert outside.is_error and "inside" in outside.content[0].text
        assert "n (N) is required" in (await client.call_tool("checker", {"message": "Go."})).content[0].text
        paused = (await client.call_tool("checker", {"message": "Go.", "n": 3.0})).structured_content
        done = await client.call_tool(
            "checker", {"message": "This.", "_session": paused["receipt"]["metadata"]["session"]}
        )
    assert (paused["status"], done.content[0].text, done.structured_content["runId"]) == (
        "paused",
        "Done.",
        paused["runId"],
    )


async def test_the_users_caps_and_loop_guards_hold_a_hosts_run(home):
    same, events = [("query_csv", {"csv": "a\n1"})] * 16, []
    async with api.Runner(model=(model := Scripted(*same))) as runner:
        circling = await runner.run(worker("query_csv"))
    assert "No progress" in circling.reason and len(model.requests) < 10
    (home / "config.toml").write_text("[limits.run]\ncalls = 2\n")
    async with api.Runner(model=(model := Scripted(("email.send", {}), *same))) as runner:
        capped = await runner.run(worker("query_csv", "email.send"), on_event=events.append)
    assert (capped.status, len(model.requests)) == ("limit", 2)
    assert events[1]["action"] == capped.receipt["actions"][0]


async def test_a_host_may_stream_from_a_thread_and_pass_subclasses_of_str_and_int():
    class Text(str):
        pass

    class Blocking(Scripted):
        async def reply(self, request, sink):
            await asyncio.to_thread(lambda: [sink.add_text(f"{n} ") for n in range(500)])
            return api.Reply(message=api.Message(role="assistant", text=Text("Counted.")))

    events = []
    async with api.Runner(model=Blocking()) as runner:
        result = await runner.run(worker(), Text("Count."), on_event=events.append)
    assert (result.status, result.text) == ("done", "Counted.")
    assert "".join(e["content"] for e in events if e["type"] == "token").split() == list(map(str, range(500)))
    assert (
        encode({None: Text("a"), True: type("Count", (int,), {})(1), 2: 0}) == b'{"null":"a","true":1,"2":0}'
    )
