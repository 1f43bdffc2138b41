import asyncio

import psutil
import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.store import evidence
from tests.support.driving import logged, send, until
from tests.support.model_server import Say
from tests.support.records import readable_bytes
from tests.support.tooling import cut_off, hanging, use


@pytest.fixture
async def bench(open_bench):
    return await open_bench(mode="auto")


def gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_non_zero_exit_is_a_settled_failure(bench, server):
    finished = await use(bench, server, "bash", command="echo out; echo err >&2; exit 3")
    assert finished.text == "[e1] failed (exit 3)\nout\nerr"
    assert finished.outcome.completion == "settled"


async def test_nothing_waits_for_input_or_a_terminal(bench, server):
    assert (await use(bench, server, "bash", command="cat")).text == "[e1]\n(no output)"
    assert "/dev/tty" in (await use(bench, server, "bash", command="read x </dev/tty")).text
    commit = "git init -q; touch a; git add a; git -c user.name=a -c user.email=a@b commit"
    assert "empty commit message" in (await use(bench, server, "bash", command=commit)).text


async def test_a_child_that_holds_the_output_becomes_a_job_and_ends_with_us(bench, server, work):
    finished = await use(bench, server, "bash", command="sleep 100 & echo $! > pid; echo started")
    assert "started" in finished.text and "job 1" in finished.notice
    await bench.__aexit__()
    await until(lambda: gone(work / "pid"))


async def test_a_background_job_is_listed_read_and_stopped(bench, server, work):
    await use(
        bench,
        server,
        "bash",
        command="echo $$ > pid; echo ready; touch up; sleep 100",
        run_in_background=True,
    )
    await until((work / "up").exists)
    assert (await execute(bench, "/jobs")).rows[0][1] == "running"
    stopped = await use(bench, server, "job", action="stop", id=1)
    assert "stopped" in stopped.text and "ready" in (await execute(bench, "/jobs read 1")).text
    assert gone(work / "pid")


async def test_a_repeat_of_an_unknown_outcome_asks_and_once_approved_settles_it(bench, server, work, user):
    command = "echo ran >> ledger; [ -e up ] && exit"
    assert (await cut_off(bench, server, command)).outcome.completion == "unknown"
    assert (
        await use(bench, server, "bash", command=hanging(command), timeout=9000)
    ).outcome.status == "denied"
    assert "may or may not have taken effect" in server.requests[-1].text
    assert "repeats e1" in user.approvals[0].reasons[0] and (work / "ledger").read_text() == "ran\n"
    user.decisions.append("once")
    for _ in range(2):
        assert (await use(bench, server, "bash", command=hanging(command))).outcome.ok
    assert len(user.approvals) == 2 and bench.session.task.unresolved == []
    assert bench.session.task.actions[0].proof == "the user approved running it again, as e3"


async def test_a_here_document_longer_than_an_argument_runs_and_is_still_judged(bench, server, work):
    text = "word $HOME `x`\n" * 40_000
    assert (await use(bench, server, "bash", command=f"cat > big <<'END'\n{text}END\ncat")).outcome.ok
    assert (work / "big").read_text() == text
    bench.settings.save({"permissions.blocklist": ["command:touch"]})
    blocked = await use(bench, server, "bash", command=f"cat <<'END'\n{text}END\ntouch x")
    assert blocked.outcome.status == "denied"


@pytest.mark.parametrize("verb", ["rebase", "merge", "cherry-pick"])
async def test_git_carries_on_after_a_conflict(bench, server, work, verb):
    set_up = "git init -qb main; git config user.name a; git config user.email a@b"
    for switch, line in (("-b main", "base"), ("-b side", "side"), ("main", "main")):
        set_up += f"; git checkout -q {switch}; echo {line} > f; git add f; git commit -qm {line}"
    await use(bench, server, "bash", command=f"{set_up}; git {verb} side; echo both > f; git add f")
    finished = await use(bench, server, "bash", command=f"git {verb} --continue && git show main:f")
    assert finished.outcome.ok and finished.text.endswith("both")


async def test_binary_output_is_bounded_like_text(open_bench, server, work):
    (work / "app.db").write_bytes(b"\0\1\2\r" * 15_000)
    finished = await use(await open_bench(context_window=32_000), server, "bash", command="cat app.db")
    assert len(finished.text) < 4000 and "The rest is in e1" in finished.text


async def test_stopping_ends_the_group_and_gives_every_call_one_result(bench, server, work):
    commands = ("true", "sleep 100 & echo $! > pid; echo so far; touch up; sleep 100 | cat", "touch never")
    server.say(Say(calls=[("bash", {"command": command}) for command in commands]))
    running = asyncio.create_task(send(bench))
    await until((work / "up").exists)
    await bench.runs.stop()
    assert (await running).status == "cancelled"
    done, cut_off, skipped = await logged(bench, ToolFinished)
    assert [e.outcome.completion for e in (done, cut_off, skipped)] == ["settled", "unknown", "not_started"]
    assert "so far" in cut_off.text and not (work / "never").exists()
    await until(lambda: gone(work / "pid"))
    assert (await send(bench, "go on")).status == "done"


async def test_huge_output_keeps_its_ends_and_says_what_is_missing(bench, server):
    finished = await use(
        bench,
        server,
        "bash",
        command="echo FIRST; head -c 80000000 /dev/zero | tr '\\0' y; echo; echo FAILED; exit 3",
    )
    assert "exit 3" in finished.text and "FIRST" in finished.text and finished.text.endswith("FAILED")
    assert len(server.requests[-1].body) < 200_000
    record = await bench.store.read(evidence.find, bench.session.id, 1)
    assert record.size <= 64 * 2**20 and abs(record.size + record.cut - 80_000_014) < 100


async def test_keys_and_env_secrets_reach_no_store_request_or_shell(
    open_bench, server, work, home, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-CANARY-unused-key")
    (work / "api").mkdir()
    (work / "api/.env.local").write_text("export TOKEN=CANARY-nested-1\r\n")
    (work / ".env").write_text(
        'DB_PASSWORD="CANARY\\"pass1"\nURL=postgres://u:CANARY2pass@db/x\nPORT=80808080\n'
    )
    bench = await open_bench(mode="auto")
    finished = await use(bench, server, "bash", command="env | grep -c OPENAI_API; cat .env api/.env.local")
    assert "0\n" in finished.text and "[masked:DB_PASSWORD]" in finished.text and "80808080" in finished.text
    await send(bench, "my key is sk-CANARY-unused-key")
    refused = await use(
        bench, server, "write_file", file_path=".env", content="DB_PASSWORD=[masked:DB_PASSWORD]"
    )
    assert refused.outcome.status == "denied" and "CANARY" in (work / ".env").read_text()
    assert (await bench.store.read(evidence.find, bench.session.id, 1)).masked
    assert not any(b"CANARY" in request.body for request in server.requests)
    assert not any(b"CANARY" in readable_bytes(path) for path in home.rglob("*") if path.is_file())
    assert (home / "amos.db").stat().st_mode & 0o077 == 0
