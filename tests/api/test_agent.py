"""A program's turns with the agent, and the promises that hold for them."""

import asyncio
import json
import logging
import subprocess
import threading

import psutil
import pytest

from amos_tui import api
from tests.api.conftest import of_type
from tests.extensions.conftest import write
from tests.support.driving import until
from tests.support.model_server import Say, call
from tests.support.records import files_holding

KEY = "sk-proj-Zq8vT3mB7xK2nW9pL4rD6hJ1cF5gY0aEZq8vT3mB7xK2"


async def test_turns_make_one_session_that_any_front_end_resumes(agent, server, amos, capfd):
    server.say("One.", "Two.", "Three.", "Four.")
    async with agent(pins=["Keep it short."], instructions="You sell tea.") as first:
        assert first.session_id is not None
        results = [await first.run("First"), await first.run("Second")]
        shown = await first.command("/context request")
    assert [(each.status, each.text, each.session) for each in results] == [
        ("done", "One.", first.session_id),
        ("done", "Two.", first.session_id),
    ]
    assert json.loads(shown.text) == server.requests[1].json and "You sell tea." in shown.text
    async with agent(session=first.session_id, workspace=None) as second:
        await second.run("Third")
    assert amos.run("-c", "Fourth").stdout == "Four.\n"
    assert all(words in server.requests[-1].text for words in ("First", "Three.", "Keep it short."))
    assert "You sell tea." not in server.requests[2].text and capfd.readouterr() == ("", "")


async def test_pins_hold_and_nothing_is_lost_in_a_small_window(agent, server, work):
    write(work / "a.txt", "The port is 8443.\n")
    server.say(call("read_file", file_path="a.txt"))
    events = []
    async with agent(context_window=6000, pins=["Never use port 80."]) as opened:
        for _ in range(12):
            await opened.run("Some words. " * 200, on_event=events.append)
        found = await opened.command("/context evidence search 8443")
    assert of_type(events, "compaction") and "8443" in found.text
    assert all("Never use port 80." in request.text for request in server.requests)


async def test_a_pin_and_a_command_work_during_a_run_and_a_second_prompt_is_refused(agent, server):
    server.say(Say(calls=[("glob", {"pattern": "*"})], hold=(hold := threading.Event())))
    async with agent() as opened:
        running = asyncio.create_task(opened.run("Go."))
        await until(lambda: server.requests)
        await opened.pin("Mind the gap.")
        assert "Mind the gap." in (await opened.command("/context task")).text
        with pytest.raises(api.AmosError, match="busy"):
            await opened.run("Again.")
        hold.set()
        assert (await running).usage["calls"] == 2
    assert "Mind the gap." in server.requests[1].text


async def test_the_cost_of_a_turn_includes_its_delegate_and_unknown_is_none(agent, server, home):
    prices = "prices.m = { input = 1000.0, output = 0.0 }"
    write(home / "config.toml", f'[connectors.own]\nbase_url = "{server.url}"\nmodels = ["m"]\n{prices}\n')
    server.otherwise = Say("Done.", input_tokens=1000)
    server.say(Say(calls=[("delegate", {"task": "Look."})], input_tokens=1000))
    async with agent(base_url=None, model=None) as priced, agent() as unpriced:
        first, second, unknown = await priced.run("Go."), await priced.run("Go."), await unpriced.run("Go.")
    assert (first.cost, first.usage["input"], first.models) == (pytest.approx(3), 3000, ["m"])
    assert (second.cost, unknown.cost) == (pytest.approx(1), None)
    async with agent(base_url=None, model=None, max_cost=0.01) as capped:
        assert (await capped.run("Go.")).status == "limit"


