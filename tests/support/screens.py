"""Driving the app in a test."""

from contextlib import asynccontextmanager

from msgspec.structs import replace

from amos_tui.ui.app import AmosApp
from tests.support.driving import until

WIDE, NARROW = (160, 48), (80, 24)


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.bench = app, pilot, app.front.bench
        self.press = pilot.press

    @property
    def text(self):
        return screen_text(self.app)

    async def see(self, text):
        try:
            await until(lambda: text in self.text)
        except TimeoutError:
            raise AssertionError(f"{text!r} is not on screen:\n{self.text}") from None

    async def enter(self, line):
        """Type a line at once, and send it."""
        self.app.front.main.composer.type_text(line)
        await self.pilot.pause()
        await self.press("enter")

    async def click_on(self, text):
        """Click on the first place where `text` shows."""
        await self.see(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y))

    async def idle(self):
        await self.pilot.pause()
        await until(lambda: not self.bench.runs.busy)
        await self.pilot.pause(0.35)  # the panes and the gauge are paced


@asynccontextmanager
async def running(launch, size=WIDE, mode="ask"):
    app = AmosApp(replace(launch, mode=launch.mode or mode))  # the same with or without a sandbox
    async with app.run_test(size=size, notifications=True) as pilot:
        await until(lambda: app.front.ready.is_set() or app.failure)
        assert not app.failure
        yield Screen(app, pilot)
