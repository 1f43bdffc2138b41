from random import Random

import pytest

from amos_tui.schema.events.tools import ToolFinished
from tests.fuzz import seeds
from tests.fuzz.words import AWKWARD, NAMES
from tests.support.driving import logged, send
from tests.support.model_server import Say

STEPS, CALLS = 8, 25
TEXTS = [
    *AWKWARD,
    *NAMES,
    "",
    ".",
    "*",
    "**/[",
    "{a,",
    "(",
    "a/" * 3000,
    "cat " + "(" * 3000,
    "loop",
    "cat loop",
]
BY_TYPE = {
    "string": TEXTS,
    "integer": [0, 1, 5, -1, 2**31, 2**63, 10**30],
    "boolean": [True, False],
    "array": [[], ["a", "a"], [""], AWKWARD],
}


def arguments_for(tool, rng):
    given = {}
    for name, shape in tool.schema.parameters.get("properties", {}).items():
        if name in tool.schema.parameters.get("required", ()) or rng.random() < 0.4:
            fitting = shape.get("enum") or BY_TYPE.get(shape.get("type"), TEXTS)
            given[name] = rng.choice(fitting if rng.random() < 0.95 else [None, {}, 1.5, [[]]])
    return given


@pytest.mark.parametrize("seed", seeds(1))
async def test_a_call_with_any_arguments_gets_a_result_and_raises_nothing(
    seed, fenced, bench, server, work, home
):
    rng = Random(seed)
    (work / "loop").symlink_to("loop")
    tools = list(bench.all_tools().values())
    bench.loaded_tools.update(tool.name for tool in tools)
    for _ in range(STEPS):
        calls = [(tool.name, arguments_for(tool, rng)) for tool in rng.choices(tools, k=CALLS)]
        server.say(Say(calls=calls))
        await bench.switch_session(None)
        await send(bench)
        assert len(await logged(bench, ToolFinished)) == CALLS
    assert "tool raised" not in (log := (home / "amos.log").read_text()), log[log.find("tool raised") :][
        :3000
    ]