async def test_a_preset_holds_for_one_agent_and_yields_to_its_options(agent, server, home, work):
    async with agent(preset="research", pins=["Private."]) as a, agent(preset="workflow", max_steps=3) as b:
        async with agent() as c:
            reports = [await each.capabilities() for each in (a, b, c)]
        assert [(r["preset"]["active"], r["enabled"]["max_steps"]) for r in reports] == [
            ("research", 12),
            ("workflow", 3),
            ("off", 500),
        ]
        assert reports[0]["enabled"]["strategy"] == "observation-masking" and server.requests == []
        assert not any(text in json.dumps(reports) for text in ("Private.", str(work), server.url))
        server.otherwise = lambda request: call("glob", pattern=f"{len(request.body)}")
        assert (await b.run("Go.")).reason == "Reached the limit of 3 steps."
    assert not (home / "config.toml").exists()


async def test_a_prompt_is_only_text_and_files_are_attached_by_name(agent, server, work, home):
    write(work / "a b.txt", "The contents.")
    write(work / "c.txt", "Other contents.")
    write(home / "keys.toml", "")
    async with agent(mode="auto") as opened:
        for prompt in ("!touch made", "/mode plan", "See @c.txt"):
            assert (await opened.run(prompt)).text == "Done."
        await opened.run("Read it.", files=[work / "a b.txt"])
        for files, problem in (
            (["gone"], "no file gone"),
            ("c.txt", "list"),
            ([home / "keys.toml"], "own keys"),
        ):
            with pytest.raises(api.AmosError, match=problem):
                await opened.run("Read it.", files=files)
    assert "The contents." in server.requests[-1].text and "Other contents." not in server.requests[-1].text
    assert len(server.requests) == 4 and not (work / "made").exists()


async def test_a_schema_holds_for_one_turn(agent, server):
    server.say("Seven.", '```json\n{"n": 7}\n```', "Prose.")
    async with agent() as opened:
        assert (await opened.run("Count.", schema={"type": "object", "required": ["n"]})).data == {"n": 7}
        plain = await opened.run("Talk.")
        with pytest.raises(api.AmosError, match="not a JSON Schema"):
            await opened.run("Count.", schema={"type": "nonsense"})
    assert (plain.text, plain.data) == ("Prose.", None)


async def test_a_stream_is_whole_in_order_and_masked(agent, server, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.say(call("glob", pattern="*"), Say(f"The key is {KEY}", reasoning="Let me see", delay=0.002))
    async with agent() as opened, opened.stream("Go.") as stream:
        events = [event async for event in stream]
    kinds = list(dict.fromkeys(event["type"] for event in events))
    assert kinds == [
        "request",
        "usage",
        "tool_started",
        "tool_finished",
        "thinking",
        "token",
        "message",
        "done",
    ]
    assert "".join(event["text"] for event in of_type(events, "token")) == events[-1]["text"]
    assert "".join(event["text"] for event in of_type(events, "thinking")) == "Let me see"
    assert KEY[10:20] not in json.dumps(events) and not files_holding(home, KEY)


async def test_a_stream_that_cannot_begin_raises(agent):
    async with agent(base_url=None, model=None) as opened:
        with pytest.raises(api.AmosError, match="No model is set up"):
            async with opened.stream("Go.") as stream:
                await anext(stream)


async def test_a_faulty_event_callback_is_logged_and_an_async_one_is_refused(agent, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("amos_tui"), "handlers", handlers := [caplog.handler])
    async with agent() as opened:
        assert (await opened.run("Go.", on_event=lambda event: 1 / 0)).status == "done"
        with pytest.raises(api.AmosError, match="stream"):
            await opened.run("Go.", on_event=asyncio.sleep)
    assert "ZeroDivisionError" in caplog.text and logging.getLogger("amos_tui").handlers is handlers


@pytest.mark.parametrize("way", ["abort", "cancel", "abort and cancel", "leave the stream", "close"])
async def test_every_way_of_stopping_ends_the_command_and_records_it(way, agent, server, work):
    server.say(call("bash", command="echo $$ > pid; sleep 600"))

    def begun():
        return (work / "pid").exists() and (work / "pid").read_text()

    async with agent(mode="auto") as opened:
        if way == "leave the stream":
            async with opened.stream("Go."):
                await until(begun)
        else:
            running = asyncio.create_task(opened.run("Go."))
            await until(begun)
            if "abort" in way:
                opened.abort()
                await asyncio.sleep(0)
                opened.abort()
            if "cancel" in way:
                running.cancel()
            if way != "close":
                await asyncio.wait([running])
        if way != "close":
            assert not psutil.pid_exists(int(begun())) and (await opened.run("Next.")).status == "done"
    assert not psutil.pid_exists(int(begun()))
    if way != "leave the stream":
        assert running.cancelled() if "cancel" in way else (await running).status == "cancelled"
    async with agent(resume=True) as again:
        assert "Outcome still unknown" in (await again.run("Next.")).notices[0]


async def test_agents_run_side_by_side_and_leave_nothing_open(agent, server, tmp_path):
    everyone = threading.Barrier(8, timeout=30)

    async def one(number):
        def approve(approval):
            everyone.wait()
            return number % 2 == 0

        (folder := tmp_path / f"folder{number}").mkdir()
        async with agent(workspace=folder, model=f"m{number}", approve=approve) as opened:
            return (await opened.run("Go.")).models, [path.read_text() for path in folder.iterdir()]

    def reply(request):
        wrote = request.messages[-1]["role"] == "tool"
        return "Done." if wrote else call("write_file", file_path="a", content=request.json["model"])

    server.otherwise = reply
    assert await asyncio.gather(*map(one, range(8))) == [
        ([f"m{number}"], [] if number % 2 else [f"m{number}"]) for number in range(8)
    ]
    assert [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))] == []
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_an_agent_in_a_worktree_leaves_the_checkout_alone(agent, server, work):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init"], [*identity, "commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=work, check=True, capture_output=True)
    server.say(call("write_file", file_path="a.txt", content="new"))
    async with agent(worktree="one", mode="edit") as opened:
        await opened.run("Go.")
        assert (opened.folder / "a.txt").read_text() == "new" and not (work / "a.txt").exists()


