"""Kills AMOS at seeded random moments, and checks every promise after each.

python -m tests.reliability.crashes [KILLS [SEED]]
"""

import itertools
import json
import re
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from tests.reliability import nursery
from tests.support import records
from tests.support.model_server import ModelServer, Say

STEPS = 4
KILLS_PER_STORE = 5


class Model:
    """Asks for commands that each leave a unique mark, and asks again for any whose outcome is unknown."""

    def __init__(self):
        self.marks, self.steps_left, self.repeated = itertools.count(), 0, set()

    def __call__(self, request):
        self.steps_left -= 1
        if self.steps_left < 0:
            return Say("All of it is finished now. " * 8, delay=0.0005)
        listed = re.findall(
            r"(?m)^- e\d+ bash (echo mark\d+ .*?): ", request.text.rpartition("<amos-task>")[2]
        )
        doubtful = [command for command in listed if command not in self.repeated][:1]
        self.repeated.update(doubtful)
        commands = [*doubtful, f"echo mark{next(self.marks)} >> ledger; sleep 0.01; seq 400"]
        calls = [("read_file", {"file_path": "big", "offset": next(self.marks) % 50 + 1})]
        calls += [("bash", {"command": command}) for command in commands]
        return Say("Working on the next step. " * 4, calls, reasoning="thinking", delay=0.0005)


def stored_events(home):
    with closing(sqlite3.connect(home / "amos.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchone():
            return None
        return [(kind, json.loads(body)) for kind, body in records.stored_events(db)]


def moment(log):
    names = {
        "request_sent": "streaming",
        "tool_started": "a tool",
        "window_edited": "the step after a compaction",
    }
    return names.get(log[-1][0], "between steps") if log else "start-up"


def check(home, work, reported, ledger=True):
    log = stored_events(home)
    finished = {body["call_id"]: body for kind, body in log if kind == "tool_finished"}
    assert len(finished) == sum(kind == "tool_finished" for kind, _ in log), "a call has two results"
    for line in reported:
        if line["type"] == "tool_finished":
            assert finished[line["id"]]["outcome"]["status"] == line["status"], "a committed step was lost"
    said = Counter(body["message"]["text"] for kind, body in log if kind == "model_replied")
    assert not Counter(line["text"] for line in reported if line["type"] == "message") - said, (
        "a reply was lost"
    )
    marks = Counter((work / "ledger").read_text().split())
    assert max(marks.values(), default=1) == 1, "a command ran twice"
    for mark in marks:
        receipts = [body["outcome"] for body in finished.values() if f"echo {mark} " in body["summary"]]
        assert any(outcome["completion"] != "not_started" for outcome in receipts), (
            "a receipt denies what ran"
        )
    kinds = Counter(kind for kind, _ in log)
    assert not ledger or kinds["request_sent"] == kinds["call_ended"]


def survive(kills, seed):
    """Returns where the kills landed. Raises AssertionError if a promise broke."""
    rng, model, landed = Random(seed), Model(), Counter()
    with ModelServer() as server, tempfile.TemporaryDirectory() as top, nursery.started() as amos:
        server.otherwise = model

        def run(folder, api, steps, seconds, inside=None):
            model.steps_left = steps
            arguments = ["--api", api, "--context-window", "8192", "go on"]
            return amos(folder, server, arguments, seconds=seconds, inside=inside)

        def fresh():
            folder = Path(tempfile.mkdtemp(dir=top))
            (folder / "work").mkdir()
            (folder / "work/ledger").touch()
            (folder / "work/big").write_text("several words on each line\n" * 200)
            return folder

        whole = run(fresh(), "chat", STEPS, 100)["seconds"]
        while landed.total() < kills:
            folder, api, reported = fresh(), rng.choice(["chat", "responses", "messages"]), []
            for number in range(KILLS_PER_STORE):
                if number == 0 and rng.random() < 0.7:
                    when = (100, ("migration", rng.randrange(60)))
                elif number == KILLS_PER_STORE - 1:
                    when = (100, ("compaction", rng.randrange(8)))
                else:
                    when = (rng.uniform(0, whole * (1 if number else 0.3)),)
                lines = run(folder, api, STEPS, *when)["lines"]
                reported += lines
                if lines and lines[-1]["type"] == "killed":
                    landed[lines[-1]["inside"]] += 1
                elif not lines or lines[-1]["type"] != "done":
                    landed[
                        moment(stored_events(folder / "home") if (folder / "home/amos.db").exists() else None)
                    ] += 1
                after = run(folder, api, 0, 100)["lines"]
                assert after[-1]["status"] == "done" and not server.rejections, (after[-1], server.rejections)
                check(folder / "home", folder / "work", reported)
                server.requests.clear()
    return landed


if __name__ == "__main__":
    counts = survive(*[int(word) for word in sys.argv[1:]] + [1000, 1][len(sys.argv) - 1 :])
    print(
        f"kills survived: {counts.total()}",
        *(f"  during {name}: {n}" for name, n in counts.most_common()),
        sep="\n",
    )
