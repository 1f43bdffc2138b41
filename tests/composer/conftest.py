import pytest
from textual import events

from tests.support.screens import running


@pytest.fixture
def opened(launch):
    """`async with opened() as screen`, narrow so that it starts quickly, with `screen.paste` and `.draft`."""

    class Opened:
        def __init__(self, size=(100, 30), **given):
            self.running = running(launch(interactive=True, **given), size)

        async def __aenter__(self):
            screen = await self.running.__aenter__()
            screen.composer = screen.app.front.main.composer

            async def paste(text):
                screen.app.post_message(events.Paste(text))
                await screen.pilot.pause()

            async def write(text):
                """All in one burst."""
                for character in text:
                    screen.app.post_message(events.Key(character, character))
                await screen.pilot.pause()

            screen.paste, screen.write = paste, write
            return screen

        async def __aexit__(self, *error):
            return await self.running.__aexit__(*error)

    return Opened
