"""Rows that go straight to the terminal must leave it as Textual's own frames would."""

import re
import threading

from amos_tui.commands.results import Text
from tests.support.driving import until
from tests.support.model_server import Say
from tests.support.screens import NARROW, running
from tests.support.terminal import Terminal


def test_a_stream_never_paints_over_a_view(amos, server, work):
    server.say(
        Say(
            "".join(f"word{n}{' wide' * 20}\n\n" for n in range(400)),
            delay=0.002,
            hold=(hold := threading.Event()),
        )
    )
    with Terminal(work, *amos.endpoint, size=(80, 24)) as terminal:
        terminal.see("ready ·")
        terminal.enter("go", "word3 ")
        terminal.press("f3")
        terminal.see("Search, or type", without=["wide wide"])
        seen = len(terminal.output)
        terminal.type("nothing")
        terminal.see("nothing")
        assert b"wide wide" not in terminal.output[seen:]
        terminal.press("esc", "esc")
        terminal.see("enter send", "wide wide")
        hold.set()


async def test_a_canvas_waits_for_textuals_frame_only_while_it_is_covered(launch, monkeypatch):
    async with running(launch(interactive=True), NARROW) as screen:
        app, transcript, frames = screen.app, screen.app.front.main.transcript, []
        monkeypatch.setattr(app, "_display", lambda _, update: frames.append(update))

        def painted_at_once(text):
            frames.clear()
            transcript.show_result(Text(text=text))
            return any(text in frame.render_segments(app.console) for frame in frames)

        await screen.idle()
        assert painted_at_once("in full view")
        app.tell("A toast\n" * 6)
        await screen.see("A toast")
        assert not painted_at_once("under a toast")
        await until(
            lambda: any("under a toast" in frame.render_segments(app.console) for frame in frames if frame)
        )


def test_a_view_that_shrinks_as_it_opens_stays_inside_the_terminal(amos, work):
    with Terminal(work, *amos.endpoint, size=(80, 24)) as terminal:
        terminal.see("ready ·")
        terminal.turn("go", "Done.")
        for key in ("f2", "f2", "f4"):
            terminal.press(key)
            terminal.see("AMOS", "esc close")
            terminal.close()
        assert max(map(int, re.findall(rb"\x1b\[(\d+);\d+H", terminal.output))) == 24
