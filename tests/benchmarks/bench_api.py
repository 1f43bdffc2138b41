"""A worker through each interface but the screen: from Python, and from the command line."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from amos_tui import api
from tests.support.driving import AMOS, ROOT
from tests.support.model_server import ModelServer

FILE = json.dumps(
    {
        "$schema": "https://agentmug.com/schemas/agent.v1.json",
        "id": "counter",
        "name": "Counter",
        "description": "Counts.",
        "version": "1.0.0",
        "exportedAt": "2027-01-01T00:00:00Z",
        "blueprint": {"primaryModel": "m", "systemPrompt": "Count.", "tools": ["tally"]},
        "inputs": {"accepts": ["text"]},
    }
)


class Model:
    """Makes as many calls as the input says, one a step."""

    model, window = "script", 200_000

    async def reply(self, request, sink):
        made = sum(message.role == "tool" for message in request.messages)
        wanted = int(request.messages[0].text.split()[-1])
        calls = [api.ToolCall(id=f"c{made}", name="tally", arguments=f'{{"n": {made}}}')][: wanted - made]
        return api.Reply(message=api.Message(role="assistant", text="Counted.", calls=tuple(calls)))


async def tally(arguments):
    return arguments


async def from_python(folder, storage):
    worker, tool = api.parse(FILE), api.Tool("tally", "Counts one.", tally, read_only=True)
    began = time.perf_counter()
    async with api.Runner(
        model=Model(), tools=[tool], storage=storage, home=folder, workspace=folder
    ) as runner:

        async def run(calls):
            began = time.perf_counter()
            result = await runner.run(worker, f"Count to {calls}")
            assert result.status == "done", result.reason
            return (time.perf_counter() - began) * 1000

        await run(1)
        print(f"  opening, and a first run: {(time.perf_counter() - began) * 1000:.0f} ms")
        for calls in (1, 10):
            print(
                f"  a run of {calls} calls: {statistics.median([await run(calls) for _ in range(9)]):.1f} ms"
            )
        for runs in (10, 100, 1000):
            began = time.perf_counter()
            await asyncio.gather(*(run(1) for _ in range(runs)))
            print(f"  {runs:,} runs at once: {(time.perf_counter() - began) * 1000 / runs:.1f} ms each")


def program(name, *command, **options):
    def once():
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, **options)
        return time.perf_counter() - began

    print(f"{name}: {statistics.median(once() for _ in range(3)) * 1000:.0f} ms")


def main():
    program("import amos_tui.api", sys.executable, "-c", "import amos_tui.api", cwd=ROOT)
    with tempfile.TemporaryDirectory() as top, ModelServer() as server:
        folder = Path(top)
        for place, storage in (("in memory", None), ("in a file", folder / "runs.db")):
            print(f"With its store {place}:")
            asyncio.run(from_python(folder, storage))
        (folder / "counter.agent").write_text(FILE.replace('"tally"', ""))
        endpoint = ("--base-url", server.url, "--model", "m")
        options = {"cwd": folder, "env": {"AMOS_HOME": str(folder / "home"), "PYTHONPATH": str(ROOT)}}
        program("amos agent check", *AMOS, "agent", "check", "counter.agent", *endpoint, **options)
        program(
            "amos agent run", *AMOS, "agent", "run", "counter.agent", "--input", "Go.", *endpoint, **options
        )


if __name__ == "__main__":
    main()
