import json

from tests.context.support import next_request, summary_of, text_of, turns
from tests.support.screens import NARROW, running


async def test_the_pane_follows_the_draft_and_labels_what_was_reported(launch, server):
    async with running(launch(interactive=True)) as screen:
        await screen.see("No request yet")
        await screen.press(*"hello")
        await screen.see("draft")
        await screen.press("enter")
        await screen.see("tokens, 0% cached")


async def test_an_item_is_dropped_restored_and_found_in_past_requests_by_keyboard(launch, server):
    async with running(launch(interactive=True), NARROW) as screen:
        await turns(screen.bench, server, 3)
        await screen.press("f2")
        await screen.see("largest first")
        view = screen.app.screen
        while view.rows.current.kind != "result":
            await screen.press("j")
        await screen.see("the worker handled")
        await screen.press("d")
        await screen.see("Dropped")
        screen.app.clear_notifications()
        await screen.see("[dropped by the user]")
        await screen.press("r")
        await screen.see("kept")
        screen.app.clear_notifications()
        await screen.press("2")
        await screen.see("The cached prefix held")
        await screen.press("v", "v")
        await screen.see(server.requests[-1].body[:40].decode())
        await screen.press("3")
        await screen.see("would move to evidence")
        await screen.press("c")
        await screen.see("Compacted from")
        await screen.press("u")
        await screen.see("would move to evidence")


async def test_a_summary_is_edited_in_the_view(launch, server):
    async with running(launch(interactive=True)) as screen:
        await turns(screen.bench, server, 3)
        server.say(json.dumps(summary_of("Read [/] logs.")))
        await text_of(screen.bench, "/context rollover 1")
        await screen.press("f2")
        await screen.see("largest first")
        while screen.app.screen.rows.current.kind != "summary":
            await screen.press("j")
        await screen.see("Read [/] logs.")
        await screen.press("e")
        await screen.see("Edit the summary")
        await screen.press(*"Mine", "ctrl+s")
        await screen.see("Edited the summary")
        assert "MineCompleted work" in await next_request(screen.bench, server)
