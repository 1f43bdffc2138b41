"""A resumed conversation shows before the workbench has loaded."""

import asyncio
import subprocess
import sys

from amos_tui.commands.registry import execute
from amos_tui.ui.app import AmosApp
from amos_tui.ui.transcript.preview import preview
from tests.support.driving import send, until
from tests.support.screens import screen_text


async def test_it_shows_the_end_without_what_was_rewound_and_the_workbench_takes_over(
    open_bench, launch, server
):
    class Slow(AmosApp):
        async def make_bench(self, host):
            await seen.wait()
            return await super().make_bench(host)

    bench = await open_bench()
    server.say("```python\nkept = 1\n```", "Regretted.", "Latest.")
    await send(bench, "one")
    await send(bench, "two")
    await execute(bench, "/rewind 1 conversation --yes")
    await send(bench, "three")
    await bench.__aexit__()
    seen, app = asyncio.Event(), Slow(launch(resume=True, interactive=True))
    async with app.run_test(size=(80, 40)) as pilot:
        await until(lambda: "Latest." in screen_text(app))
        await pilot.press("pageup", "ctrl+o", "ctrl+o", "x")
        early = [text for row in app.front.main.transcript.rows for text, _ in row]
        assert "kept = 1" in screen_text(app) and "Regretted." not in screen_text(app)
        seen.set()
        await until(app.front.ready.is_set)
        rows = app.front.main.transcript.rows
        assert "".join(early) == "".join(text for row in rows for text, _ in row)
        assert any(span == ("1", "warning on-surface") for row in rows for span in row)  # highlighted by now
        assert app.front.main.composer.text == "x" and not app.front.bench.session.read_only


async def test_whatever_is_wrong_is_left_for_the_workbench_to_report(launch, tmp_path):
    (damaged := tmp_path / "damaged.db").write_bytes(content := b"not a database" * 100)
    assert await preview(damaged, launch(resume=True)) == [] and damaged.read_bytes() == content
    assert await preview(tmp_path / "new.db", launch(session="abcdef")) == []


def test_it_needs_neither_pydantic_nor_the_workbench():
    script = "import sys, amos_tui.ui.transcript.preview; print({'pydantic', 'amos_tui.workbench'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
