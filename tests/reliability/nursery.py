"""Forks headless runs from a process that has its imports done, and kills each after a given time.

It reads one JSON job a line, and answers with the lines that the run had printed. `started` is its client.
"""

import asyncio
import itertools
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

import amos_tui.addons.routines.service
import amos_tui.headless.launch
import amos_tui.headless.turn
import amos_tui.providers.anthropic_sdk
import amos_tui.providers.openai_sdk
from amos_tui import wiring
from amos_tui.agent import compaction
from amos_tui.cli.run import main
from amos_tui.headless.nobody import Nobody
from amos_tui.headless.report import Report
from amos_tui.schema.launch import Launch
from amos_tui.schema.messages import Prompt
from amos_tui.session.journal import Session
from amos_tui.store import database, sessions
from amos_tui.workbench.shared import Shared
from tests.support.driving import ROOT


def die_inside(place, statements):
    """A migration or a compaction takes too short a time for a clock to hit, so count its SQL statements."""
    left = None

    def trace(statement):
        nonlocal left
        if left is not None and (left := left - 1) < 0:
            os.write(1, json.dumps({"type": "killed", "inside": place}).encode() + b"\n")
            os.kill(os.getpid(), signal.SIGKILL)
        if statement.startswith(("COMMIT", "ROLLBACK")):
            left = None

    def armed(function):
        def call(*arguments):
            nonlocal left
            left = statements
            return function(*arguments)

        return call

    def connect(path, plain=database._connect):
        db = plain(path)
        db.set_trace_callback(trace)
        return db

    database._connect = connect
    if place == "migration":
        database.migrate = armed(database.migrate)
    else:
        compaction.commit = armed(compaction.commit)


def die_after_commit(fatal):
    commit, commits = Session._commit, itertools.count(1)

    async def commit_or_die(*arguments):
        seq = await commit(*arguments)
        if next(commits) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return seq

    Session._commit = commit_or_die


async def side_by_side(count, url, prompt):
    """Send a prompt in each of the store's sessions at once, in this one process."""
    launch = Launch(workspace=Path.cwd(), base_url=url, model="m", mode="auto")

    async def one(shared, session):
        bench, report = (
            wiring.new_workbench(replace(launch, session=session), Nobody(), shared=shared),
            Report(True),
        )
        bench.channel.subscribe(report.follow)
        async with bench:
            report.done(await bench.runs.send(Prompt(text=prompt)), bench.session.id)

    async with Shared(launch) as shared:
        stored = [info.id for info in await shared.store.read(sessions.recent)]
        await asyncio.gather(*(one(shared, session) for session in (stored + [None] * count)[:count]))
    return 0


@contextmanager
def started():
    """Gives a function that runs `amos run -c --mode auto --json` in a folder's `home` and `work`."""
    command = [sys.executable, "-m", "tests.reliability.nursery"]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(folder, server, arguments, *, seconds=100, inside=None, commit=None, sessions=0):
            job = {
                "home": str(folder / "home"),
                "work": str(folder / "work"),
                "arguments": [
                    "--base-url",
                    server.url,
                    "--model",
                    "m",
                    "-c",
                    "--mode",
                    "auto",
                    "--json",
                    *arguments,
                ],
                "seconds": seconds,
                "inside": inside,
                "commit": commit,
                "sessions": sessions,
            }
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def run(job):
    readable, writable = os.pipe()
    began = time.monotonic()
    if not (child := os.fork()):
        nothing = os.open(os.devnull, os.O_RDWR)
        for source, target in ((nothing, 0), (writable, 1), (nothing, 2)):
            os.dup2(source, target)
        os.environ["AMOS_HOME"] = job["home"]
        os.chdir(job["work"])
        if job["inside"]:
            die_inside(*job["inside"])
        if job["commit"]:
            die_after_commit(job["commit"])
        if job["sessions"]:
            os._exit(asyncio.run(side_by_side(job["sessions"], job["arguments"][1], job["arguments"][-1])))
        os._exit(main(job["arguments"]))
    os.close(writable)
    output = b""
    with os.fdopen(readable, "rb", buffering=0) as pipe:
        while (left := began + job["seconds"] - time.monotonic()) > 0 and select.select([pipe], [], [], left)[
            0
        ]:
            if not (chunk := pipe.read(65536)):
                break
            output += chunk
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        output += pipe.readall()
    return {
        "lines": [json.loads(line) for line in output.split(b"\n")[:-1]],
        "seconds": time.monotonic() - began,
    }


if __name__ == "__main__":
    assert amos_tui and wiring
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line))), flush=True)
