"""Whole programs, each in a process of its own."""

import subprocess
import sys

from amos_tui import api
from tests.extensions.conftest import write
from tests.support.driving import ROOT, until
from tests.support.model_server import call
from tests.test_manual import examples

STRICT = [sys.executable, "-Werror", "-c"]


def test_the_manual_s_examples_run_and_close_cleanly(server, work, home):
    write(home / "config.toml", f'[connectors.own]\nbase_url = "{server.url}"\nmodels = ["m"]\n')
    writing = call("write_file", file_path="menu.md", content="Tea: 3.5 EUR\n")
    server.say(
        call("price", item="tea"), writing, call("bash", command="make"), "Written.", "I wrote the menu."
    )
    first, second = (
        subprocess.run(
            [*STRICT, f"{code}import sys; assert 'textual' not in sys.modules"],
            cwd=work,
            capture_output=True,
            text=True,
        )
        for code in examples(ROOT / "docs/python-api.md", "python")[:2]
    )
    assert (first.stderr, second.stderr) == ("", "")
    assert first.stdout.startswith("asked about write_file\nasked about bash\ndone Written.\n")
    assert "+Tea: 3.5 EUR" in first.stdout and server.requests[1].messages[-1]["content"].endswith("3.5")
    assert (
        second.stdout == "I wrote the menu.\ncalls: 1\n" and "Give prices in EUR." in server.requests[-1].text
    )


KILLED = """
import asyncio, pathlib, sys, time
from amos_tui import api

def pay() -> None:
    pathlib.Path("paid").touch()
    time.sleep(600)

async def main():
    async with api.Agent(base_url=sys.argv[1], model="m", tools=[api.Tool.of(pay)]) as agent:
        await agent.run("Pay.")

asyncio.run(main())
"""


async def test_after_a_kill_the_call_is_unknown_and_does_not_run_again(agent, server, work):
    def pay() -> None:
        (work / "paid again").touch()

    server.say(call("pay"), call("pay"))
    with subprocess.Popen([sys.executable, "-c", KILLED, server.url], cwd=work) as program:
        await until((work / "paid").exists, 60)
        program.kill()
    async with agent(resume=True, tools=[api.Tool.of(pay)]) as opened:
        result = await opened.run("Go on.")
    assert result.status == "blocked" and not (work / "paid again").exists()
    assert any("Outcome still unknown" in notice and "pay" in notice for notice in result.notices)


def test_a_tool_that_raises_prints_nothing_unless_the_host_logs(server, work):
    program = KILLED.replace("time.sleep(600)", "raise ValueError('no funds')")
    for setup in ("", "import logging; logging.basicConfig()"):
        server.say(call("pay"), "It failed.")
        done = subprocess.run(
            [*STRICT, setup + program, server.url], cwd=work, capture_output=True, text=True
        )
        assert "ValueError: no funds" in done.stderr if setup else done.stderr == ""
