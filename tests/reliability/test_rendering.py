"""Text that has broken other agents' screens."""

import threading

from tests.support.driving import until
from tests.support.model_server import Say
from tests.support.screens import WIDE, running

ESCAPES = "\x1b[2J\x1b[?1049l\x1b]0;x\x07a\rb"
MARKUP = "[/INST] [a=b, [bold]x [/"


async def test_escapes_and_markup_stay_text_in_every_view_and_after_a_resume(launch, server, work):
    (work / "f").write_text(f"{MARKUP} {ESCAPES}")
    (work / f"[bold]{ESCAPES[:4]}").touch()
    split = r"printf '\033[?10'; sleep 0.2; printf '49l\033]0;x\007'"
    calls = [("read_file", {"file_path": "f"}), ("list_directory", {}), ("bash", {"command": split})]
    server.say(Say(f"a|b\n-|-\n{MARKUP}|{ESCAPES[:4]}", calls), Say(f"{MARKUP}{ESCAPES}", status=400))
    for resume in (False, True):
        async with running(launch(mode="auto", resume=resume, pins=(MARKUP + ESCAPES,))) as screen:
            if not resume:
                await screen.enter(MARKUP)
            await screen.see("answered 400")
            for key in ("ctrl+o", "f2", "f3", "f4", "f5"):
                await screen.press(key)
                await screen.pilot.pause(0.1)
                assert screen.text.replace("\n", "").isprintable()
                if screen.app.screen is not screen.app.front.main:
                    await screen.press("escape")
            await screen.see(MARKUP)


async def test_resizing_under_a_huge_streaming_line_keeps_the_draft(launch, server):
    server.say(Say("x" * 20_000 + " the end", hold=(release := threading.Event())))
    async with running(launch()) as screen:
        await screen.enter("go")
        await screen.see("xxxx")
        await screen.press(*"draft")
        for size in ((200, 50), (80, 24), (26, 8), WIDE):
            await screen.pilot.resize_terminal(*size)
        release.set()
        await until(lambda: not screen.bench.runs.busy)
        await screen.see("the end")
        assert screen.app.front.main.composer.text == "draft"


async def test_no_timer_repeats_while_idle(launch):
    async with running(launch()) as screen:
        await screen.enter("go")
        await screen.see("Done.")

        def ticking():
            nodes = (screen.app, *screen.app.front.main.walk_children(with_self=True))
            timers = (timer for node in nodes for timer in node._timers)
            return [t for t in timers if t._task and not t._task.done() and t._active.is_set()]

        await until(lambda: not ticking())
