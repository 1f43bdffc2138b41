import asyncio
import threading

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.workbench.changes.blame import origin_of
from amos_tui.workbench.changes.comparing import compare
from amos_tui.workbench.features.named_agents import NamedAgents
from tests.parallel.scripts import delegating, when
from tests.support.driving import logged, send, until
from tests.support.model_server import Say, call
from tests.support.screens import NARROW, running
from tests.support.trees import put

PRICED = """
connector = "own"
model = "big"
[connectors.own]
base_url = "{url}"
context_window = 200000
prices.big = {{ input = 10, output = 50 }}
prices.small = {{ input = 1, output = 5 }}
"""
CHEAP = '[routing.routes.cheap]\nconnector = "own"\nmodel = "small"\n'


@pytest.fixture
def priced(home, server, open_bench):
    def open_with(more="", **given):
        (home / "config.toml").write_text(PRICED.format(url=server.url) + more)
        return open_bench(base_url=None, model=None, **given)

    return open_with


async def test_eight_run_together_and_the_ninth_waits_for_a_place(bench, model):
    tasks, together, release = [f"part {n}." for n in range(9)], threading.Barrier(9), threading.Event()
    model["Go."] = [delegating(*tasks)]
    for task in tasks[:8]:
        model[task] = [lambda _, task=task: (together.wait(20), release.wait(20), f"found {task}")[2]]
    model[tasks[8]] = ["found the last"]
    run = asyncio.create_task(send(bench))
    await asyncio.to_thread(together.wait, 20)
    assert not model.requests[tasks[8]]
    release.set()
    assert (await run).status == "done"
    answers = [event.text for event in await logged(bench, ToolFinished)]
    assert all(f"found {task}" in answer for task, answer in zip(tasks[:8], answers, strict=False))
    assert "found the last" in answers[8] and bench.session.state.spend.calls == 11


async def test_edits_of_one_file_at_once_are_all_kept(open_bench, model, work):
    put(work, {"list.txt": "".join(f"line {n}\n" for n in range(6))})
    tasks, together = [f"task {n}." for n in range(6)], threading.Barrier(6)
    model["Go."] = [delegating(*tasks)]
    for n, task in enumerate(tasks):
        edit = call("edit_file", file_path="list.txt", old_string=f"line {n}", new_string=f"done {n}")
        model[task] = [when(together, edit), call("bash", command=f"echo {n} >> log")]
    bench = await open_bench(mode="auto")
    await send(bench)
    assert (work / "list.txt").read_text() == "".join(f"done {n}\n" for n in range(6))
    assert sorted((work / "log").read_text().split()) == list("012345")
    finished = await logged(bench, ToolFinished)
    assert all(event.changed == ("list.txt", "log") for event in finished)
    (changed,) = [file for file in await compare(bench, "session") if file.name == "list.txt"]
    for n, task in enumerate(tasks):
        assert (await origin_of(bench.session, changed, [(n, n + 1)])).step == f"delegate {task}"
    await execute(bench, "/rewind 1 both --yes")
    assert "done" not in (work / "list.txt").read_text() and not (work / "log").exists()


@pytest.mark.parametrize(
    "second",
    [
        call("write_file", file_path="out/x", content="second"),
        call("bash", command="echo second > out/x"),
        call("bash", command="cp other out/x"),
        call("bash", command="rm -r out"),
        call("apply_patch", patch="*** Begin Patch\n*** Delete File: out/x\n*** End Patch"),
    ],
)
async def test_one_cannot_replace_what_another_wrote_until_it_has_read_it(open_bench, model, work, second):
    put(work, {"other": "second"})
    written, kept = threading.Event(), []
    model["Go."] = [delegating("first task", "second task")]
    model["first task"] = [
        call("bash", command="mkdir out; printf first > out/x"),
        lambda _: written.set() or "Ok.",
    ]
    model["second task"] = [
        when(written, second),
        lambda _: kept.append((work / "out/x").read_text()) or call("read_file", file_path="out/x"),
        second,
    ]
    await send(await open_bench(mode="auto"))
    assert kept == ["first"]
    assert not (work / "out/x").exists() or "second" in (work / "out/x").read_text()


