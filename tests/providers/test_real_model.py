"""A real model on all three APIs. docs/testing.md says how to start the server."""

import os

import pytest

from amos_tui.agent.run import Run
from amos_tui.context.prefix import Instruction
from amos_tui.schema.events.calls import CallEnded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Prompt
from amos_tui.tools.tool import Action, Arguments, ToolResult, tool
from amos_tui.tools.toolbox import Toolbox
from amos_tui.workbench.feature import RunRequest
from tests.support.driving import logged

URL = os.environ.get("AMOS_TEST_LLAMA_URL")
pytestmark = [
    pytest.mark.skipif(not URL, reason="set AMOS_TEST_LLAMA_URL to a llama.cpp server"),
    pytest.mark.parametrize("api", ["chat", "responses", "messages"]),
    pytest.mark.timeout(600),
]


class Place(Arguments):
    city: str


@tool("get_weather", "The weather in a city.", Place)
async def get_weather(arguments, context):
    async def run():
        return ToolResult(content="Sunny, 23 C")

    return Action(summary=arguments.city, effect="read", run=run)


async def converse(bench, text):
    """With one tool and one line of instructions, which is all that a very small model can follow."""
    spec = await bench.prepare_run(RunRequest(prompt=Prompt(text=text)))
    spec.toolbox, spec.instructions, spec.max_steps = (
        Toolbox([get_weather]),
        [Instruction(name="instructions", text="Be brief.")],
        3,
    )
    return await Run(bench.session, spec, Prompt(text=text)).execute()


async def test_it_calls_a_tool_and_answers_from_the_result_turn_after_turn(api, open_bench, home):
    (home / "config.toml").write_text("max_output_tokens = 512\n")
    bench = await open_bench(base_url=URL, model=None, api=api)
    for city in ("Paris", "Lima"):
        result = await converse(bench, f"What is the weather in {city}?")
        assert (result.status, result.reason) == ("done", "") and "23" in result.text
    assert [event.summary for event in await logged(bench, ToolFinished)] == ["Paris", "Lima"]
    calls = await logged(bench, CallEnded)
    assert [call.error for call in calls] == [""] * 4
    sizes = [call.usage.input for call in calls]
    assert (
        sizes == sorted(set(sizes))
        and all(call.usage.output for call in calls)
        and calls[-1].usage.cache_read
    )
    assert calls[0].target.window_source == "reported"


async def test_its_overflow_is_recognised(api, open_bench):
    real = (await open_bench(base_url=URL, model=None, api=api)).connectors.active().window
    bench = await open_bench(base_url=URL, model=None, api=api, context_window=real * 10)
    result = await converse(bench, "word " * (real + 100))
    assert result.status == "failed" and "--context-window" in result.reason


def test_the_doctors_live_check_passes(api, amos):
    done = amos("doctor", "--live", "--yes", "--base-url", URL, "--api", api)
    assert done.returncode == 0 and done.stdout.count("| passed ") >= 4
