"""What goes wrong around AMOS: the disk, the terminal and other processes."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support.driving import AMOS, json_lines, until
from tests.support.model_server import call
from tests.support.records import stored_events
from tests.support.screens import running
from tests.support.terminal import Terminal

# Forked after the imports, so that all reach the store together.
CROWD = """
import os, sys
import tests.reliability.nursery as nursery
for number in range(int(sys.argv[1])):
    if not os.fork():
        os._exit(nursery.main([*sys.argv[2:], f"prompt {number}"]))
print([os.wait()[1] for _ in range(int(sys.argv[1]))], file=sys.stderr)
"""


def rows(home, query):
    with closing(sqlite3.connect(home / "amos.db")) as db:
        return db.execute(query).fetchall()


def test_32_processes_share_a_store_that_does_not_exist_yet(amos, server, home, work):
    server.otherwise = lambda request: (
        "Done." if request.messages[-1]["role"] == "tool" else call("list_directory")
    )
    command = [sys.executable, "-c", CROWD, "32", *amos.endpoint]
    done = subprocess.run(command, cwd=work, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.stderr.endswith(f"{[0] * 32}\n"), done.stderr
    assert rows(home, "SELECT count(DISTINCT session) FROM events WHERE kind = 'run_ended'") == [(32,)]
    assert rows(home, "SELECT count(*) FROM evidence") == [(32,)]


async def test_the_screen_streams_and_takes_keys_while_another_program_holds_the_store(launch, server, home):
    locked = threading.Event()
    server.say(lambda request: locked.wait(60) and "Streamed under the lock.")
    async with running(launch()) as screen:
        await screen.enter("go")
        await until(lambda: server.requests)
        with closing(sqlite3.connect(home / "amos.db", timeout=60, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            locked.set()
            await screen.see("Streamed under the lock.")
            await screen.pilot.pause(float(os.environ.get("AMOS_TEST_LOCK_SECONDS", 0)))
            await screen.press(*"typed")
            await screen.see("typed")
            assert screen.bench.runs.busy
            await screen.press("escape")  # what was shown is kept even so
        await screen.idle()
    with closing(sqlite3.connect(home / "amos.db")) as db:
        assert any(b"Streamed under the lock." in payload for _, payload in stored_events(db))


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_closed_terminal_saves_the_run_and_ends_its_command(amos, server, work, home, hangs_up):
    server.say(call("bash", command="echo $$ > pid; while sleep 0.05; do date +%N; done"))
    with Terminal(work, *amos.endpoint, "--mode", "auto") as term, open(os.devnull) as nothing:  # noqa: PTH123
        term.see("test-model")
        term.enter("go")
        term.until(lambda: (work / "pid").exists() and (work / "pid").read_text())
        os.dup2(nothing.fileno(), term._ours)  # closes it, and keeps its number taken
        if hangs_up:
            term.process.send_signal(signal.SIGHUP)
        term.process.wait(30)
    with pytest.raises(ProcessLookupError):
        os.kill(int((work / "pid").read_text()), 0)
    assert rows(home, "SELECT kind FROM events ORDER BY id")[-2:] == [("tool_finished",), ("run_ended",)]


def test_a_disk_that_fills_in_mid_run_fails_it_and_repeats_nothing(amos, server, work):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    (work / "old").write_text("kept")
    large = "x" * 1_100_000
    server.say(call("bash", command="echo ran >> ledger; head -c 2000000 /dev/urandom"))
    done = amos.run("--mode", "auto", "--json", "go", preexec_fn=small_files)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Free some disk space" in json_lines(done.stdout)[-1]["reason"]
    assert amos.run("-c", "go on").returncode == 0
    assert "outcome unknown" in server.requests[-1].text and (work / "ledger").read_text() == "ran\n"

    script = f"from amos_tui.tools.disk import *\nfor name in 'old', 'new':\n try: overwrite(Path(name), b'x' * {len(large)})\n except ToolError as error: print(error)"  # noqa: E501
    said = subprocess.check_output(
        [sys.executable, "-c", script], cwd=work, preexec_fn=small_files, text=True
    )
    assert said.count("no room") == 2 and (work / "old").read_text() == "kept" and not (work / "new").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_an_answer_that_cannot_be_written_is_no_success(amos, work):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*AMOS, "run", "/help"], cwd=work, stdin=subprocess.DEVNULL, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1 and b"Cannot write the output" in done.stderr


def test_a_read_only_home_is_named_and_a_read_only_config_still_starts(amos, home, work):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    plain_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)

    def run(line):
        command = [*plain_user, *AMOS, "run", line]
        return subprocess.run(command, cwd=work, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    (home / "config.toml").write_text("max_steps = 5\n")
    (home / "config.toml").chmod(0o444)
    assert "config.toml is read-only, so nothing changed" in run("/config set max_steps 6").stderr
    home.chmod(0o555)
    try:
        done = run("/session list")
    finally:
        home.chmod(0o755)
    assert done.returncode == 1 and "set AMOS_HOME to a writable folder" in done.stderr


def test_a_slow_command_before_us_is_waited_for_and_an_idle_parent_is_not(work):
    script = (
        "import asyncio, sys; from amos_tui.headless import stdin; from amos_tui.schema.live import Channel\n"
        "stdin.SILENT_SECONDS = 0; channel = Channel()\n"
        "channel.subscribe(lambda notice: print(notice.text, flush=True))\n"
        "print(repr(asyncio.run(stdin.piped_text(channel))))"
    )
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, **pipes) as slow,
        subprocess.Popen([sys.executable, "-c", script], stdin=slow.stdout, **pipes) as ours,
    ):
        first = ours.stdout.readline()
        slow.stdin.write("late")
        slow.stdin.close()
        assert "Waiting" in first and ours.stdout.read() == "'late'\n"
    if sys.platform == "linux":
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, **pipes) as ours:
            assert "Nothing came on stdin" in ours.stdout.read()


def test_the_sigcont_of_a_hang_up_does_not_keep_amos_from_exiting(amos, work):
    with Terminal(work, *amos.endpoint) as term:
        term.see("test-model")
        term.process.send_signal(signal.SIGCONT)
        term.enter("/status")
        term.see("pinned notes")
        term.process.send_signal(signal.SIGHUP)
        assert term.process.wait(30) == 0
