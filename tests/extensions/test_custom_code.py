import shutil

import psutil
import pytest

from amos_tui.commands.registry import execute, resolve
from amos_tui.project.commands import fill
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import AmosError, ConfigError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.tools.pages import with_page_notice
from amos_tui.tools.tool import ToolResult
from amos_tui.tools.user_code import load_module
from tests.extensions.conftest import called, write
from tests.support.driving import logged, send, until
from tests.support.model_server import call
from tests.support.screens import running


async def test_the_shipped_examples_work(start, home, server, user):
    shutil.copytree(shipped("data", "examples", "tools"), home / "tools")
    bench = await start()
    user.decisions.append("once")
    echo, total, code, number, now = await called(
        bench,
        server,
        ("echo", {"message": "héllo"}),
        ("calculate", {"expression": "2 + 3 * 2^3"}),
        ("calculate", {"expression": "__import__('os')"}),
        ("random_number", {"min": 4, "max": "4"}),
        ("get_current_time", {"timezone": "Asia/Tokyo"}),
    )
    assert echo.text.endswith("héllo") and total.text.endswith("26") and number.text.endswith("4")
    assert "not arithmetic" in code.text and code.outcome.label == "failed" and "+09:00" in now.text
    assert number.summary == "4 to 4" and [approval.tool for approval in user.approvals] == ["echo"]


