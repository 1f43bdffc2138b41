"""What a product adds to each kind of step of a long session, on screen, in a copy of a real repository.

The model answers at once. A step is the time from the end of one reply to the arrival of the next request.
A product with no tool for searching runs ripgrep in its shell.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import median

import subjects
from provider import Provider, Reply, ToolCall
from race import isolate
from scenarios import Bench, percentile

KINDS = ["read"] * 4 + ["grep"] * 2 + ["edit"] * 2 + ["command"] * 2
DEFINITION = re.compile(r"^ *def (\w{12,})\(", re.MULTILINE)


def plan(repository, count, rng):
    """Each step's kind, file and function. No file comes twice."""
    files = sorted(repository.rglob("*.py"))
    rng.shuffle(files)
    steps = []
    for file in files:
        text = file.read_text(errors="replace")
        if (found := DEFINITION.search(text)) and text.count(found[0]) == 1:
            steps.append((rng.choice(KINDS), str(file.relative_to(repository)), found[1]))
    return steps[:count]


def call(kind, path, name, tools):
    old, new = f"def {name}(", f"def {name}_renamed("
    if kind == "read":
        return ("read_file", {"file_path": path}) if "read_file" in tools else ("read", {"path": path})
    if kind == "edit" and "edit_file" in tools:
        return "edit_file", {"file_path": path, "old_string": old, "new_string": new}
    if kind == "edit":
        return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
    if kind == "grep":
        return ("grep", {"pattern": name}) if "grep" in tools else ("bash", {"command": f"rg -n {name} ."})
    return "bash", {"command": f"sort {path} | uniq -c | tail -20"}


def measure(name, args, steps):
    left = steps[::-1]

    def answer(request):
        tools = {tool.get("function", tool).get("name") for tool in request.json.get("tools") or ()}
        if not tools or not left:
            return Reply("end0000z")
        return Reply("Next.", tool_calls=(ToolCall(*call(*left.pop(), tools)),))

    with tempfile.TemporaryDirectory(prefix="work-") as folder, Provider(answer) as provider:
        bench = Bench(Random(0), 600, 0, 0)
        bench.launch = subjects.load()[name].prepare(Path(folder), args.peers.resolve(), provider.url)
        shutil.copytree(args.repository, work := bench.launch.cwd, symlinks=True, dirs_exist_ok=True)
        if name == "amos":
            bench.launch.start.extend(["--mode", args.mode])
        with bench.running() as term:
            bench.probe()
            term.settle(10, window=1)
            bench.ask(1).end.wait(bench.patience)
            cpu, memory = term.cpu(), term.memory()[1]
        edits = [(path, function) for kind, path, function in steps if kind == "edit"]
        if not all(f"{function}_renamed" in (work / path).read_text() for path, function in edits):
            return {"subject": name, "error": "the edits were not made"}
    turns = [request for request in provider.requests if request.json.get("tools")]
    times = defaultdict(list)
    for (kind, *_), (before, after) in zip(steps, pairwise(turns), strict=True):
        times[kind].append((after.arrived - (before.finished or before.arrived)) * 1000)
    figures = {kind: [round(median(ms), 1), round(percentile(ms, 0.95), 1)] for kind, ms in times.items()}
    return {
        "subject": name,
        "median_and_p95_ms": dict(sorted(figures.items())),
        "seconds": round(turns[-1].arrived - turns[0].arrived, 1),
        "cpu_seconds": round(cpu, 1),
        "memory_mib": round(memory),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="+", choices=["amos", "pi"])
    parser.add_argument("--repository", type=Path, required=True, help="one with much Python in it")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mode", default="edit", help="AMOS's: `auto` leaves out the sandbox")
    parser.add_argument("--peers", type=Path, default=Path("peers"))
    args = parser.parse_args()
    isolate()
    steps = plan(args.repository, args.steps, Random(args.seed))
    for name in args.subjects:
        print(json.dumps(measure(name, args, steps)), flush=True)


if __name__ == "__main__":
    main()
