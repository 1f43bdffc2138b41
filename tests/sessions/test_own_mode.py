"""The mode in which a stored session is opened again."""

import pytest

from amos_tui.commands.registry import execute
from amos_tui.wiring import new_workbench
from tests.support.driving import send
from tests.support.screens import running


@pytest.fixture
def visit(launch, user, home):
    """Opens the latest session, takes these steps, and returns the mode in which it ends."""
    (home / "config.toml").write_text('mode = "edit"\n')

    async def visit(*steps, interactive=True, **given):
        async with new_workbench(launch(resume=True, interactive=interactive, **given), user) as bench:
            for step in steps:
                await (execute(bench, step) if step.startswith("/") else send(bench, step))
            return bench.permissions.mode

    return visit


@pytest.mark.parametrize(
    ("steps", "mode"),
    [
        (["Go.", "/mode plan", "Go."], "plan"),
        (["Go.", "/mode ask"], "ask"),
        (["/mode plan", "Go.", "/mode edit"], "edit"),
        (["/mode auto", "Go."], "edit"),
        (["/mode plan"], "edit"),
    ],
)
async def test_only_a_stricter_mode_comes_back(visit, steps, mode):
    await visit(*steps)
    assert await visit() == mode


async def test_a_launch_that_names_a_mode_or_has_no_user_is_left_alone(visit):
    await visit("/mode ask", "Go.", "/mode plan")
    assert (await visit(mode="auto"), await visit(interactive=False)) == ("auto", "edit")
    assert await visit("/plan off") == "ask"


async def test_a_headless_run_counts_unless_it_was_in_ask(visit):
    await visit("Go.", interactive=False, mode="ask")
    assert await visit() == "edit"
    await visit("Go.", interactive=False, mode="plan")
    await visit("Go.", interactive=False, mode="ask")
    assert await visit() == "plan"


async def test_the_screen_says_so(visit, launch):
    await visit("/mode plan", "Go.")
    async with running(launch(resume=True, interactive=True), mode=None) as screen:
        await screen.see("This session stays in plan mode")
