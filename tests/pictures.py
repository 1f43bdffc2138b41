"""Makes the manual's pictures and the README's animation: python -m tests.pictures

It plays docs/first-task.md. The tools, the sandbox and the screen are real, and the model's replies are scripted.
It needs rsvg-convert and the font DejaVu Sans Mono.
"""

import asyncio
import io
import os
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from amos_tui.schema.launch import Launch
from amos_tui.ui.app import AmosApp
from tests.support.driving import ROOT, until
from tests.support.model_server import ModelServer, Say
from tests.support.screens import Screen

SIZE, PIXELS = (120, 36), 1100
FOLDER = ROOT / "docs/pictures"
PIN, TASK = "/pin Don't change the tests.", "The tests fail. Find out why, and fix it."
TESTS = ("bash", {"command": "python3 -m unittest"})
FIX = {
    "file_path": "cart.py",
    "old_string": "subtotal - discount",
    "new_string": "subtotal * (1 - discount / 100)",
}
REPLIES = [
    Say("I'll run the tests first.", [TESTS]),
    Say("", [("read_file", {"file_path": name}) for name in ("cart.py", "test_cart.py")], cached=1500),
    Say(
        "The discount is a percentage, but `total` subtracts it as an amount.",
        [("edit_file", FIX), TESTS],
        cached=1700,
    ),
    Say("Fixed: `total` now takes the discount as a percentage, and the test passes [e5].", cached=1900),
]
CONFIG = """
model = "scripted"
[connectors.demo]
base_url = "{}"
context_window = 32000
prices.scripted = {{ input = 2, output = 10 }}
"""


def make_project(home):
    """Run the page's own first example, and return the folder that it makes."""
    script = re.search(r"(?s)```sh\n(.*?)```", (ROOT / "docs/first-task.md").read_text())[1]
    subprocess.run(["sh", "-ec", script], cwd=home, check=True)
    return home / "cart"


def picture(app):
    svg = app.export_screenshot(title="amos").replace("Fira Code", "DejaVu Sans Mono").replace("&#160;", " ")
    svg = re.sub(r"(?s)@font-face \{.*?\}", "", svg).replace("<svg ", '<svg xml:space="preserve" ', 1)
    drawn = subprocess.run(
        ["rsvg-convert", "-w", str(PIXELS)], input=svg.encode(), capture_output=True, check=True
    )
    return Image.open(io.BytesIO(drawn.stdout)).convert("RGB")


async def play(screen, server, shoot):
    """`shoot(seconds, name)` takes a frame that lasts so long, and with a name keeps it for the manual."""
    shown = asyncio.Semaphore(0)
    loop = asyncio.get_running_loop()
    server.say(
        *(
            lambda _, say=say: asyncio.run_coroutine_threadsafe(shown.acquire(), loop).result() and say
            for say in REPLIES
        )
    )
    await screen.see("every key")
    await shoot(1.5, "start")
    await screen.enter(PIN)
    await screen.see("1 pinned")
    screen.app.front.main.composer.type_text(TASK)
    await shoot(2)
    await screen.press("enter")
    for number in range(1, len(REPLIES) + 1):
        await until(lambda number=number: len(server.requests) == number)
        await shoot(1.5)
        shown.release()
    await screen.see("M cart.py")
    await screen.idle()
    await shoot(4, "fixed")
    for key, name in (("f2", "context"), ("f7", "changes")):
        await screen.press(key)
        await shoot(3.5, name)
        await screen.press("escape")
    await screen.enter("/undo 1")
    await screen.see("Files to restore")
    await shoot(3.5, "undo")


async def main(home):
    os.environ.update(HOME=str(home), AMOS_HOME=str(home / ".amos"))
    frames, durations = [], []

    async def shoot(seconds, name=""):
        await asyncio.sleep(1.2)
        frames.append(picture(app).quantize(96, dither=Image.Dither.NONE))
        durations.append(seconds * 1000)
        if name:
            frames[-1].save(FOLDER / f"{name}.png", optimize=True)

    with ModelServer() as server:
        (home / ".amos").mkdir()
        (home / ".amos/config.toml").write_text(CONFIG.format(server.url))
        app = AmosApp(Launch(workspace=make_project(home), interactive=True))
        async with app.run_test(size=SIZE) as pilot:
            await app.front.ready.wait()
            await play(Screen(app, pilot), server, shoot)
    frames[0].save(FOLDER / "demo.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