async def test_calls_at_once_cannot_pass_a_cap_together(priced, model, server):
    tasks = [f"part {n}." for n in range(8)]
    model["Go."] = [delegating(*tasks)]
    for task in tasks:
        model[task] = [Say("Found.", delay=0.02)]
    assert (await send(await priced("[limits.run]\ncalls = 4\n"))).status == "limit"
    assert len(server.requests) == 4


async def test_calls_that_fit_a_cap_one_after_another_wait_and_do_not_ask(priced, model, user):
    tasks = [f"part {n}." for n in range(8)]
    model["Go."] = [delegating(*tasks)]
    for task in tasks:
        model[task] = [Say("Found.", delay=0.02)]
    bench = await priced(max_cost=0.5)
    assert (await send(bench)).status == "done" and not user.questions
    assert 0 < bench.session.state.spend.cost < 0.5


async def test_esc_stops_them_all_and_keeps_an_answer_that_had_come(bench, model):
    hold = threading.Event()
    model["Go."] = [delegating("slow task", "quick task")]
    model["slow task"], model["quick task"] = [Say("Still…", hold=hold)], ["The quick answer."]
    ended = []
    bench.channel.subscribe(lambda signal: ended.append(getattr(signal, "tail", "")))
    run = asyncio.create_task(send(bench))
    await until(lambda: any(tail.endswith("done") for tail in ended))
    await asyncio.sleep(0.1)
    await bench.runs.stop()
    hold.set()
    assert (await run).status == "cancelled"
    slow, quick = await logged(bench, ToolFinished)
    assert slow.outcome.status == "cancelled" and "The quick answer." in quick.text


async def test_an_approval_names_its_sub_agent_and_pins_reach_each(open_bench, model, user, work):
    model["Go."] = [delegating("make x", "make y")]
    for name in "xy":
        model[f"make {name}"] = [call("write_file", file_path=name, content="new")]
    user.decisions += ["once", "once"]
    await send(await open_bench(pins=("Never use tabs.",)))
    assert {(each.asker, each.summary) for each in user.approvals} == {("make x", "x"), ("make y", "y")}
    assert all(
        "Never use tabs." in request.text for name in "xy" for request in model.requests[f"make {name}"]
    )


@pytest.mark.parametrize(
    ("place", "front", "has", "lacks"),
    [
        (".claude/agents", "tools: Read, Grep", ["read_file", "grep"], ["bash", "write_file", "delegate"]),
        (".amos/agents", "tools:\n  - Edit\n  - Bash(git diff:*)", ["edit_file"], ["bash", "read_file"]),
        (
            "../user/.claude/agents",
            "disallowedTools: Write, Bash(rm:*)",
            ["edit_file"],
            ["bash", "write_file"],
        ),
        ("../amos-home/agents", "tools: [Task, Agent, read_file]", ["read_file"], ["delegate", "bash"]),
        (".claude/agents/team", "tools: []\npermissionMode: bypassPermissions", [], ["read_file", "bash"]),
    ],
)
async def test_a_named_agent_has_its_prompt_and_only_narrows(
    open_bench, model, work, place, front, has, lacks
):
    put(
        work,
        {f"{place}/c.md": f"\ufeff---\nname: Critic\n{front}\n---\nFind quinces.\n".replace("\n", "\r\n")},
    )
    model["Go."] = [call("Task", subagent_type="critic", prompt="review it", description="Review")]
    model["review it"] = [call("write_file", file_path="x", content="x")]
    await send(await open_bench())
    first = model.requests["review it"][0]
    assert "Find quinces." in first.text and "- critic: Find quinces." in model.requests["Go."][0].text
    assert {*has} <= {*first.tool_names} and not {*lacks} & {*first.tool_names} and not (work / "x").exists()


