"""A run of reads is one row that opens, and the ways of moving through the conversation still reach into it."""

import pytest

from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Message
from amos_tui.schema.outcomes import Outcome
from amos_tui.ui.transcript import history
from tests.support.driving import until
from tests.support.screens import NARROW, running


def read(name, **given):
    text = f"[e1]\n1\tinside {name}\n2\tend"
    facts = {"outcome": Outcome(), "evidence": 1} | given
    return ToolFinished(call_id=name, tool="read_file", summary=name, effect="read", text=text, **facts)


def reply(text="", reasoning=""):
    return ModelReplied(message=Message(role="assistant", text=text), reasoning=reasoning)


@pytest.fixture
def resumed(open_bench, launch):
    async def start(*log):
        bench = await open_bench()
        await bench.session.append(*log)
        await bench.__aexit__()
        return running(launch(interactive=True, resume=True), NARROW)

    return start


async def test_it_opens_by_key_and_by_click_and_is_copied_whole(resumed):
    failed = read("c.py", outcome=Outcome(status="failed"))
    log = UserSaid(text="look"), read("a.py"), reply(reasoning="Now b."), read("b.py"), failed, reply("Seen.")
    async with await resumed(*log) as screen:
        await screen.see("▸ Read 2 files · a.py, b.py")
        assert "✗ read_file c.py" in screen.text and "Now b." not in screen.text
        await screen.press("tab", "n", "n", "y")
        await until(lambda: "inside a.py" in screen.app.clipboard and "inside b.py" in screen.app.clipboard)
        await screen.press("enter")
        await screen.see("✓ read_file b.py · 2 lines")
        await screen.press("n", "space")
        await screen.see("inside a.py")
        assert "Now b." in screen.text and "inside b.py" not in screen.text
        await screen.click_on("Read 2 files")
        await screen.see("▸ Read 2 files")
        await screen.click_on("Read 2 files")
        await screen.see("▾ Read 2 files")
        await screen.press("ctrl+o")
        await screen.see("inside b.py")


async def test_runs_longer_than_a_page_are_counted_found_and_paged_through(resumed, monkeypatch):
    monkeypatch.setattr(history, "PAGE", 10)
    log = []
    for turn in range(12):
        reads = (read(f"t{turn}f{n}.py") for n in range(25 + turn))
        log += [UserSaid(text=f"question {turn}?"), *reads, reply(f"answer {turn}.")]
    async with await resumed(*log) as screen:
        transcript = screen.app.front.main.transcript

        async def page_to(key, text):
            for _ in range(60):
                await screen.press(key)
                await screen.pilot.pause(0.05)
                if text in screen.text:
                    break
            await screen.see(text)

        await screen.see("▸ Read 36 files")
        await screen.see("▸ Read 35 files")
        await page_to("pageup", "question 0?")
        await screen.see("▸ Read 25 files")
        transcript.history.start_at(1)
        transcript.action_top()
        await screen.see("▸ Read 26 files")
        await page_to("pagedown", "answer 11.")
        await screen.press("ctrl+f", *"inside t3f17")
        await screen.see("1   inside t3f17.py")
        assert "inside t3f18" not in screen.text
        await screen.press("escape")
        transcript.go_to(transcript.session.state.seq - 30)
        await until(lambda: "✓ read_file t11f6.py" in screen.text.split("\n")[2])
