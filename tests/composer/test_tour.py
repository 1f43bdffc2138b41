from amos_tui.ui.tour import TourApp
from amos_tui.workbench.tour import stage
from amos_tui.workbench.tour.story import PIN, STEPS
from tests.support.driving import until
from tests.support.screens import NARROW, Screen


def test_without_a_terminal_it_plays_itself_and_leaves_nothing_behind(amos, home, work):
    played = amos("tour")
    assert played.returncode == 0, played.stderr
    for proof in (
        "120 of 120",
        "**2812.70 JPY**",
        f"> {PIN}",
        "The repeat did not run",
        "scripted-small",
        "Restored 3 files",
    ):
        assert proof in played.stdout
    assert played.stdout.count("deployed at") == 1
    assert [*home.iterdir(), *work.iterdir()] == []


async def test_enter_leads_through_it_and_a_detour_comes_back_to_it(monkeypatch):
    monkeypatch.setattr(stage, "WORD_SECONDS", 0)
    monkeypatch.setattr("amos_tui.ui.dialogs.approval.SETTLE_SECONDS", 0)
    with stage.scratch(interactive=True) as launch:
        async with (app := TourApp(launch)).run_test(size=NARROW) as pilot:
            await until(app.front.ready.is_set)
            screen = Screen(app, pilot)
            await screen.see("Only the model is a script")
            await screen.press("?", "enter")
            await screen.see("I am a script")
            for step in STEPS:
                await until(lambda step=step: app.front.main.composer.text == step.line)
                await screen.press("enter")
                if "Fix" in step.line:
                    await screen.see("Allow edit_file?")
                    await screen.press("enter")
                elif "Tidy" in step.line:
                    await screen.see("The sandbox stopped it")
                elif "Deploy" in step.line:
                    await screen.see("The repeat did not run")
            await screen.see("The end")
            assert (launch.workspace / "deploys.log").read_text().count("deployed") == 1
