"""Opening, loading and closing sessions, and the process around them."""

import asyncio
import json
import re
import threading

import pytest
from acp import RequestError

from tests.extensions.conftest import write
from tests.support.driving import until
from tests.support.model_server import Say, call
from tests.support.trees import commit_all, git


async def test_a_session_is_loaded_with_its_history(start, server, amos, work):
    first = await start("--mode", "edit")
    calls = [
        ("checklist", {"items": [{"text": "Write"}]}),
        ("write_file", {"file_path": "a", "content": "b\n"}),
    ]
    server.say(Say(calls=calls, reasoning="Hmm."), "Written.")
    await first.send(session := await first.new(), "Write it.")

    second = await start()
    with pytest.raises(RequestError, match="open in another AMOS"):
        await second.load(session)
    await first.agent.close_session(session_id=session)
    (listed,) = (await second.agent.list_sessions(cwd=str(work))).sessions
    assert (listed.session_id, listed.title) == (session, "Write it.")
    assert (await second.load(session)).modes.current_mode_id == "ask"
    assert (second.text("user_message_chunk"), second.text("agent_thought_chunk")) == ("Write it.", "Hmm.")
    assert second.text().startswith("Written.")
    assert (
        second.cards[-1].content[0].new_text == "b\n" and second.got("plan")[0].entries[0].content == "Write"
    )
    assert second.got("available_commands_update")

    await second.send(session, "And then?")
    await second.agent.close_session(session_id=session)
    assert (await asyncio.to_thread(amos.run, "-c", "From the terminal.")).returncode == 0
    assert all(said in server.requests[-1].text for said in ("Write it.", "Written.", "And then?"))


async def test_what_was_rewound_is_not_replayed(editor):
    session = await editor.new()
    for line in ("Keep this.", "Forget this.", "/rewind 1 conversation --yes"):
        await editor.send(session, line)
    editor.updates.clear()
    await editor.load(session)
    assert editor.text("user_message_chunk") == "Keep this."


async def test_sessions_run_side_by_side(editor, server):
    slow, quick = await editor.new(), await editor.new()
    server.say(Say("Slow answer.", hold=(hold := threading.Event())), "Quick answer.")
    turn = asyncio.create_task(editor.send(slow, "First."))
    await until(lambda: server.requests)
    await editor.send(quick, "Second.")
    hold.set()
    await turn
    assert "Slow answer." in editor.text(session=slow) and "Quick" not in editor.text(session=slow)
    assert "Quick answer." in editor.text(session=quick) and "First." not in server.requests[1].text


async def test_trust_is_asked_at_the_first_prompt_and_stays_in_its_project(editor, server, work, tmp_path):
    write(work / ".amos/config.toml", '[tools]\ndisabled = ["grep"]\n')
    (other := tmp_path / "other").mkdir()
    here, there = await editor.new(), await editor.new(other)
    assert editor.asked == []
    editor.choices = ["Trust"]
    await editor.send(here, "Go.")
    await editor.send(there, "Go.")
    assert ["grep" in request.tool_names for request in server.requests] == [False, True]
    assert "PgDn" not in str(editor.asked)


async def test_no_update_comes_before_its_session(editor):
    await editor.new()
    await until(lambda: editor.updates)
    assert "sessionId" in json.loads(editor.lines[1])["result"]


async def test_bad_requests_are_explained(editor, home):
    with pytest.raises(RequestError, match="not the absolute path"):
        await editor.new("work")
    with pytest.raises(RequestError, match="No session starts"):
        await editor.load("abcdef")
    with pytest.raises(RequestError, match="is not open"):
        await editor.send("abcdef", "Go.")
    write(home / "config.toml", "[broken")
    with pytest.raises(RequestError, match=r"config\.toml"):
        await editor.new()


@pytest.mark.parametrize("how", ["signal", "stdin"])
async def test_an_editor_that_leaves_in_mid_turn_stops_the_run(start, server, how):
    editor = await start()
    server.say(call("write_file", file_path="a", content="b"))
    turn = asyncio.create_task(editor.send(session := await editor.new(), "Go."))
    await until(lambda: editor.asked)
    editor.process.terminate() if how == "signal" else editor.process.stdin.close()
    assert await editor.process.wait() == 0
    await asyncio.gather(turn, return_exceptions=True)
    await (later := await start()).load(session)
    assert [card.status for card in later.cards] == ["failed"] and len(server.requests) == 1


async def test_what_the_users_python_prints_stays_off_stdout(start, home, capfd):
    write(home / "host.py", 'print("noise", flush=True)\n')
    editor = await start("--runtime-host", str(home / "host.py"))
    await asyncio.gather(editor.new(), return_exceptions=True)
    assert "noise" in capfd.readouterr().err and "noise" not in "".join(editor.lines)


def test_the_editor_chooses_the_session(amos):
    done = amos("acp", "-c")
    assert (done.returncode, done.stdout) == (2, "") and "the editor chooses" in done.stderr


async def test_a_thread_is_loaded_in_the_stricter_mode_that_it_was_left_in(start, server, work):
    editor = await start(mode=None)
    await editor.send(session := await editor.new(), "Go.")
    await editor.agent.set_session_mode(session_id=session, mode_id="plan")
    await editor.agent.close_session(session_id=session)
    assert (await editor.load(session)).modes.current_mode_id == "plan"
    kept = write(work / "kept", "text")
    server.say(call("bash", command="rm kept"))
    await editor.send(session, "Go.")
    assert kept.exists() and "stays in plan mode" in editor.text()


async def test_a_thread_that_was_never_used_is_loaded_and_hides_no_other(start, server, work):
    first = await start()
    await first.send(used := await first.new(), "Go.")
    unused = await first.new()
    await first.agent.close_session(session_id=unused)
    await (second := await start()).load(unused)
    assert [info.session_id for info in (await second.agent.list_sessions(cwd=str(work))).sessions] == [used]
    await second.send(unused, "At last.")
    await second.agent.close_session(session_id=unused)
    await first.load(unused)
    assert first.text("user_message_chunk", unused) == "At last."


async def test_after_a_kill_the_advice_names_commands_and_no_keys(start, server, work):
    first = await start(mode="auto")
    server.say(call("bash", command="touch begun; sleep 5"))
    turn = asyncio.create_task(first.send(session := await first.new(), "Go."))
    await until((work / "begun").exists)
    first.process.kill()
    first.expected_status = -9
    await asyncio.gather(turn, first.process.wait(), return_exceptions=True)
    await (later := await start()).load(session)
    await later.send(session, "/help")
    assert "/context task confirm" in later.text() and not re.search(r"\bF\d\b", later.text())


async def test_threads_work_in_the_launchs_worktree_until_it_is_removed(start, server, work):
    commit_all(work)
    git(work, "config", "user.name", "Test")
    git(work, "config", "user.email", "test@example.com")
    editor = await start("--worktree", "fix", mode="auto")
    assert (await editor.agent.list_sessions(cwd=str(work))).sessions == []
    server.say(call("write_file", file_path="made", content="b"))
    await editor.send(session := await editor.new(), "Go.")
    assert (work.with_name(f"{work.name}.worktrees") / "fix/made").exists() and not (work / "made").exists()
    await editor.agent.close_session(session_id=session)
    (listed,) = (await editor.agent.list_sessions(cwd=str(work))).sessions
    assert (listed.session_id, listed.cwd) == (session, str(work))
    await editor.load(session)
    await editor.send(session, "/worktree discard --yes")
    assert "Deleted the worktree fix" in editor.text() and "This thread is closed" in editor.text()
    with pytest.raises(RequestError, match="is not open"):
        await editor.send(session, "More.")
