"""The examples of the manual, as they stand there."""

import re

from amos_tui.commands.registry import execute
from tests.extensions.conftest import called, write
from tests.support.driving import ROOT


def examples(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs/extending.md").read_text())


async def test_the_examples_load_and_work(start, home, server):
    places = (
        "tools/count.py",
        "tools/deploy.py",
        "commands/commit.py",
        "hooks/locks.py",
        "hooks/lint.py",
        "commands/review.md",
    )
    for place, text in zip(places, examples("python") + examples("markdown"), strict=True):
        write(home / place, text)
    bench = await start(mode="auto")
    report = (await execute(bench, "/tool reload")).data
    assert report == {"tools": ["word_count", "deploy"], "commands": ["review", "commit"], "problems": []}
    count, lock = await called(
        bench,
        server,
        ("word_count", {"text": "a b c"}),
        ("write_file", {"file_path": "uv.lock", "content": ""}),
    )
    assert count.text.endswith("3") and "Lock files are generated" in lock.text
    await execute(bench, "/review tax.py rounding")
    assert "Review tax.py for rounding faults." in server.requests[-1].text
