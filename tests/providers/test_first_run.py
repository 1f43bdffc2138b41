import threading

from amos_tui.workbench.features.connections import Connections
from tests.providers.vendor_servers import json_route
from tests.support.driving import until
from tests.support.records import readable_bytes
from tests.support.screens import NARROW, running


async def answer(screen, question, text=""):
    await screen.see(question)
    await screen.pilot.pause()
    if text:
        screen.app.focused.value = text
    await screen.press("enter")


async def test_a_local_server_is_set_up_by_keyboard(launch, server):
    server.routes["/v1/models"] = json_route(
        {"data": [{"id": "first"}, {"id": "[/]second", "max_model_len": 32_000}]}
    )
    async with running(launch(base_url=None, model=None, interactive=True), NARROW) as screen:
        await screen.see("Take the tour")
        await screen.press("down", "enter")
        await answer(screen, "Which server?", "llama.cpp")
        await answer(screen, "Its address", server.url)
        await screen.see("32.0k")
        await screen.press("down", "enter")
        await screen.see("Now on [/]second")
        await screen.enter("Hello.")
        await screen.see("Done.")
        await screen.idle()


async def test_a_pasted_key_is_never_on_screen(launch, home):
    async with running(launch(base_url=None, model=None, interactive=True)) as screen:
        await answer(screen, "Paste an API key")
        await screen.see("Whose key is it?")
        await screen.press("escape")
        await answer(screen, "Paste an API key")
        await answer(screen, "Whose key is it?", "2")
        await screen.see("Your Anthropic key")
        await screen.press(*"sk-CANARY")
        assert "CANARY" not in screen.text
        await screen.press("enter")
        await screen.see("Now on claude-opus-5-6")
    assert [
        path.name for path in home.rglob("*") if path.is_file() and b"CANARY" in readable_bytes(path)
    ] == ["keys.toml"]


async def test_a_slow_server_does_not_delay_typing(launch, server):
    release = threading.Event()
    server.routes["/props"] = lambda *_: (
        release.wait(60),
        (200, {"default_generation_settings": {"n_ctx": 9000}}),
    )[1]
    async with running(launch(interactive=True)) as screen:
        await screen.press(*"hi")
        assert screen.app.front.main.composer.text == "hi"
        assert screen.bench.connectors.active().window_source == "guessed"
        release.set()
        await screen.bench.feature(Connections).settled()
        await until(lambda: screen.app.front.main.gauge.latest.budget.window == 9000)
