from rich.cells import cell_len

from amos_tui.schema.outcomes import Outcome
from tests.support.model_server import call
from tests.support.records import keep
from tests.support.screens import NARROW, running


async def test_search_attach_a_passage_and_jump_to_the_turn(launch, server, work):
    (work / "db.md").write_text("filler\n" * 900 + "It calls fsync twice.\n" + "filler\n" * 900)
    server.say(call("read_file", file_path="db.md"), "Read it.\n\n" + "More.\n\n" * 60)
    async with running(launch(interactive=True)) as screen:
        await screen.see("Evidence · none yet")
        await screen.enter("look")
        await screen.see("1 record saved")
        await screen.idle()
        await screen.press("f3")
        await screen.see("e1 read_file")
        await screen.press(*"fsync", "enter")
        await screen.see("902 ")
        await screen.press("a")
        await screen.see("Attach this passage")
        await screen.press("ctrl+s")
        await screen.see("Conversation")
        await screen.enter("explain")
        await screen.see("Done.")
        attached = str(server.requests[-1].messages[-2:])
        assert "passage of e1" in attached
        assert "fsync twice" in attached
        assert attached.count("filler") < 150
        await screen.enter("/evidence e1")
        await screen.see("e1 read_file")
        await screen.press("c")
        await screen.see("Read it.")


async def test_filter_export_and_purge_on_a_small_screen(launch, work):
    async with running(launch(interactive=True), NARROW) as screen:
        await keep(screen.bench, "assertion broke", summary="pytest", outcome=Outcome(status="failed"))
        await keep(screen.bench, "all fine", summary="ruff")
        await screen.press("f3")
        await screen.see("all fine")
        await screen.press("enter", "o")
        await screen.see("Filter by outcome")
        await screen.press(*"fail", "enter")
        await screen.see("assertion broke")
        assert "ruff" not in screen.text
        await screen.press("e")
        await screen.see("Save e1 as")
        await screen.press(*"o.txt", "enter")
        await screen.see("Exported e1")
        assert (work / "o.txt").read_text() == "assertion broke"
        await screen.press("x")
        await screen.see("for good?")
        await screen.press("down", "enter")
        await screen.see("was purged")
        assert "assertion broke" not in screen.text


async def test_outside_text_stays_text_and_borders_line_up(launch):
    odd = "[/] [bold]x [a=b, \x1b[2J\x1b]0;x\x07 " + "日本語のエラー" * 20 + "👨‍👩‍👧 🇯🇵 e\u0301"
    async with running(launch(interactive=True, pins=(odd,))) as screen:
        await keep(screen.bench, odd, summary=odd, tool="[/INST]", effect="write", arguments=odd)
        for keys, sign in (
            ((), "1 record"),
            (("f3",), "e1 [/INST]"),
            (("escape", "f4"), "n1 ·"),
            (("2",), "e1 ·"),
        ):
            await screen.press(*keys)
            await screen.see(sign)
            await screen.see("[/] [bold]x")
            assert "\x1b" not in screen.text
            assert {cell_len(line) for line in screen.text.split("\n")} == {160}


async def test_stepping_through_citations_flags_what_is_invented(launch, server):
    server.say('It says "forty rows" [e1]. It says "fifty rows" [e1]. Also [e7].')
    async with running(launch(interactive=True)) as screen:
        await keep(screen.bench, "filler\n" * 500 + "At most forty rows, stored.\n")
        await screen.enter("report")
        await screen.see("[e7?]")
        await screen.idle()
        await screen.press("tab", "enter")
        await screen.see("3 citations · 2 flagged")
        await screen.see("At most forty rows, stored.")
        await screen.see("That alone does not prove")
        await screen.press("j")
        await screen.see("Not in the source: “fifty rows”")
        await screen.press("j")
        await screen.see("The model had no record e7")
