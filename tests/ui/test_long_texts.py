"""Long texts are laid out a page at a time, and read as if they were whole."""

import threading
from random import Random

import pytest

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.messages import Message
from amos_tui.tools.editing.diffs import unified_diff
from amos_tui.ui.draw.diffs import diff_lines
from amos_tui.ui.draw.lines import page_starts, text_of
from amos_tui.ui.draw.pager import pages_of
from amos_tui.ui.transcript.blocks import Look
from amos_tui.ui.transcript.present import event_blocks
from tests.support import dialects
from tests.support.model_server import Say
from tests.support.screens import NARROW, running

LINES = [f"line {n} of a long text" for n in range(3000)]


def shown(event, expanded):
    blocks = event_blocks(Logged(seq=1, at=0, event=event))
    return [text_of(line)[2:].strip() for block in blocks for line in block.layout(Look(60, expanded))]


def test_a_long_prompt_or_thought_expands_to_every_line_and_collapses_to_a_few():
    prompt = UserSaid(text="\n".join(LINES))
    thought = ModelReplied(message=Message(role="assistant", text=""), reasoning=prompt.text)
    assert shown(prompt, expanded=True) == ["you", *LINES] and shown(thought, expanded=True) == LINES
    assert shown(prompt, expanded=False) == [
        "you",
        *LINES[:10],
        "… 73.9 KB in all · ctrl+o expands",
        *LINES[-6:],
    ]
    assert shown(thought, expanded=False) == [f"thought  {LINES[-1]}"]


@pytest.mark.parametrize("seed", range(8))
def test_every_page_of_a_diff_keeps_its_line_numbers(seed):
    rng = Random(seed)
    edited = [
        rng.choices([line, "new", "x" * 7000], [200, 20, 0.1])[0] for line in LINES if rng.random() < 0.95
    ]
    diff = "--- a/f\n+++ b/f\n" + unified_diff("\n".join(LINES[:2500]), "\n".join(edited[:2500]))
    pages = pages_of(diff, page_starts(diff, whole_lines=True), "diff")

    def numbered(lines):
        return [
            words
            for line in lines
            if (words := text_of(line).split()) and (words[0].isdigit() or words == ["⋮"])
        ]

    whole = numbered(diff_lines(diff, 8000))
    assert len(pages) > 3 and numbered(line for page in pages for line in page(8000)) == whole


async def test_an_answer_that_arrives_all_at_once_is_shown_whole_and_can_be_searched(
    launch, server, monkeypatch
):
    monkeypatch.setattr(dialects, "PIECE", 10**6)
    server.say("\n\n".join(LINES * 2) + "\n\nThe end.", "And more.")
    async with running(launch(interactive=True, context_window=10**6), NARROW) as screen:
        await screen.enter("go")
        await screen.see("The end.")
        await screen.see("test-model · cost unknown")
        await screen.idle()
        await screen.enter("again")
        await screen.see("And more.")
        sources = [block.source for block in screen.app.front.main.transcript.history.blocks if block.source]
        assert [source[:6] for source in sources[-3:]] == ["line 0", "again", "And mo"]
        await screen.press("ctrl+f", *"e 77 ")
        await screen.see("line 77 of")


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_a_call_shows_while_the_model_is_still_writing_it(launch, server, api):
    server.say(Say("First this.", [("list_directory", {})], hold=(hold := threading.Event())))
    async with running(launch(interactive=True, api=api), NARROW) as screen:
        await screen.enter("go")
        await screen.see("writing a call to list_directory")
        hold.set()
        await screen.see("Done.")
