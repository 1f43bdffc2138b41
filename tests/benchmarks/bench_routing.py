"""The CPU time of deciding a route, at the limits: 16 routes, 64 rules, the last one matching, 15 fallbacks."""

import asyncio
import tempfile
import time
from pathlib import Path

from amos_tui.config.sections.routing import MOST_ROUTES, MOST_RULES
from amos_tui.headless.nobody import Nobody
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Prompt
from amos_tui.wiring import new_workbench
from amos_tui.workbench.features.routing import Routing

ROUNDS = 500


def settings(routes, rules):
    names = [f"r{n}" for n in range(routes)]
    missing = [{"route": "r0", "task_type": f"t{n}", "above_tokens": 10**6} for n in range(rules - 1)]
    return {
        "routes": {name: {"connector": "launch", "model": name} for name in names},
        "rules": [*missing, {"route": "r0", "mode": "ask"}],
        "fallbacks": {"r0": names[1:]},
    }


async def main(folder):
    launch = Launch(workspace=folder, home=folder / "home", base_url="http://127.0.0.1:9/v1", model="main")
    prompt = Prompt(text="Fix the rounding of totals. " * 20)
    async with new_workbench(launch, Nobody()) as bench:  # nothing is sent
        for label, size in {"3 routes, 5 rules": (3, 5), "at the limits": (MOST_ROUTES, MOST_RULES)}.items():
            bench.settings.save({"routing": settings(*size)})
            spec, routing = bench.spec(prompt), bench.feature(Routing)
            assert spec.route.name == "r0" and len(spec.route.trials) == size[1]
            began = time.process_time()
            for _ in range(ROUNDS):
                routing.shape(spec, prompt)
            print(f"route decision, {label}: {(time.process_time() - began) / ROUNDS * 1000:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
