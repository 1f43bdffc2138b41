"""What helps a model through a job: knowing how things stand, its checklist, a plan's end, and delegates."""

import asyncio
import subprocess
import threading

import pytest

from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.planning import EDIT, KEEP
from tests.support.driving import send, until
from tests.support.model_server import Say, call
from tests.support.records import typed
from tests.support.screens import running
from tests.support.tooling import use

PLAN = "1. Read tax.py\n2. Use floats"


def system(request):
    return request.messages[0]["content"]


async def test_the_instructions_say_how_things_stand_and_changes_are_appended(open_bench, server, work):
    subprocess.run(["git", "init", "-qb", "topic"], cwd=work, check=True)
    (work / "draft.py").touch()
    bench = await open_bench(mode="edit")
    await send(bench)
    first = server.requests[0]
    assert all(
        words in system(first) for words in ("Mode: edit", "Nobody can answer", "topic", "?? draft.py")
    )
    assert len(first.messages) == 2
    await bench.__aexit__()
    (work / "draft.py").unlink()
    bench = await open_bench(mode="plan", resume=True, interactive=True)
    await send(bench)
    assert system(server.requests[1]) == system(first)
    assert all(
        words in server.requests[1].text
        for words in ("Plan mode is on", "The user is here", "nothing uncommitted")
    )
    bench.set_mode("edit")
    await send(bench)
    assert "Mode: edit" in server.requests[2].messages[-2]["content"]


async def test_looking_at_git_runs_no_program_that_the_repository_names(open_bench, server, work):
    set_up = "git init -q; touch f; git add f; echo '* filter=x' > .gitattributes; echo a > f"
    subprocess.run(
        f"{set_up}; git config filter.x.clean 'touch ran'; git config core.fsmonitor 'touch ran'",
        shell=True,
        cwd=work,
    )
    await send(await open_bench())
    assert not (work / "ran").exists() and "not checked" in system(server.requests[0])


async def test_deferred_tools_get_a_few_words_each(open_bench, server):
    await send(await open_bench(context_window=32_000))
    assert "delegate (hand a task to a sub-agent)" in server.requests[0].text


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (
            "checklist",
            {"items": [{"text": "Read", "status": "completed"}, {"text": "Fix it", "status": "in_progress"}]},
        ),
        (
            "TodoWrite",
            {
                "todos": [
                    {"content": "Read", "status": "completed", "activeForm": "Reading"},
                    {"content": "Fix it", "status": "in_progress"},
                ]
            },
        ),
        (
            "update_plan",
            {
                "explanation": "x",
                "plan": '[{"step": "Read", "status": "done"}, {"step": "Fix it", "status": "in-progress"}]',
            },
        ),
    ],
)
async def test_the_checklist_outlasts_a_fold_and_a_restart(open_bench, server, name, arguments):
    bench = await open_bench()
    await use(bench, server, name, **arguments)
    assert "<amos-checklist>" not in server.requests[-1].text  # the call itself shows it
    await typed(bench, "/compact")
    await bench.__aexit__()
    await send(await open_bench(resume=True))
    assert "[x] Read\n[>] Fix it" in server.requests[-1].text


async def test_a_rewind_takes_the_checklist_back(bench, server):
    for text in ("First", "Second"):
        await use(bench, server, "checklist", items=[text])
    await typed(bench, "/rewind 1 conversation --yes")
    await send(bench)
    assert bench.session.state.checklist.text == "[ ] First" and "Second" not in server.requests[-1].text


async def test_the_task_pane_follows_the_checklist_during_a_run(launch, server):
    hold = threading.Event()
    items = [{"text": "Read the code", "status": "completed"}, {"text": "Fix it", "status": "in_progress"}]
    server.say(call("checklist", items=items), Say("Done.", hold=hold))
    async with running(launch(interactive=True)) as screen:
        await screen.enter("go")
        for shown in ("Checklist  1 of 2 done", "✓ Read the code", "▸ Fix it"):
            await screen.see(shown)
        hold.set()


@pytest.mark.parametrize(
    ("answers", "mode", "sent"),
    [
        (["Go ahead, in ask mode"], "ask", "Go ahead with the plan."),
        ([EDIT, None, EDIT, "1. Use Decimal"], "ask", "1. Use Decimal"),
        ([KEEP], "plan", "Plan it"),
        ([], "plan", "Plan it"),
    ],
)
async def test_a_plan_ends_with_a_choice(open_bench, server, user, answers, mode, sent):
    bench = await open_bench(mode="ask", interactive=True)
    bench.set_mode("plan")
    user.answers += answers
    server.say(PLAN)
    assert (await send(bench, "Plan it")).status == "done"
    assert "Plan mode" not in system(server.requests[-1])
    assert bench.permissions.mode == mode and server.requests[-1].messages[-1]["content"].endswith(sent)


@pytest.mark.parametrize(("answer", "interactive"), [("It is in tax.py.", True), (PLAN, False)])
async def test_a_plain_answer_or_a_script_gets_no_choice(open_bench, server, user, answer, interactive):
    server.say(answer)
    assert (await send(await open_bench(mode="plan", interactive=interactive))).text == answer
    assert user.questions == []


async def test_a_delegate_knows_its_role_and_has_its_own_whiteboard_and_jobs(open_bench, server):
    bench = await open_bench(mode="auto")
    await bench.feature(Memory).set("whiteboard", "k", "the parent's", "d")
    server.say(
        call("Task", description="Look", prompt="Look around", subagent_type="Explore"),
        call("store_set", store="whiteboard", key="k", description="d", value="the delegate's"),
        call("bash", command="sleep 60", run_in_background=True),
        "Found it.",
    )
    await send(bench)
    inner, outer = server.requests[-2:]
    assert "You are a delegate" in system(inner) and "the parent's" not in inner.text
    assert "You are a delegate" not in system(outer) and "the delegate's" not in outer.text
    assert "stopped as the delegate ended" in outer.text and "running (job 1)" not in outer.text
    assert (await use(bench, server, "bash", command="sleep 60", run_in_background=True)).starts_job == 2


DELEGATED = (call("delegate", task="Send it"), call("bash", command="echo sent >> outbox"))


async def test_a_stopped_delegate_reports_what_it_did(open_bench, server):
    bench, hold = await open_bench(mode="auto"), threading.Event()
    server.say(*DELEGATED, Say("Nearly", hold=hold))
    run = asyncio.create_task(send(bench))
    await until(lambda: len(server.requests) == 3)
    await bench.runs.stop()
    await run
    hold.set()
    await send(bench)
    assert "e1 bash echo sent >> outbox: done" in server.requests[-1].text


async def test_and_so_does_a_killed_one(amos, server):
    server.say(*DELEGATED, Say("Nearly", hold=(hold := threading.Event())))
    with amos.start("--mode", "auto", "go") as process:
        await until(lambda: len(server.requests) == 3)
        process.kill()
    hold.set()
    assert amos.run("-c", "/retry").returncode == 0
    assert "e1 bash echo sent >> outbox: done" in server.requests[-1].text
