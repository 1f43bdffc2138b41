"""Whether a long session, or a huge answer, costs more than it should."""

import asyncio
import gc
import tempfile
import time
from pathlib import Path
from random import Random

from amos_tui.headless.nobody import Nobody
from amos_tui.schema.events.calls import MAIN, RequestSent
from amos_tui.schema.events.conversation import ModelReplied, RunEnded, RunStarted, UserSaid
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.events.window import WindowEdited
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import TextDelta
from amos_tui.schema.messages import Message
from amos_tui.schema.outcomes import Outcome
from amos_tui.wiring import new_workbench
from tests.benchmarks.on_screen import print_table, resumed
from tests.benchmarks.race import corpus
from tests.support.screens import running
from tests.support.terminal import KEYS

WINDOW_ITEMS = 400  # what compaction would leave of a long session


def launch_in(folder, **given):
    endpoint = {"base_url": "http://127.0.0.1:1/v1", "model": "m", "context_window": 2_000_000}
    return Launch(workspace=Path(folder), home=Path(folder, ".home"), **endpoint | given)


async def build_session(folder, events):
    rng = Random(events)
    answers = [corpus.markdown(rng, 150) for _ in range(50)]
    async with new_workbench(launch_in(folder), Nobody()) as bench:
        session, route = bench.session, bench.spec().route
        for turn in range(events // 5):
            answer = Message(role="assistant", text=f"{rng.choice(answers)}\n\nend of answer {turn}.")
            await session.append(
                RunStarted(route=route, mode="ask"),
                UserSaid(text=f"question {turn}?"),
                ToolFinished(
                    call_id="c", tool="bash", summary="ls", effect="read", outcome=Outcome(), text="a\nb"
                ),
                ModelReplied(message=answer),
                RunEnded(status="done", model="m"),
            )
            if len(ids := list(session.state.window.items)) > WINDOW_ITEMS:
                await session.append(
                    WindowEdited(cause="algorithmic", summary="folded", removed=tuple(ids[:-100]))
                )
            await session.checkpoint()
    return turn


def long_session(events):
    """The median of five launches."""
    with tempfile.TemporaryDirectory() as folder:
        last = asyncio.run(build_session(folder, events))
        runs = [steps(folder, last) for _ in range(5)]
    return {
        name: sorted((run[name] for run in runs), key=lambda figure: int(figure.split()[0]))[2]
        for name in runs[0]
    }


def steps(folder, last):
    (Path(folder) / ".home" / "config.toml").unlink(missing_ok=True)  # the theme of the run before
    with resumed(launch_in(folder), f"end of answer {last}.") as watch:
        watch.press(KEYS["tab"])
        watch.step("jump to the top", "g", "▌ question 0?")
        watch.step("resize", lambda: watch.resize(100, 40), "░░░")
        watch.press(KEYS["esc"])
        watch.command("/theme amos-light", "")
        return watch.figures


async def huge_answers():
    shapes = {
        "code block of {:,} lines": (
            5000,
            lambda n: "```python\n" + "".join(f"value_{i} = call('x', {i})\n" for i in range(n)),
        ),
        "table of {:,} rows": (
            1000,
            lambda n: "a|b|c\n-|-|-\n" + "".join(f"row {i}|some text|{i * 7}\n" for i in range(n)),
        ),
        "line of {:,} bytes": (1_000_000, lambda n: "x" * n),
    }
    with tempfile.TemporaryDirectory() as folder:
        async with running(launch_in(folder, interactive=True)) as screen:
            transcript, target = screen.app.front.main.transcript, screen.bench.spec().route.target
            gc.freeze()  # as the real program does
            for name, (size, make) in shapes.items():
                for count in (size // 10, size):
                    await screen.bench.session.append(
                        RequestSent(target=target, purpose=MAIN, estimated_input_tokens=1)
                    )
                    text, began, worst = make(count), time.process_time(), 0
                    for start in range(0, len(text), 1000):  # a frame for each 1,000 characters
                        frame = time.perf_counter()
                        transcript.follow(TextDelta(text=text[start : start + 1000]))
                        transcript.frame.now()
                        worst = max(worst, time.perf_counter() - frame)
                    spent = (time.process_time() - began) * 1000
                    print(f"{name.format(count)}: {spent:.0f} ms, worst frame {worst * 1000:.0f} ms")


def main():
    print_table({f"{events:,} events": long_session(events) for events in (100, 100_000)})
    asyncio.run(huge_answers())


if __name__ == "__main__":
    main()
