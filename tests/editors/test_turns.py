"""Turns: streaming, tool calls, approvals, questions, modes and cancelling."""

import asyncio
import threading

import pytest
from acp import RequestError

from tests.extensions.conftest import write
from tests.support.driving import until
from tests.support.model_server import Say, call

KEY = "sk-proj-Zq8vT3mB7xK2nW9pL4rD6hJ1cF5gY0aE"


async def test_a_whole_turn_with_an_approval(editor, server, work):
    write(work / "a.py", "x = 1\ny = 2\n")
    edit = ("edit_file", {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 3"})
    steps = [{"text": "Edit", "status": "in_progress"}, {"text": "Drop", "status": "cancelled"}]
    calls = [("checklist", {"items": steps}), ("read_file", {"file_path": "a.py"}), edit]
    server.say(Say("I will edit it.", calls, reasoning="It needs a three."), "It is three now.")
    editor.choices = ["Allow once"]
    assert await editor.send(await editor.new(), "Make x three.") == "end_turn"

    assert (work / "a.py").read_text() == "x = 3\ny = 2\n"
    assert editor.text("agent_thought_chunk") == "It needs a three."
    assert editor.text().endswith("I will edit it.It is three now.")
    assert [(e.content, e.status) for e in editor.got("plan")[-1].entries] == [("Edit", "in_progress")]
    assert [(card.kind, card.status) for card in editor.cards] == [
        (kind, "completed") for kind in ("think", "read", "edit")
    ]
    ((asked, options),) = editor.asked
    assert {option.kind for option in options} == {"allow_once", "allow_always", "reject_once"}
    assert asked.tool_call_id == editor.cards[-1].tool_call_id
    for diff in (asked.content[-1], editor.cards[-1].content[0]):
        assert (diff.path, diff.old_text, diff.new_text) == (
            str(work / "a.py"),
            "x = 1\ny = 2\n",
            "x = 3\ny = 2\n",
        )
    assert editor.got("session_info_update")[-1].title == "Make x three."


async def test_a_patch_shows_each_file(editor, server, work):
    write(work / "old.txt", "one\n")
    patch = "*** Begin Patch\n*** Add File: new.txt\n+fresh\n*** Update File: old.txt\n@@\n-one\n+two\n*** End Patch"
    server.say(call("apply_patch", input=patch))
    editor.choices = ["Allow all edits"]
    await editor.send(await editor.new(), "Go.")
    assert [(diff.path, diff.old_text, diff.new_text) for diff in editor.cards[0].content] == [
        (str(work / "new.txt"), None, "fresh\n"),
        (str(work / "old.txt"), "one\n", "two\n"),
    ]


async def test_deny_and_always(editor, server, work):
    touch = call("bash", command="touch made")
    server.say(touch, "Denied.", touch, "Made.", touch)
    editor.choices = ["Deny", "Always"]
    await editor.send(session := await editor.new(), "Go.")
    assert not (work / "made").exists() and editor.cards[0].status == "failed"
    assert "touch made" in editor.asked[0][0].content[-1].content.text
    assert editor.asked[0][0].content[0].content.text.count("with your rights") == 1
    await editor.send(session, "Go.")
    (work / "made").unlink()
    await editor.send(await editor.new(), "Go.")
    assert (work / "made").exists() and len(editor.asked) == 2


async def test_a_delegates_approval_has_a_card_of_its_own(editor, server, work):
    calls = [("delegate", {"task": "Write a."}), ("glob", {"pattern": "*"})]
    server.say(Say(calls=calls), call("write_file", file_path="a", content="b"), "Written.")
    editor.choices = ["Allow once"]
    await editor.send(await editor.new(), "Go.")
    assert (work / "a").exists()
    assert sorted((card.kind, card.status) for card in editor.cards) == [
        (kind, "completed") for kind in ("edit", "search", "think")
    ]


async def test_sub_agents_that_ask_at_once_are_told_apart_and_stopped_together(editor, server, tmp_path):
    outside = call("read_file", file_path=str(write(tmp_path / "outside.txt", "text")))
    server.say(Say(calls=[("delegate", {"task": task}) for task in ("One.", "Two.")]), outside, outside)
    turn = asyncio.create_task(editor.send(session := await editor.new(), "Go."))
    await until(lambda: len(editor.asked) == 2)
    assert sorted(card.content[0].content.text.partition("”")[0] for card, _ in editor.asked) == [
        "Asked by the sub-agent “One.",
        "Asked by the sub-agent “Two.",
    ]
    await editor.agent.cancel(session_id=session)
    assert await turn == "cancelled" and [card.status for card in editor.cards] == ["failed"] * 4


async def test_a_running_command_can_be_sent_to_the_background(start, server):
    editor = await start(mode="auto")
    server.say(call("bash", command="echo begun; sleep 60"))
    turn = asyncio.create_task(editor.send(session := await editor.new(), "Go."))
    await until(lambda: editor.cards and "begun" in str(editor.cards[0].content))
    await editor.send(session, "/background")
    assert await turn == "end_turn"
    await editor.send(session, "/jobs")
    assert "goes on in the background" in editor.text() and "sleep 60" in editor.text()
    assert [card.status for card in editor.cards] == ["completed"]


async def test_an_editor_that_cannot_ask_allows_nothing(editor, server, work):
    server.say(call("write_file", file_path="a", content="b"))
    editor.choices = [RequestError.method_not_found("session/request_permission")]
    await editor.send(await editor.new(), "Go.")
    assert not (work / "a").exists() and "could not ask" in server.requests[1].text


async def test_cancelling_a_reply(editor, server):
    server.say(Say("Here is the first part ", hold=(hold := threading.Event())), "Again.")
    turn = asyncio.create_task(editor.send(session := await editor.new(), "Go."))
    await until(lambda: "first part" in editor.text())
    await editor.agent.cancel(session_id=session)
    assert await turn == "cancelled"
    hold.set()
    assert await editor.send(session, "Once more.") == "end_turn"
    assert editor.text().count("first part") == 1 and editor.text().endswith("Again.")


async def test_cancelling_an_approval_and_a_command(editor, server, work):
    server.say(
        call("write_file", file_path="a", content="b"), call("bash", command="echo begun; sleep 60; touch a")
    )
    turn = asyncio.create_task(editor.send(session := await editor.new(), "Go."))
    await until(lambda: editor.asked)
    await editor.agent.cancel(session_id=session)
    assert await turn == "cancelled"

    await editor.agent.set_session_mode(session_id=session, mode_id="auto")
    turn = asyncio.create_task(editor.send(session, "Go."))
    await until(lambda: editor.cards[1:] and "begun" in str(editor.cards[1].content))
    await editor.agent.cancel(session_id=session)
    assert await turn == "cancelled"
    assert [card.status for card in editor.cards] == ["failed", "failed"] and not (work / "a").exists()


async def test_a_plan_is_carried_out_when_the_user_agrees(editor, server):
    session = await editor.new()
    with pytest.raises(RequestError, match="There is no mode wild"):
        await editor.agent.set_session_mode(session_id=session, mode_id="wild")
    await editor.agent.set_session_mode(session_id=session, mode_id="plan")
    server.say("1. Read.\n2. Write.", "Carried out.")
    editor.choices = ["Go ahead"]
    await editor.send(session, "Plan it.")
    assert [update.current_mode_id for update in editor.got("current_mode_update")] == ["plan", "ask"]
    assert editor.text().endswith("Carried out.")


@pytest.mark.parametrize("forms", [True, False])
async def test_a_written_answer_needs_a_form(start, server, forms):
    editor = await start(forms=forms)
    server.say(call("ask_user", question="Which port?"))
    editor.written = ["8443"]
    assert await editor.send(await editor.new(), "Go.") == "end_turn"
    assert ("8443" in server.requests[1].text) == forms
    assert editor.forms == ["Which port?"] if forms else "Which port?" in editor.text()


async def test_failures_and_limits_are_explained(start, server):
    editor = await start(model=False)
    with pytest.raises(RequestError, match=r"(?i)no model"):
        await editor.send(await editor.new(), "Go.")
    editor = await start("--max-turns", "1")
    server.say(Say("That key is wrong.", status=401))
    with pytest.raises(RequestError, match="That key is wrong"):
        await editor.send(session := await editor.new(), "Go.")
    server.say(call("glob", pattern="*"))
    assert await editor.send(session, "Go.") == "max_turn_requests"


async def test_secrets_do_not_reach_the_editor(start, server, work, monkeypatch):
    monkeypatch.setenv("AMOS_API_KEY", KEY)
    write(work / ".env", "DB_PASSWORD=hunter2-horse-staple\nREGION=hidden-valley\nDEBUG=0\n")
    editor = await start()
    edit = ("edit_file", {"file_path": ".env", "old_string": "DEBUG=0", "new_string": "DEBUG=1"})
    said = f"The key is {KEY} as you see."
    server.say(Say(said, [edit], reasoning=said, delay=0.01), Say(f"Bad key {KEY}", status=400))
    editor.choices = ["Allow once"]
    with pytest.raises(RequestError, match="Bad key"):
        await editor.send(await editor.new(), "Go.")
    assert "DEBUG=1" in (work / ".env").read_text()
    assert "The key is [masked:AMOS_API_KEY] as you see." in editor.text()
    assert "[masked:" in editor.text("agent_thought_chunk")
    assert [secret for secret in (KEY[8:20], "hunter2") if secret in "".join(editor.lines)] == []
