import gc

from textual._styles_cache import StylesCache

from tests.support.screens import running


async def test_a_closed_view_leaves_none_of_its_painted_lines(launch):
    async def after_opening(screen, times):
        for _ in range(times):
            await screen.press("f2")
            await screen.see("largest first")
            await screen.press("f2")
            await screen.see("enter send")
        await screen.idle()
        gc.collect()
        return sum(type(each) is StylesCache for each in gc.get_objects())

    async with running(launch(interactive=True)) as screen:
        once = await after_opening(screen, 1)
        assert await after_opening(screen, 3) <= once
