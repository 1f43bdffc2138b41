"""Review pull requests from a job with no terminal."""

import json
import signal
import subprocess
import threading

import pytest

from tests.support.driving import AMOS, json_lines
from tests.support.model_server import Say, call

DIFF = "--- a/tax.py\n+++ b/tax.py\n-round(x, 2)\n+round(x)\n"
VERDICT = {"type": "object", "properties": {"approve": {"type": "boolean"}}, "required": ["approve"]}


@pytest.fixture(autouse=True)
def job(tmp_path, configure, server, monkeypatch):
    configure('api_key_env = "CI_KEY"')
    server.key = "sk-ci-0123456789abcdef"
    monkeypatch.setenv("CI_KEY", server.key)
    (tmp_path / "user").chmod(0o555)


def background(work, *arguments):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*AMOS, "run", "--json", *arguments], cwd=work, text=True, **pipes)


def test_a_missing_key_is_named_at_once(amos, server, monkeypatch):
    monkeypatch.delenv("CI_KEY")
    ended = amos("run", "review this")
    assert (ended.returncode, ended.stdout, server.requests) == (2, "", [])
    assert "CI_KEY" in ended.stderr


def test_a_review_survives_retries_and_a_repair_and_gives_only_json(amos, server, work):
    (work / "verdict.json").write_text(json.dumps(VERDICT))
    server.say(Say("Slow down", status=429, headers={"retry-after": 0}), Say("Looks", cut_after=1))
    server.say("Looks fine.", '{"approve": true}')
    limits = ("--max-cost", "1", "--max-turns", "5", "--max-time", "90")
    ended = amos(
        "run", "review this", "--json", "--schema", "verdict.json", "--pin", "Be brief", *limits, stdin=DIFF
    )
    lines = json_lines(ended.stdout)
    assert ended.returncode == 0 and "\x1b" not in ended.stderr and {line["v"] for line in lines} == {1}
    assert sum(line["type"] == "notice" and line["text"].startswith("Retry") for line in lines) >= 1
    done = lines[-1]
    assert (done["status"], json.loads(done["text"]), done["models"]) == ("done", {"approve": True}, ["big"])
    assert done["session"] and done["usage"] and "cost" in done
    assert DIFF.strip() in server.requests[-1].text and "Be brief" in server.requests[-1].text


def test_a_blocked_run_says_so_and_opens_on_a_laptop(amos, start, server, work, tmp_path):
    (work / ".amos").mkdir()
    (work / ".amos/config.toml").write_text('mode = "auto"')
    server.say(call("write_file", file_path="review.txt", content="ok"), "I could not write it.")
    ended = amos("run", "review this", stdin=DIFF)
    assert ended.returncode == 3 and not (work / "review.txt").exists()
    assert "--trust" in ended.stderr and "write_file review.txt" in ended.stderr

    (laptop := tmp_path / "laptop").mkdir()
    assert amos("run", "-c", f"/export {laptop}/job.amos").returncode == 0
    (work / ".amos/config.toml").unlink()
    server.key = None
    with start(*amos.endpoint, AMOS_HOME=str(laptop), CI_KEY="") as term:
        term.see("ready ·")
        term.enter(f"/import {laptop}/job.amos", "I could not write it.", "⊘ write_file", "big · $0.0")
        term.enter("/fork", "ork of")
        term.turn("Try again", "Done.")
    assert DIFF.strip() in server.requests[-1].text


def test_failures_and_limits_have_their_own_exit_status(amos, server):
    server.say(Say("No such model", status=404), call("list_directory", path="."))
    assert amos("run", "review this").returncode == 1
    assert amos("run", "review this", "--max-turns", "1").returncode == 4


def test_eight_jobs_share_the_data_folder(work):
    jobs = [background(work, f"review {number}") for number in range(8)]
    ends = [json_lines(job.communicate()[0])[-1] for job in jobs]
    assert {end["status"] for end in ends} == {"done"} and len({end["session"] for end in ends}) == 8


def test_sigterm_saves_and_a_closed_pipe_is_quiet(server, work):
    server.say(call("bash", command="sleep 100"))
    with background(work, "--mode", "auto", "review this") as job:
        next(line for line in job.stdout if "tool_started" in line)
        job.send_signal(signal.SIGTERM)
        assert json_lines(job.stdout.read())[-1]["status"] == "cancelled"
    assert job.returncode == 130

    closed = threading.Event()
    server.say(Say("Fine.", hold=closed))
    with background(work, "review this") as job:
        job.stdout.readline()
        job.stdout.close()
        closed.set()
        assert "Traceback" not in job.stderr.read()