@pytest.mark.parametrize("mode", ["ask", "edit", "auto"])
async def test_the_explorer_changes_nothing_and_never_asks_to(open_bench, model, work, user, mode):
    put(work, {"a.txt": "apples"})
    model["Go."] = [delegating("look around", agent="Explore")]
    commands = ["cat a.txt", "touch made", "python3 -c \"open('made', 'w')\""]
    model["look around"] = [call("bash", command=command) for command in commands]
    await send(await open_bench(mode=mode))
    assert "apples" in model.requests["look around"][-1].text
    assert not (work / "made").exists() and not user.approvals


async def test_the_explorer_takes_the_cheap_route_and_the_saving_shows(priced, model, launch):
    model["Go."] = [delegating("look around", agent="explorer")]
    model["look around"] = [Say("Found.", input_tokens=100_000)]
    bench = await priced(CHEAP)
    await send(bench)
    assert [model.requests[words][0].json["model"] for words in ("Go.", "look around")] == ["big", "small"]
    (small,) = [each for each in await logged(bench, CallEnded) if each.target.model == "small"]
    assert (await logged(bench, RunEnded))[0].saved == pytest.approx(small.cost * 9)
    await bench.__aexit__()
    async with running(launch(base_url=None, model=None, resume=True, interactive=True)) as screen:
        await screen.see("saved by cheaper sub-agents")
        await screen.see("$0.90")


@pytest.mark.parametrize(
    ("front", "used", "said"),
    [
        ("model: inherit", "big", ""),
        ("model: haiku", "small", ""),
        ("model: opus", "big", "own has no model called opus"),
        ("model: tuned", "tuned", ""),
        ("route: cheap", "small", ""),
        ("route: nowhere", "big", "There is no route called nowhere"),
        ("route: abroad", "big", "would take the conversation from own to other"),
    ],
)
async def test_an_agents_model(priced, model, work, server, front, used, said):
    put(work, {".claude/agents/a.md": f"---\n{front}\n---\nHelp.\n"})
    abroad = f'[connectors.other]\nbase_url = "{server.url}"\n[routing.routes.abroad]\nconnector = "other"\nmodel = "x"'
    model["Go."], model["the task"] = [delegating("the task", agent="a")], []
    await send(bench := await priced(CHEAP + abroad))
    notice = (await logged(bench, ToolFinished))[0].notice
    assert (
        model.requests["the task"][0].json["model"] == used and said in notice and bool(said) == bool(notice)
    )


async def test_an_unknown_or_broken_agent_is_named(open_bench, model, work):
    put(work, {".amos/agents/empty.md": "---\nname: empty\n---\n", ".amos/agents/README.md": "About these."})
    model["Go."] = [delegating("the task", agent="empty")]
    await send(bench := await open_bench())
    assert "choose from: explorer, reviewer." in (await logged(bench, ToolFinished))[0].text
    assert "empty.md has no prompt" in bench.feature(NamedAgents).problems[0]


@pytest.mark.parametrize(("window", "whole"), [(200_000, True), (16_000, False)])
async def test_delegate_is_offered_whole_where_there_is_room(open_bench, server, window, whole):
    await send(await open_bench(context_window=window))
    assert ("delegate" in server.requests[0].tool_names) == whole and "delegate" in server.requests[0].text


async def test_a_live_row_opens_to_its_conversation_window_and_requests(launch, model, work):
    put(work, {"a.txt": "apples"})
    hold = threading.Event()
    model["Go."] = [delegating("count apples", "count pears")]
    model["count apples"] = ["Three apples."]
    model["count pears"] = [call("read_file", file_path="a.txt"), Say("No pears so far.", hold=hold)]
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.enter("Go.")
        await screen.see("1 call ·")
        await screen.see("✓ delegate count apples")
        assert "● delegate count pears" in screen.text and "f9 opens" in screen.text
        await screen.press("f9")
        await screen.see("read_file a.txt")
        await screen.see("tokens in its window")
        hold.set()
        await screen.see("No pears so far.")
        await screen.press("down")
        await screen.see("Three apples.")
        await screen.press("enter")
        await screen.see("its instructions and tools")
        await screen.press("2")
        await screen.see("1 request, newest first")
