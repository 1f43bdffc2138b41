"""The keys that people bring from other agents."""

from tests.composer.test_composer import NUMBERED, held_run, said
from tests.support.driving import until


async def test_ctrl_c_clears_the_draft_and_undo_or_the_history_brings_it_back(opened):
    async with opened() as screen:
        await screen.paste(NUMBERED)
        await screen.press("ctrl+c")
        assert screen.composer.text == ""
        await screen.press("ctrl+z")
        assert screen.composer.text == NUMBERED
        await screen.press("ctrl+c", "up")
        await until(lambda: screen.composer.text == NUMBERED)
        await screen.press("ctrl+c", "x", "ctrl+r", "y", "ctrl+c")
        assert screen.composer.text == "x" and not screen.composer.searching


async def test_ctrl_c_stops_a_run_and_keeps_the_draft(opened, server):
    async with opened() as screen:
        hold = await held_run(screen, server)
        await screen.write("next")
        await screen.press("ctrl+c")
        await screen.idle()
        hold.set()
        assert screen.composer.text == "next"


async def test_ctrl_d_quits_only_on_an_empty_draft(opened):
    async with opened() as screen:
        await screen.press(
            "a", "ctrl+d", "home", "ctrl+d", "delete", "backspace", "ctrl+r", "ctrl+d", "escape"
        )
        assert screen.composer.text == "" and screen.app.return_code is None
        await screen.press("ctrl+d")
        await until(lambda: screen.app.return_code == 0)


async def test_a_typed_backslash_and_enter_start_a_line(opened, server):
    async with opened() as screen:
        await screen.enter("one\\")
        await screen.paste("C:\\")
        await screen.press("enter")
        await screen.see("Done.")
        await screen.enter("!echo a \\")
        assert screen.composer.text == "!echo a \\\n"
    assert [said(request) for request in server.requests] == ["one\nC:\\"]


async def test_ctrl_l_clears_the_screen_and_keeps_the_conversation(opened, server):
    async with opened() as screen:
        await screen.enter("the codeword is heron")
        await screen.see("Done.")
        await screen.idle()
        await screen.press("x", "ctrl+l")
        await until(lambda: "Done." not in screen.text)
        await screen.press("enter")
        await screen.see("Done.")
    assert said(server.requests[1]) == "x" and "heron" in str(server.requests[1].messages)


async def test_the_picker_opens_in_a_chinese_sentence_and_leaves_a_finished_one_alone(opened, server, work):
    (work / "plan.md").write_text("lychee")
    async with opened() as screen:
        await screen.write("先读：@pla")
        await screen.see("plan.md")
        await screen.press("tab", "backspace")
        await screen.write("。")
        await screen.press("enter")
        await screen.see("Done.")
    assert "先读：@plan.md。" in str(server.requests[0].messages) and "lychee" in str(
        server.requests[0].messages
    )