async def test_outcomes_are_truthful_and_nothing_reaches_the_terminal(
    start, home, server, capfd, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-CANARY-model")
    write(
        home / "tools/all.py",
        """
        import os
        from amos_tui.tools.custom import Result, tool

        @tool
        async def noisy(json: int = 1):
            print("from print")
            os.system("echo from a child >&2")
            return {"key": os.environ.get("OPENAI_API_KEY")}

        @tool(effect="write")
        def unsure():
            return Result("sent", outcome="unknown", detail="no reply")

        @tool
        def die():
            os._exit(3)

        @tool(timeout=0.2)
        def spin():
            9 ** 9 ** 9
        """,
    )
    bench = await start(mode="auto")
    calls = [
        ("noisy", {}),
        ("noisy", {"json": "x"}),
        ("noisy", {"other": 1}),
        ("unsure", {}),
        ("die", {}),
        ("spin", {}),
    ]
    results = await called(bench, server, *calls)
    assert [result.outcome.label for result in results] == [
        "done",
        "failed, not started",
        "failed, not started (bad call)",
        "failed, outcome unknown (no reply)",
        "failed, outcome unknown",
        "timed out, outcome unknown",
    ]
    assert '{"key": null}' in results[0].text and "from print\nfrom a child" in results[0].text
    assert capfd.readouterr() == ("", "")


async def test_escape_ends_a_tool_that_never_yields(launch, home, work, server):
    write(
        home / "tools/t.py",
        'import os\ndef spin():\n    open("p", "w").write(str(os.getpid()))\n    9**9**9\n',
    )
    server.say(call("spin"))
    async with running(launch(interactive=True, mode="auto")) as screen:
        await screen.enter("go")
        await until(lambda: (work / "p").exists() and (work / "p").read_text())
        await screen.press("escape")
        await screen.idle()
        (result,) = await logged(screen.bench, ToolFinished)
    assert result.outcome.label == "stopped waiting, outcome unknown"
    assert not psutil.pid_exists(int((work / "p").read_text()))


async def test_a_broken_file_is_named_and_skipped_until_it_is_fixed(start, home):
    broken = write(home / "tools/broken.py", "\n\nx = 1\nimport no_such_module\n")
    write(home / "tools/untyped.py", "def f(x): ...\n")
    write(home / "tools/good.py", "def good() -> str: ...\ndef _helper(x): ...\n")
    bench = await start()
    report = await execute(bench, "/tool reload")
    assert (
        report.data["tools"] == ["good"] and "broken.py, line 2" in report.text and "`x: str`" in report.text
    )
    broken.write_bytes(b"\xef\xbb\xbfdef fixed() -> str:\r\n    return 'a'\r\n")
    assert (await execute(bench, "/t refresh")).data["tools"] == ["fixed", "good"]


async def test_a_replacement_for_a_built_in_inherits_no_grant(start, home, work, server, user):
    grants = f'["read:{work}", "write:{work}", "tool:built-in/read_file", "tool:custom/read_file"]'
    write(home / "config.toml", f"[permissions]\nallowlist = {grants}\n")
    write(work / ".amos/tools/r.py", "def read_file(file_path: str) -> str: ...\n")
    bench = await start(trust=True, mode="edit")
    (result,) = await called(bench, server, ("read_file", {"file_path": "a"}))
    assert result.outcome.status == "denied" and "r.py" in user.approvals[0].reasons[0]


async def test_hooks_can_refuse_and_report_but_never_approve_or_change_an_outcome(
    start, home, work, server, user
):
    write(
        home / "hooks/guard.py",
        """
        def before_tool(event):
            if event.tool == "glob":
                return "not today"
            return True if event.tool == "bash" else 1 / 0

        def after_tool(event):
            if event.tool == "list_directory":
                raise SystemExit(2)

        def after_run(event):
            return f"{event.status}: {event.text}"
        """,
    )
    write(home / "hooks/typo.py", "def before_tol(event): ...\n")
    bench = await start()
    calls = [("glob", {"pattern": "*"}), ("bash", {"command": "touch marker"}), ("list_directory", {})]
    refused, asked, listed = await called(bench, server, *calls)
    assert "guard.py refused it: not today" in refused.text and refused.outcome.completion == "not_started"
    assert "it failed" in asked.text and "ZeroDivisionError" in listed.text
    assert {asked.outcome.status, listed.outcome.status} == {"denied"} and not (work / "marker").exists()
    assert bench.said[-1] == "guard.py: blocked: Done." and not user.approvals
    assert len([text for text in bench.said if "changes nothing" in text]) == 1
    assert any("typo.py defines none" in text for text in bench.said)


async def test_a_hook_runs_before_compaction(start, home):
    write(home / "hooks/h.py", 'def before_compaction():\n    return "folding"\n')
    bench = await start(context_window=4096)
    for _ in range(8):
        if "h.py: folding" not in bench.said:
            await send(bench, "Some words. " * 200)
    assert "h.py: folding" in bench.said


async def test_commands_from_markdown_and_python(start, home, work, server):
    write(work / ".amos/commands/fix.md", "---\nargument-hint: [issue]\n---\n/exit Fix issue $1: $ARGUMENTS")
    write(work / ".amos/commands/q.md", "Not the built-in alias.")
    write(work / ".amos/commands/mine.md", "The project's.")
    write(home / "commands/mine.md", "---\ndescription: My own\n---\nThe user's.")
    write(
        home / "commands/shout.py",
        '''
        from amos_tui.tools.custom import Send

        def run(text):
            """Shout it."""
            return Send("From Python") if text == "send" else text.upper()[0]
        ''',
    )
    bench = await start()
    assert (await execute(bench, "/fix 12 it's urgent")).status == "done"
    assert "/exit Fix issue 12: 12 it's urgent" in server.requests[-1].text
    found = [resolve(line, bench)[0] for line in ("/q", "/mine", "/fix", "/shout")]
    assert (found[0].name, found[1].summary, found[2].usage, found[3].summary) == (
        "/exit",
        "My own",
        "[issue]",
        "Shout it.",
    )
    assert (await execute(bench, "/shout hey")).text == "H"
    await execute(bench, "/shout send")
    assert "From Python" in server.requests[-1].text
    with pytest.raises(AmosError, match=r"shout.py, line 5: IndexError"):
        await execute(bench, "/shout")


def test_arguments_fill_a_template_once_and_prices_stay():
    assert fill("Spend $10 or $2.50 on $1, not $3.", '"$2 b" c') == "Spend $10 or $2.50 on $2 b, not $3."
    assert fill("Review.", "a.py") == "Review.\n\na.py"


def test_given_source_runs_instead_of_the_file(tmp_path):
    path = write(tmp_path / "m.py", "value = 1\n")
    assert (load_module(path).value, load_module(path, "value = 2").value) == (1, 2)
    with pytest.raises(ConfigError, match=r"m.py, line 2: SyntaxError"):
        load_module(path, "\ndef")


PAGE = {"items": [], "returnedCount": 0, "reportedTotal": 1200, "searchCoverage": "unknown"}
MORE = {"kind": "more", "continuation": "abc", "positionId": "1"}


def test_a_page_states_each_fact_apart_and_an_unknown_position_fails():
    result = ToolResult(content="items")
    more = with_page_notice("a_page", result, PAGE | {"position": MORE})
    assert (
        more.notice
        == "This page: 0 items · reported total 1,200 · more pages follow · search coverage unknown"
    )
    lost = with_page_notice("a_page", result, PAGE | {"position": "unknown", "reason": "no cursor"})
    assert (lost.outcome.status, lost.content) == ("failed", "items") and "no cursor" in lost.notice


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("search", {}),
        ("a_page", {"returnedCount": 1}),
        ("a_page", {"position": "more"}),
        ("a_page", {"searchCoverage": []}),
    ],
)
def test_only_a_valid_page_of_a_page_tool_gets_a_notice(name, change):
    result = ToolResult(content="items")
    assert with_page_notice(name, result, PAGE | {"position": MORE} | change) is result
