import asyncio

from amos_tui.ui.app import AmosApp
from tests.support.driving import until


async def test_a_mode_chosen_while_the_workbench_opens_holds(launch):
    class Slow(AmosApp):
        async def make_bench(self, host):
            await pressed.wait()
            return await super().make_bench(host)

    pressed, app = asyncio.Event(), Slow(launch(mode="edit"))
    async with app.run_test() as pilot:
        await pilot.press("shift+tab")
        pressed.set()
        await until(lambda: app.front.ready.is_set() and app.front.bench.permissions.mode == "plan")
