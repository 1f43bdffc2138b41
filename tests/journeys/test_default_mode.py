"""The steps of days 1 and 2 with no mode chosen and nothing allowed beforehand, to count what asks."""

import pytest

from tests.journeys.test_day1_bug_fix import PLAN, TAX, edit
from tests.journeys.test_day2_research import site
from tests.support.model_server import call

__all__ = ["site"]
pytestmark = pytest.mark.usefixtures("confined")  # skips where the sandbox does not work


def test_a_bug_is_fixed_and_undone_with_no_approval(start, configure, server, work):
    configure(mode=None)
    (tax := work / "src/tax.py").parent.mkdir()
    tax.write_bytes(TAX)
    with start() as term:
        term.see("ready · big · edit")
        term.enter("/mode plan", "· plan ·")
        server.say(call("bash", command="ls src | xargs -I{} wc src/{}"), call("grep", pattern="total"), PLAN)
        term.enter("Fix @src/tax.py ", "Carry out this plan?")
        server.say(
            call("read_file", file_path="src/tax.py"),
            edit(),
            call("bash", command="sleep 100", run_in_background=True),
            call("bash", command="python3 -m compileall -q src && seq -f 'test %g passed' 30000"),
            call("write_file", file_path="CHANGELOG.md", content="Round by currency.\n"),
            "All done.",
        )
        term.settle()
        term.enter("", "All done.", "ready · 1 job · big · edit", "test 30000 passed")
        assert b"places" in tax.read_bytes() and (work / "CHANGELOG.md").exists()
        term.press("esc", "esc")
        term.see("Rewind to before")
        term.enter("", "Files to restore")
        term.enter("", "Restored")
    assert tax.read_bytes() == TAX and not (work / "CHANGELOG.md").exists()


def test_research_asks_once_for_each_host(start, configure, server, site):
    configure(f'[web]\nallow_private = ["127.0.0.1"]\nserper_url = "{site.url}/search"', mode=None)
    with start() as term:
        term.see("ready · big · edit")
        term.enter("/external setup search", "Your Serper key")
        term.enter("serper-key-123456", "search is on")
        server.say(
            call("web_search", query="database benchmarks"),
            *(call("web_fetch", url=site.url + path) for path in ("/alpha", "/beta", "/gamma", "/delta")),
            call("evidence_search", query="fsync"),
            call("write_file", file_path="report.md", content="Delta is the fastest [e5].\n"),
            "I have four sources.",
        )
        term.enter("Compare five databases", "Allow for this session", "127.0.0.1")
        term.answer("down")
        term.see("I have four sources.", "ready ·")
    assert site.fetched == ["/alpha", "/beta", "/gamma", "/delta"]
