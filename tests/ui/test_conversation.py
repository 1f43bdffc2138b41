import asyncio
import threading

import pytest
from textual import events

from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.messages import Message
from amos_tui.schema.ports import Approval
from amos_tui.ui.transcript import history
from tests.support.driving import until
from tests.support.model_server import Say, call
from tests.support.screens import NARROW, running

HOSTILE = "[/] [/INST] [a=b, [bold]x \x1b[2J\x1b]0;x\x07 日本語"


@pytest.fixture
def start(launch):
    return lambda size=(160, 48), **given: running(launch(interactive=True, **given), size)


async def long_session(open_bench, turns):
    bench = await open_bench()
    for n in range(turns):
        answer = Message(role="assistant", text=f"answer {n}.\n\nsecond part of {n}.")
        await bench.session.append(UserSaid(text=f"question {n}?"), ModelReplied(message=answer))
    await bench.__aexit__()


async def test_a_prompt_is_answered_and_comes_back_after_a_restart(start, server):
    server.say(call("list_directory"), Say("All **good** here."))
    async with start() as screen:
        await screen.press(*"look", "enter")
        await screen.see("test-model · cost unknown")
    assert "amos -c" in screen.app.farewell
    async with start(resume=True) as screen:
        await screen.see("✓ list_directory")
        await screen.see("All good here.")


async def test_outside_text_is_shown_as_it_is(start, server):
    server.say(Say(HOSTILE, [("bash", {"command": f"touch '{HOSTILE}'"})]))
    async with start(model="[/]m") as screen:
        await screen.enter("[/] title")
        await screen.see("Allow bash?")
        assert "␛[2J" in screen.text and "[/INST] [a=b, [bold]x" in screen.text and "\x1b" not in screen.text
        for size in ((200, 50), (80, 24), (26, 8), (160, 48)):
            await screen.pilot.resize_terminal(*size)
        await screen.press("escape")
        await screen.see("Stopped.")


async def test_typing_never_answers_an_approval(start, server, work):
    server.say(call("write_file", file_path="x", content="new line\n"))
    async with start() as screen:
        await screen.enter("go")
        await screen.see("+ new line")
        await screen.press(*"yes and also", "enter")
        await until(lambda: screen.bench.runs.queue)
        assert screen.bench.runs.queue[0].prompt.text == "yes and also" and not (work / "x").exists()
        await screen.pilot.pause(0.6)
        await screen.press("tab", "enter")
        await until((work / "x").exists)


async def test_a_refusal_takes_a_reason_and_a_long_command_can_be_read_whole(start, server):
    server.say(call("bash", command="touch a\n" + "true\n" * 60 + "touch the-last-line"))
    async with start(NARROW) as screen:
        await screen.enter("go")
        await screen.see("↓ more")
        await screen.press(*["pagedown"] * 20)
        await screen.see(" touch the-last-line")
        await screen.pilot.pause(0.6)
        await screen.press(*["down"] * 4, "enter", *"back up", "enter")
        await screen.see("Done.")
    assert "The user denied it: back up" in server.requests[-1].text


async def test_the_view_stays_put_while_the_user_reads_back(start, server, open_bench):
    await long_session(open_bench, 40)
    server.say(
        Say("a new paragraph\n\n" * 60 + "the very end", hold=(release := threading.Event()), delay=0.002)
    )
    async with start(NARROW, resume=True) as screen:
        await screen.enter("more")
        await screen.see("a new paragraph")
        await screen.press(*["pageup"] * 12)
        await screen.pilot.pause(0.2)
        reading = screen.text.split("\n")[2:15]
        release.set()
        await screen.idle()
        assert screen.text.split("\n")[2:15] == reading and "more below" in screen.text
        await screen.press("tab", "end")
        await screen.see("the very end")


async def test_all_history_is_reachable_and_little_is_loaded(start, open_bench, monkeypatch):
    monkeypatch.setattr(history, "PAGE", 10)
    await long_session(open_bench, 100)
    async with start(NARROW, resume=True) as screen:
        await screen.see("second part of 99.")
        assert len(screen.app.front.main.transcript.history.blocks) < 60
        await screen.press("tab", "home")
        await screen.see("question 0?")
        await screen.press("ctrl+f", *"PART of 57")
        await screen.see("second part of 57.")
        await screen.press("backspace", "enter")
        await screen.see("second part of 58.")
        await screen.press("x")
        await screen.see("no match")


