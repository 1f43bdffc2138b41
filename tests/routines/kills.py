"""Kills a map and a fold just after each commit in turn, resumes it as a user would, and checks the result.

python -m tests.routines.kills [STRIDE]
"""

import re
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from tests.reliability import nursery
from tests.support.model_server import ModelServer, Say

ROUTINE = """
before = [{name = "list", tool = "bash", args.command = "echo list >> ledger; echo [2,3]; echo a warning >&2"}]
after = [{name = "save", tool = "bash", args.command = "echo total{{result.sum}} >> ledger"}]

[[tasks]]
name = "squares"
map.over = "step.list"
tasks = [{name = "square", prompt = "Square {{map.item}}."}]

[[tasks]]
name = "one-bad"
map = {over = ["ledger", "gone"], on_failure = "skip"}
tasks = [{name = "read", tool = "read_file", args.file_path = "{{map.item}}"}]

[[tasks]]
name = "sum"
when = {key = "skipped.one-bad.0.item", test = "equals", value = "gone"}
fold = {over = "result.squares", initial_value = 0}
result_key = "total"
tasks = [{name = "mark", tool = "bash", args.command = "echo add{{map.item}} >> ledger"},
         {name = "add", prompt = "Add {{map.item}} to {{fold.accumulator}}."}]
"""
EXPECTED = Counter(["list", "square2", "square3", "add4", "add9", "total13"])


def model(request):
    """It is forgetful: whenever it is told to carry on, it makes its call again."""
    if found := re.search(r"Add (\d+) to (\d+)", request.text):
        return str(int(found[1]) + int(found[2]))
    number = int(re.search(r"Square (\d+)", request.text)[1])
    if request.messages[-1]["role"] == "tool":
        return str(number**2)
    return Say(calls=[("bash", {"command": f"echo square{number} >> ledger; echo marked"})])


def users_word(reason, ledger):
    """What someone would say who looked in the ledger."""
    if "unknown" not in reason:
        return "resume"
    mark = re.search(r"echo (\w+) >>", reason)[1]
    output = "--output [2,3] " * (mark == "list")
    return f"confirm {output}it is in the ledger" if mark in ledger.read_text().split() else "retry"


def survive(stride):
    """Returns the number of kills. Raises AssertionError if a promise broke."""
    with ModelServer() as server, tempfile.TemporaryDirectory() as top, nursery.started() as amos:
        server.otherwise = model

        def run(work, words, fatal=None):
            lines = amos(work.parent, server, [f"/routine {words}"], commit=fatal)["lines"]
            return lines[-1] if lines and lines[-1]["type"] == "done" else None

        for kills, fatal in enumerate(count(1, stride)):
            (work := Path(tempfile.mkdtemp(dir=top), "work")).mkdir()
            (work / "r.toml").write_text(ROUTINE)
            (ledger := work / "ledger").touch()
            if run(work, "run r.toml", fatal):
                return kills
            done = run(work, "resume")
            for _ in range(4):
                if done["status"] == "blocked":
                    done = run(work, users_word(done["reason"], ledger))
            assert done["text"] == "13" or "completed already" in done["reason"], (fatal, done)
            assert Counter(ledger.read_text().split()) == EXPECTED, (fatal, ledger.read_text())
            assert not server.rejections
    raise AssertionError


if __name__ == "__main__":
    print(f"kills survived: {survive(int(sys.argv[1]) if sys.argv[1:] else 1)}")
