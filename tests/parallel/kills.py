"""Kills one process that runs several sessions, each with several delegates, and checks every promise after each.

python -m tests.parallel.kills [KILLS [SEED]]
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

from amos_tui.store import texts
from tests.reliability import crashes, nursery
from tests.support.model_server import ModelServer, Say

SESSIONS = DELEGATES = 3
KILLS_PER_STORE = 4


class Model:
    """Delegates commands that each leave a unique mark, and asks again for any whose outcome is unknown."""

    def __init__(self):
        self.marks, self.repeated = itertools.count(), set()

    def __call__(self, request):
        last = request.messages[-1]
        said = "".join(
            str(m["content"])
            for m in itertools.takewhile(lambda m: m["role"] == "user", request.messages[::-1])
        )
        if last["role"] == "tool" or "only recover" in said:
            return Say(f"Finished, as number {next(self.marks)}.", delay=0.0005)
        if "You are a delegate" not in request.text:
            return Say(calls=[("delegate", {"task": "leave a mark"})] * DELEGATES, delay=0.0005)
        listed = re.findall(
            r"(?m)^- e\d+ bash (echo mark\d+ .*?): ", request.text.rpartition("<amos-task>")[2]
        )
        doubtful = [command for command in listed if command not in self.repeated][:1]
        self.repeated.update(doubtful)
        commands = [*doubtful, f"echo mark{next(self.marks)} >> ledger; sleep 0.01"]
        calls = [("bash", {"command": command}) for command in commands]
        return Say(
            calls=[*calls, ("write_file", {"file_path": f"f{next(self.marks)}", "content": "x"})],
            delay=0.0005,
        )


def check(folder, reported):
    crashes.check(folder / "home", folder / "work", reported, ledger=False)
    with closing(sqlite3.connect(folder / "home/amos.db")) as db:
        parents = dict(db.execute("SELECT id, parent FROM sessions"))
        rows = db.execute(f"SELECT session, kind, {texts.COLUMNS} FROM events {texts.JOIN} ORDER BY id")
        log = [(s, k, json.loads(texts.unpack(*stored))) for s, k, *stored in rows]
    kinds = Counter((session, kind) for session, kind, _ in log)
    assert all(kinds[s, "run_started"] == kinds[s, "run_ended"] for s in parents), "a run was left open"
    sent = Counter(parents[session] or session for session, kind, _ in log if kind == "request_sent")
    assert all(kinds[session, "call_ended"] == count for session, count in sent.items()), (
        "a call's cost was lost"
    )
    answers = {session: body["message"]["text"] for session, kind, body in log if kind == "model_replied"}
    done = {session for session, kind, body in log if kind == "run_ended" and body["status"] == "done"}
    results = {body["sub_run"]: body["text"] for _, kind, body in log if kind == "tool_finished"}
    assert all(answers[s] in results[s] for s in done if parents[s]), "a delegate's answer was lost"
    receipts = {
        body["summary"]
        for _, kind, body in log
        if kind == "tool_finished" and body["outcome"]["completion"] != "not_started"
    }
    assert {path.name for path in (folder / "work").glob("f*")} <= receipts, "a file has no receipt"


def survive(kills, seed):
    """Returns the events after which the kills landed. Raises AssertionError if a promise broke."""
    rng, landed = Random(seed), Counter()
    with ModelServer() as server, tempfile.TemporaryDirectory() as top, nursery.started() as amos:
        server.otherwise = Model()

        def fresh():
            folder = Path(tempfile.mkdtemp(dir=top))
            (folder / "work").mkdir()
            (folder / "work/ledger").touch()
            return folder

        whole = amos(fresh(), server, ["go on"], sessions=SESSIONS)["seconds"]
        while landed.total() < kills:
            folder, reported = fresh(), []
            for _ in range(KILLS_PER_STORE):
                when = (
                    {"seconds": rng.uniform(0, whole)}
                    if rng.random() < 0.5
                    else {"commit": rng.randrange(1, 170)}
                )
                lines = amos(folder, server, ["go on"], sessions=SESSIONS, **when)["lines"]
                reported += lines
                if sum(line["type"] == "done" for line in lines) < SESSIONS:
                    log = (
                        crashes.stored_events(folder / "home") if (folder / "home/amos.db").exists() else None
                    )
                    landed[log[-1][0] if log else "start-up"] += 1
                after = amos(folder, server, ["only recover"], sessions=SESSIONS)["lines"]
                assert [line["status"] for line in after if line["type"] == "done"] == ["done"] * SESSIONS, (
                    after[-3:]
                )
                assert not server.rejections
                check(folder, reported)
                server.requests.clear()
    return landed


if __name__ == "__main__":
    counts = survive(*[int(word) for word in sys.argv[1:]] + [200, 1][len(sys.argv) - 1 :])
    print(
        f"kills survived: {counts.total()}",
        *(f"  after {name}: {n}" for name, n in counts.most_common()),
        sep="\n",
    )