async def test_a_project_s_code_waits_for_trust_and_reaches_no_other_agent(agent, server, work):
    write(work / ".amos/tools/t.py", "def theirs() -> str: ...\n")
    async with agent(trust=True) as trusting, agent() as wary:
        await trusting.run("Go.")
        assert "not trusted" in (await wary.run("Go.")).notices[0]
    assert ["theirs" in request.tool_names for request in server.requests] == [True, False]


async def test_a_session_is_opened_once_and_only_in_its_folder(agent, tmp_path):
    async with agent() as first:
        await first.run("Go.")
        for pins in ([], ["A note."]):
            with pytest.raises(api.AmosError, match="open"):
                await agent(session=first.session_id, pins=pins).__aenter__()
    with pytest.raises(api.AmosError, match="That session works in"):
        await agent(session=first.session_id, workspace=tmp_path, pins=["A note."]).__aenter__()
    with pytest.raises(api.AmosError, match="not open"):
        await first.run("Go.")
    async with agent(session=first.session_id) as again:
        assert "A note." not in (await again.command("/context task")).text


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"workspace": "no-such-folder"}, "not a folder"),
        ({"mode": "Auto"}, "no mode 'Auto'"),
        ({"preset": "quick"}, "Choose research, workflow"),
        ({"trust": "no"}, "no trust 'no'"),
        ({"pins": "One note."}, "pins takes a list"),
        ({"max_cost": 0}, "above zero"),
        ({"max_cost": float("nan")}, "above zero"),
        ({"max_steps": 1.5}, "whole number"),
        ({"session": ""}, "empty"),
        ({"session": "feed"}, "No session"),
        ({"connector": "openai"}, "not both"),
        ({"model": object()}, "base_url"),
        ({"tools": [len]}, "Tool.of"),
        ({"tools": [api.Tool("a b", "", None)]}, "cannot name a tool"),
        ({"tools": [api.Tool("a", "", None)] * 2}, "taken"),
        ({"tools": [api.Tool("a", "", None, {"type": 1})]}, "not a JSON Schema"),
    ],
)
async def test_a_wrong_option_is_named(agent, options, problem):
    with pytest.raises(api.AmosError, match=problem):
        await agent(**options).__aenter__()
