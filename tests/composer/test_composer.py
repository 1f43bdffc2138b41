import sys
import threading

import pytest

from amos_tui.schema.drafts import typed
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.store import drafts
from tests.support.driving import logged, until
from tests.support.model_server import Say, call
from tests.support.records import readable_bytes

NUMBERED = "\n".join(f"line {n} of the paste" for n in range(300))


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes $VISUAL a program that rewrites `text` by the given expression."""

    def install(expression):
        script = tmp_path / "my editor.py"
        script.write_text(
            f"import sys\ntext = open(sys.argv[1]).read()\nopen(sys.argv[1], 'w').write({expression})"
        )
        monkeypatch.setenv("VISUAL", f"{sys.executable} -S '{script}'")

    return install


def said(request):
    return request.messages[-1]["content"]


async def held_run(screen, server, reply=None):
    hold = threading.Event()
    server.say(Say("Working.", calls=reply.calls if reply else [], hold=hold))
    await screen.enter("Begin")
    await screen.see("Working.")
    return hold


async def test_a_folded_paste_is_whole_after_the_editor_the_queue_and_a_restart(opened, server, editor):
    editor("'Look:\\n' + text")
    async with opened() as screen:
        hold = await held_run(screen, server)
        await screen.paste(NUMBERED)
        await screen.see("[pasted 300 lines]")
        await screen.press("ctrl+g")
        await screen.see("› Look:")
        await screen.press("alt+enter")
        await screen.see("queued")
        await screen.press("up")
        await screen.see("[pasted 300 lines]")
        assert screen.bench.runs.queue == []
        hold.set()
        await screen.idle()
        await screen.press("enter")
        await screen.see("Done.")
    async with opened() as screen:
        await screen.press("up", "ctrl+l")
        await screen.see("line 299 of")
        await screen.press("enter")
        await screen.see("Done.")
    assert [said(request) for request in server.requests[1:]] == ["Look:\n" + NUMBERED] * 2


async def test_pasted_lines_are_text_wherever_the_focus_is(opened, server, work):
    (work / "decorator").write_text("CONTENT")
    async with opened() as screen:
        await screen.press("tab")
        await screen.paste("!touch marker\r\n/exit\r\n@decorator")
        await screen.see("@decorator")
        assert not server.requests
        await screen.press("enter")
        await screen.see("Done.")
    assert said(server.requests[0]) == "!touch marker\n/exit\n@decorator"
    assert "CONTENT" not in server.requests[0].text
    assert not (work / "marker").exists()


async def test_typing_answers_no_approval_and_loses_no_character(opened, server, work):
    async with opened() as screen:
        hold = await held_run(screen, server, call("write_file", file_path="a.txt", content="x"))
        hold.set()
        await screen.see("Allow write_file?")
        await screen.press(*"yes and also", "enter")
        await screen.see("steering  yes and also")
        assert "Allow write_file?" in screen.text
        await screen.press("escape")
        await screen.see("› yes and also")
    assert not (work / "a.txt").exists()


async def test_steering_joins_the_run_and_a_queued_message_follows_it(opened, server):
    async with opened() as screen:
        hold = await held_run(screen, server, call("list_directory"))
        await screen.write("then the changelog")
        await screen.press("alt+enter")
        await screen.enter("only tax.py")
        await screen.see("↳ steering  only tax.py")
        await screen.see("⋯ queued    then the changelog")
        hold.set()
        await until(lambda: len(server.requests) == 3)
        await screen.idle()
        assert screen.composer.text == ""
    assert [said(request) for request in server.requests[1:]] == ["only tax.py", "then the changelog"]


async def test_the_picker_skips_ignored_files_and_the_cost_shows_before_sending(opened, server, work):
    (work / "src").mkdir()
    (work / "src" / "tax.py").write_text("rate = 0.2\n" * 2000)
    (work / "tax.log").write_text("")
    (work / ".gitignore").write_text("*.log\n")
    async with opened(context_window=8192) as screen:
        await screen.idle()
        before = screen.app.front.main.gauge.latest.budget.total
        await screen.write("fix @tx")
        await screen.see("≈5.5k tokens")
        assert "tax.log" not in screen.text
        await screen.press("enter")
        await screen.see("will not fit whole")
        await until(lambda: screen.app.front.main.gauge.latest.budget.total > before + 2000)
        assert (screen.composer.text, server.requests) == ("fix @src/tax.py ", [])
        await screen.press("backspace", *":1-2")
        await screen.see("+ src/tax.py:1-2")
        await screen.press("enter")
        await screen.see("Done.")
    assert server.requests[0].text.count("rate = 0.2") == 2


async def test_slash_completion_and_a_command_that_fails(opened):
    async with opened() as screen:
        await screen.see("tab panes")
        await screen.see("esc stop")
        await screen.write("/mode")
        await screen.see("Choose what runs without asking")
        await screen.press("escape")
        assert "Choose what runs" not in screen.text
        await screen.press("tab", "p", "tab", "enter")
        await screen.see("Mode: plan")
        await screen.enter("/mode sideways")
        await screen.see("› /mode sideways")
        await screen.write("/statu")
        await screen.see("Show the model")
        await screen.press("enter")
        await screen.see("pinned notes")


async def test_a_refused_prompt_comes_back(opened, work):
    (work / "a.bin").write_bytes(b"\0")
    async with opened(base_url=None, model=None) as screen:
        await screen.idle()
        if screen.app.screen is not screen.app.front.main:
            await screen.press("escape")
        for text in ("hello", "see @a.bin "):
            await screen.enter(text)
            await until(lambda text=text: screen.composer.text == text)
            await screen.press("ctrl+u")


async def test_history_is_searched_and_a_draft_is_stored_masked_without_a_clean_exit(opened, work):
    (work / ".env").write_text("API_TOKEN=tok-CANARY-123\n")
    async with opened() as screen:
        for text in ("Überweisung prüfen", "other tok-CANARY-123"):
            await screen.enter(text)
            await screen.idle()
        await screen.write("half tok-CANARY-123")
        await screen.press("up", "up", "down", "down")
        assert screen.composer.text == "half tok-CANARY-123"
        bench = screen.bench
        while not await bench.store.read(drafts.unsent, bench.session.id, str(work)):
            await screen.pilot.pause(0.05)
        assert not any(b"CANARY" in readable_bytes(file) for file in bench.folders.data.glob("amos.db*"))
    async with opened(resume=True) as screen:
        assert screen.composer.draft == typed("half [masked:API_TOKEN]")
        await screen.press("ctrl+r", *"über", "enter")
        assert screen.composer.text == "Überweisung prüfen"
        await screen.press("up")
        assert screen.composer.text == "half [masked:API_TOKEN]"


async def test_commands_reach_the_model_unless_private_and_outlive_a_failed_run(opened, server, work):
    async with opened() as screen:
        await screen.enter("!!echo hidden$((1 + 1))")
        await screen.see("hidden2")
        await screen.idle()
        server.say(Say("Working.", hold=(hold := threading.Event()), finish="length"))
        await screen.enter("Begin")
        await screen.see("Working.")
        await screen.enter("!echo tail$((1 + 2)); until [ -e go ]; do sleep 0.05; done")
        await screen.see("tail3")
        hold.set()
        await screen.idle()
        (work / "go").touch()
        await screen.see("^x drops")
        server.say(Say(calls=[("evidence_list", {}), ("evidence_read", {"id": "e1"})]))
        await screen.enter("And now?")
        await screen.see("Done.")
        finished = await logged(screen.bench, ToolFinished)
        assert [event.outcome.label for event in finished if event.tool == "shell"] == ["done", "done"]
    assert "tail3" in server.requests[-1].text
    assert "hidden" not in server.requests[-1].text


async def test_a_stopped_command_has_a_truthful_receipt_and_a_folded_one_is_not_run(opened, work):
    async with opened() as screen:
        await screen.enter("!touch a; echo up$((1 + 1)); sleep 60")
        await screen.see("up2")
        await screen.press("escape")
        await screen.see("outcome unknown")
        await screen.press("!")
        await screen.paste("touch marker\n" * 20)
        await screen.press("enter")
        await screen.see("never run")
    assert not (work / "marker").exists()


async def test_my_version_of_the_plan_becomes_the_task_list(opened, server, editor):
    editor("text.replace('floats', 'Decimal')")
    server.say("1. Read tax.py\n2. Use floats")
    async with opened(mode="plan") as screen:
        await screen.enter("Plan it")
        await screen.see("Carry out this plan?")
        await screen.press("escape")
        await screen.idle()
        await screen.press("ctrl+g")
        await screen.see("Accept, and edit freely")
        await screen.press("down", "enter")
        await screen.see("Done.")
        assert [note.text for note in screen.bench.session.task.pinned] == [
            "1. Read tax.py",
            "2. Use Decimal",
        ]
        assert screen.bench.permissions.mode == "edit"
    assert "2. Use Decimal" in server.requests[1].text