async def test_messages_code_and_selections_are_copied_without_decoration(start, server):
    answer = "Use **this**:\n\n```sh\n  git commit\n```"
    server.say(answer)
    async with start() as screen:
        await screen.enter("my question")
        await screen.idle()
        for keys, expected in (
            (["tab", "y"], answer),
            (["c"], "  git commit"),
            (["p", "p", "y"], "my question"),
        ):
            await screen.press(*keys)
            await until(lambda expected=expected: screen.app.clipboard == expected)
        transcript = screen.app.front.main.transcript
        await screen.pilot.mouse_down(transcript, (0, 1))
        await screen.pilot._post_mouse_events([events.MouseMove], transcript, (8, 3), button=1)
        await screen.pilot.mouse_up(transcript, (8, 3))
        await screen.press("ctrl+c")
        await screen.see("Copied the selection")
        assert screen.app.clipboard == "my question\n\nUse this:"


async def test_the_palette_runs_commands_and_actions_and_keys_can_be_remapped(start, home):
    (home / "config.toml").write_text('[keys]\nnext_mode = "F8"\n')
    async with start(NARROW) as screen:
        await screen.press("ctrl+p")
        await screen.see("Commands and actions")
        await screen.press(*"next permission", "enter")
        await screen.see("· edit ·")
        await screen.press("f8")
        await screen.see("· plan ·")
        await screen.press("f8")
        await screen.see("· ask ·")  # one press too many must not lift every guard
        await screen.press("f1")
        await screen.see("next_mode")


async def test_the_picker_finds_previews_and_opens_a_session(start, server):
    server.say("Zebras have stripes.", "Other.")
    async with start() as screen:
        for line in ("about animals", "/session new", "unrelated"):
            await screen.enter(line)
            await screen.idle()
        await screen.enter("/resume zebra")
        await screen.see("1 in this folder")
        await screen.see("Zebras have stripes.")
        await screen.press("enter")
        await screen.see("Now in")
        assert screen.bench.session.info.title == "about animals"


async def test_escape_twice_rewinds_after_a_preview(start, server, work):
    server.say(call("write_file", file_path="made.txt", content="x"), "I made it.")
    async with start(mode="edit") as screen:
        await screen.enter("make a file")
        await screen.idle()
        screen.app.front.main.action_escape()
        screen.app.front.main.action_escape()
        await screen.see("Rewind to before")
        await screen.press("enter")
        await screen.see("made.txt (will be deleted)")
        await screen.press("enter")
        await screen.see("Restored 1 file")
        assert "I made it." not in screen.text and not (work / "made.txt").exists()
        assert screen.app.front.main.composer.text == "make a file"


async def test_quitting_in_mid_answer_keeps_it(start, server):
    server.say(Say("The first half", hold=(release := threading.Event())))
    async with start() as screen:
        await screen.enter("go")
        await screen.see("The first half")
    release.set()
    async with start(resume=True) as screen:
        await screen.see("This answer was interrupted.")
        await screen.see("The first half")


@pytest.mark.parametrize(("key", "made"), [("y", ["x"]), ("a", ["x", "y"]), ("n", [])])
async def test_one_key_answers_unless_it_starts_a_word(start, server, work, key, made, monkeypatch):
    monkeypatch.setattr("amos_tui.ui.dialogs.approval.HELD_SECONDS", 30)
    write = [("write_file", {"file_path": name, "content": "new line\n" * 40}) for name in "xy"]
    server.say(Say("It needs a file.", write))
    async with start(NARROW) as screen:
        await screen.enter("go")
        await screen.see("The model says: It needs a file.")
        await screen.see("Allow all edits")
        assert screen.text.count("+ new line") >= 7 and "Conversation" not in screen.text
        await screen.pilot.pause(0.6)
        await screen.press(key, "o")
        assert screen.app.front.main.composer.text == f"{key}o" and not list(work.iterdir())
        monkeypatch.setattr("amos_tui.ui.dialogs.approval.HELD_SECONDS", 0.01)
        await screen.press("ctrl+u", "tab")
        await screen.pilot.pause(0.6)
        await screen.press(key)
        await screen.see("Done." if key == "a" else "! changes y")
        assert sorted(path.name for path in work.iterdir()) == made


async def test_a_question_about_a_repeat_defaults_to_no(start):
    repeat = Approval(
        tool="bash",
        summary="",
        folder="",
        reasons=(),
        preview="deploy",
        syntax="bash",
        grants=(),
        may_repeat=True,
    )
    async with start() as screen:
        asking = asyncio.create_task(screen.bench.interaction.approve(repeat))
        await screen.see("Allow bash?")
        await screen.pilot.pause(0.6)
        await screen.press("enter")
        assert (await asking).answer == "deny"
