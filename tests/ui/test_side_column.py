import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.commands.completion import COMMON, complete
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.ui.panes.column import share_out
from tests.support.driving import until
from tests.support.model_server import Say, call
from tests.support.screens import NARROW, running
from tests.support.tooling import cut_off
from tests.support.trees import put

SIZE = (120, 36)


@given(st.integers(15, 80), st.lists(st.integers(0, 60), min_size=4, max_size=4))
def test_the_panes_fill_the_column_and_none_is_squeezed_out(height, others):
    heights = share_out(height, wanted := [10, *others])
    assert sum(heights) == height
    assert all(got >= 3 if rows else got == 1 for got, rows in zip(heights, wanted, strict=True))
    assert all(got <= rows + 2 for got, rows in zip(heights[1:], others, strict=True))


async def test_a_pane_is_one_line_until_it_has_something_to_say(launch, server, work):
    put(work, {"a.txt": "one\n", "big.txt": "many words here\n" * 900})
    edit = call("edit_file", file_path="a.txt", old_string="one", new_string="two")
    server.say(call("read_file", file_path="big.txt"), edit, Say("Changed it [e2].", cached=500))
    async with running(launch(interactive=True, mode="auto"), SIZE) as screen:
        for quiet in (
            "Task · /pin adds a note",
            "Changes · none yet",
            "Evidence · none yet",
            "Routing · nothing",
        ):
            await screen.see(quiet)
        await screen.enter("Change it")
        for said in ("M a.txt", "Cited", "3 calls", "input from the cache", "Largest"):
            await screen.see(said)
        assert "Not in the window" not in screen.text
        await screen.enter("Thanks")
        await screen.idle()
        await screen.enter("/compact")
        await screen.see("Not in the window")
        await screen.enter("/undo 2 both --yes")
        await screen.see("Changes · none yet")


async def test_hiding_and_resizing_are_remembered(launch, home):
    async with running(launch(interactive=True), SIZE) as screen:
        side = screen.app.front.main.side
        await screen.press("alt+comma")
        await until(lambda: side.size.width == 40)
        await screen.press("f12")
        await until(lambda: "Context" not in screen.text and "░" in screen.text)
    assert tomllib.loads((home / "config.toml").read_text())["screen"] == {
        "side_panes": False,
        "side_width": 40,
    }
    async with running(launch(interactive=True), SIZE) as screen:
        assert "Context" not in screen.text
        await screen.enter("/side")
        await until(lambda: screen.app.front.main.side.size.width == 40)
        await screen.see("compacts near")


async def test_a_slash_opens_on_the_common_commands_and_the_users_own(open_bench, home):
    put(home, {"commands/ship.md": "Ship it."})
    bench = await open_bench()

    def offered(line):
        return [option.command[1:] for option in complete(bench, line)]

    assert offered("/") == [*COMMON, "ship"] and len(COMMON) == 12
    assert offered("/r")[:2] == ["resume", "rewind"] and not {"routine", "runtime"} & {*offered("/r")}
    assert (
        "routine" in offered("/rou") and offered("/as") == ["astra"] and "routine run" in offered("/routine ")
    )
    assert "not set up: /agent, /astra, /routine, /runtime" in as_text(await execute(bench, "/help"))
    put(home, {"routines/mine.toml": ""})
    assert "routine" in offered("/r")


@pytest.mark.parametrize("with_proof", [False, True])
async def test_one_key_asks_what_became_of_an_unknown_outcome(launch, server, with_proof):
    async with running(launch(interactive=True, mode="auto"), NARROW) as screen:
        bench = screen.bench
        for command in ("echo first", "echo second"):
            await cut_off(bench, server, command)
        await screen.press("f10")
        await screen.see("What became of this?")
        await screen.press("enter")
        await until(lambda: [action.id for action in bench.session.task.unresolved] == ["e1"])
        if with_proof:
            await screen.press("f10")
            await screen.see("say how I know")
            await screen.press(*["down"] * 4, "enter")
            await until(lambda: "say how I know" not in screen.text and "It failed" in screen.text)
            await screen.press("enter")
            await screen.see("How do you know?")
            assert screen.app.screen.question.options == ()  # e2 is no proof


async def test_the_welcome_dialog_covers_no_text_in_part(launch):
    async with running(launch(interactive=True, base_url=None, model=None), SIZE) as screen:
        await screen.see("Welcome to AMOS")
        assert "every key" not in screen.text and "Context" not in screen.text
