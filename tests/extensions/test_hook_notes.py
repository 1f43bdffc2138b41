"""What an `after_tool` hook passes to the model."""

from amos_tui.workbench.features.user_hooks import MAX_NOTE_CHARACTERS, MAX_STEP_CHARACTERS
from tests.extensions.conftest import called, write
from tests.support.model_server import call
from tests.support.screens import running

LIST = ("list_directory", {})


def hook(home, returned, name="lint"):
    source = f"from amos_tui.tools.custom import Send\ndef after_tool(event):\n    return {returned}\n"
    write(home / "hooks" / f"{name}.py", source)


async def test_a_note_follows_the_steps_results_once_and_plain_text_stays_with_the_user(start, home, server):
    hook(home, "Send('E501 too long') if event.tool == 'list_directory' else 'kumquat'")
    bench = await start()
    await called(bench, server, LIST, ("glob", {"pattern": "*"}), LIST)
    messages = server.requests[-1].messages
    assert [message["role"] for message in messages[-4:]] == ["tool", "tool", "tool", "user"]
    assert messages[-1]["content"].count("E501") == 1 and "lint.py" in messages[-1]["content"]
    assert "kumquat" not in str(messages) and "lint.py: kumquat" in bench.said
    assert any("told the model" in text and "E501" in text for text in bench.said)
    await called(bench, server, ("glob", {"pattern": "*.py"}))
    assert str(server.requests[-1].messages).count("E501") == 1


async def test_notes_are_masked_before_they_are_cut(start, home, work, server):
    secret = "Zq8" + "r7Lm2" * 6
    write(work / ".env", f"API_TOKEN={secret}\n")
    for name in "abc":
        hook(home, f"Send('.' * {MAX_NOTE_CHARACTERS - 13} + ' {secret} ' + '.' * 100_000)", name)
    bench = await start()
    await called(bench, server, LIST)
    note = server.requests[-1].messages[-1]["content"]
    assert "[masked:" in note and "left out" in note and len(note) < MAX_STEP_CHARACTERS + 200
    assert secret[:8] not in note + str(bench.said)


async def test_the_screen_shows_a_note_once(launch, home, server):
    hook(home, "Send('E501 too long')")
    server.say(call("list_directory"))
    async with running(launch(interactive=True)) as screen:
        await screen.enter("Go.")
        await screen.see("Done.")
        assert screen.text.count("E501 too long") == 1
