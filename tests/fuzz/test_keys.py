import asyncio
from random import Random

import pytest
from textual import events

from amos_tui.commands.registry import all_commands
from tests.fuzz import seeds
from tests.fuzz.words import AWKWARD, command_line, reply
from tests.support.driving import until
from tests.support.screens import running

ACTIONS = 150
KEYS = [
    *["enter", "enter", "escape", "tab", "up", "down"] * 4,
    *[
        "left",
        "right",
        "home",
        "end",
        "pageup",
        "pagedown",
        "backspace",
        "delete",
        "space",
        "alt+enter",
        "f1",
        "f2",
        "f3",
        "f4",
        "f5",
    ],
    *(f"ctrl+{pending}" for pending in "aefgjkloprsuwy"),
    *"abcdefghjklnoprstuxyGN12@?",
]
SIZES = [(200, 50), (160, 48), (120, 36), (80, 24), (80, 24), (26, 8), (5, 3), (1, 1)]


@pytest.mark.parametrize("seed", seeds(1))
async def test_no_keys_or_resizes_crash_the_screen(seed, fenced, launch, server):
    rng, replies = Random(seed), Random(seed)
    server.otherwise = lambda request: reply(replies)
    async with running(launch(mode="plan", interactive=True)) as screen:
        app = screen.app
        await screen.enter("go")
        for _ in range(ACTIONS):
            if app.return_code is not None or app._exit:
                break
            roll = rng.random()
            if roll < 0.08:
                size = rng.choice([*SIZES, (rng.randint(1, 220), rng.randint(1, 60))])
                print("resize", size)
                await screen.pilot.resize_terminal(*size)
            elif roll < 0.12:
                print("paste", ascii(text := "\r\n".join(rng.sample(AWKWARD, rng.randint(1, 5)))))
                app.post_message(events.Paste(text))
            elif roll < 0.24 and app.screen is app.front.main:
                commands = [c for c in all_commands(app.front.bench).values() if c.path != ("exit",)]
                print(ascii(line := command_line(rng, rng.choice(commands), app.front.bench)))
                app.front.main.actions.run_command(line)
            else:  # in a burst, as a terminal sends them, with no pause for the screen to catch up
                print(*(keys := rng.choices(KEYS, k=rng.choice([1, 1, 2, 5]))))
                for key in keys:
                    app.post_message(events.Key(key, " " if key == "space" else None))
            await asyncio.sleep(0.02)
        app.exit()  # with whatever is still under way
        await until(lambda: not app.is_running)
        app._exception = None  # the farewell says more
    assert not app.return_code, app.farewell
