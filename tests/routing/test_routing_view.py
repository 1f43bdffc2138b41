from amos_tui.ui.draw.lines import text_of
from tests.support.driving import until
from tests.support.model_server import Say
from tests.support.screens import NARROW, running


async def answer(screen, question, text=""):
    await screen.see(question)
    await screen.press(*text, "enter")


async def test_a_route_and_a_rule_are_added_by_keyboard_and_the_run_is_explained(launch, configure, server):
    server.otherwise = Say("Done.", input_tokens=2000)
    async with running(launch(interactive=True, **configure())) as screen:
        await screen.press("f5")
        await screen.see("Whole session")
        await screen.press("a")
        await answer(screen, "A name for the route", "mini")
        await answer(screen, "Which connector?")
        await answer(screen, "Which model on main?", "gpt-4o-mini")
        await screen.see("gpt-4o-mini on main")
        await screen.press("r")
        await answer(screen, "When does the rule apply?", "mode=plan")
        await answer(screen, "Which route?")
        await screen.see("mode=plan → mini")
        await screen.press("escape")
        await screen.enter("Hello")
        await screen.see("1 call")
        await screen.press("f5")
        await screen.see("no match: the mode is ask")
        await screen.see("On other routes (estimate)")
        await screen.press("tab", "down", "d")
        await screen.see("Remove the route mini?")
        await screen.press("down", "enter")
        await until(lambda: not screen.bench.settings.own("routing.rules"))


async def test_one_key_forces_a_route_and_the_cap_shows_and_pauses_at_80_columns(launch, configure, server):
    options = configure('[routing.routes.mini]\nconnector = "main"\nmodel = "gpt-4o-mini"')
    server.otherwise = Say("Done.", input_tokens=2000)
    async with running(launch(interactive=True, **options), NARROW) as screen:
        await screen.press("f6")
        await screen.see("mini → gpt-4o-mini")
        await screen.enter("/spend cap 0.0001")
        await screen.see("$0.00 of $0.0001")
        await screen.enter("Hello")
        await screen.see("Reached the session's cap")
        assert not server.requests
        status = screen.app.front.main.status.draw(80, 1)[0]
        assert all(
            part in text_of(status) for part in ("work", "waiting", "gpt-4o-mini", "%", "ask", "of $0.0001")
        )
        await screen.press("5", "enter")
        await screen.see("$0.0003 of $5")
