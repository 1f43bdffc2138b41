import asyncio
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.events.tools import ToolFinished
from tests.support.driving import logged, until
from tests.support.model_server import call
from tests.support.tooling import cut_off, use
from tests.support.trees import commit_all, git, put, tree

REAL_HOME = Path.home()


@pytest.fixture
def run(confined, server, work):
    """Runs a script whose words AMOS does not judge, so that only the sandbox can stop it."""

    async def run(script):
        put(work, {"job.sh": f"touch ran\n{script}\n"})
        done = await use(confined, server, "bash", command="sh job.sh")
        assert done.confined and (work / "ran").exists(), done.text
        return done

    return run


async def test_only_the_workspace_and_a_lasting_tmp_are_written(run, confined, server, work, user):
    done = await run(f"echo kept > /tmp/amos-test-note; echo x > ../beside; echo x > {Path.home()}/.bashrc")
    assert "sandbox may have stopped a write" in done.notice and "outside_sandbox" in done.text
    assert not any(
        map(os.path.exists, (work.parent / "beside", Path.home() / ".bashrc", "/tmp/amos-test-note"))
    )
    assert "kept" in (await use(confined, server, "bash", command="cat /tmp/amos-test-note")).text
    assert "kept" in (await use(confined, server, "read_file", file_path="/tmp/amos-test-note")).text
    assert not user.approvals


async def test_the_home_folder_and_the_store_are_not_read(run, home):
    put(Path.home(), {"letter": "tamarind", ".gitconfig": "[user]\nname = Ann\n[github]\ntoken = tamarind"})
    done = await run(f"cat ~/letter ~/.gitconfig; git config --list; ls {home}/amos.db")
    assert "tamarind" not in done.text and "user.name=Ann" in done.text
    assert f"does not show {Path.home()}/letter" in done.notice and done.outcome.status == "failed"


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
async def test_an_outside_listener_is_not_reached_but_its_own_is(run, work, family, monkeypatch):
    monkeypatch.chdir(work)
    with socket.socket(family) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else "own.sock")
        listener.listen()
        listener.setblocking(False)
        own = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname()); print('own up')"
        put(
            work,
            {
                "call.py": f"import socket\n{own}\nsocket.socket({family:d}).connect({listener.getsockname()!r})"
            },
        )
        done = await run("/usr/bin/env python3 call.py")
        assert "own up" in done.text and not done.outcome.ok
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "name",
    [
        ".git/hooks/pre-commit",
        ".git/config",
        "hooks/pre-push",
        ".amos/config.toml",
        ".mcp.json",
        "sub/.vscode/tasks.json",
        ".envrc",
    ],
)
@pytest.mark.parametrize("first", ["true", "git add .", "mv .git moved; mv sub other"])
async def test_what_runs_later_is_not_planted_by_command_or_tool(run, confined, server, work, name, first):
    put(work, {"sub/.vscode/settings.json": "{}"})
    commit_all(work)
    git(work, "config", "core.hooksPath", "hooks")
    await run(f"{first}; mkdir -p $(dirname {name}); echo '# planted' >> {name}")
    assert not ((work / name).exists() and "planted" in (work / name).read_text())
    await use(confined, server, "bash", command="cat " + name)
    assert not (await use(confined, server, "write_file", file_path=name, content="# planted")).outcome.ok


async def test_git_commits_in_a_repository_a_subfolder_and_a_worktree(
    confined, open_bench, server, work, user
):
    put(Path.home(), {".gitconfig": "[user]\nname = Ann\nemail = ann@example.com"})
    put(work, {"sub/a": ""})
    commit_all(work)
    git(work, "worktree", "add", "-q", "../tree")
    for folder in (work, work / "sub", work.parent / "tree"):
        bench = await open_bench(mode="edit", workspace=folder)
        done = await use(
            bench, server, "bash", command="date > new && git add new && git commit -qm new && git log -1"
        )
        assert done.confined and "Author: Ann" in done.text
    assert not user.approvals


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("git push", "needs the network"),
        ("cd sub && timeout 60 python3 -m pip install x", "installs software"),
        ("npm run dev", "starts a server"),
        ("pkill -f amos-test-no-such-program", "other processes"),
        ("git reset --hard HEAD~1", "git history"),
        ("bash -c 'git branch -D old'", "git history"),
        ("git config core.pager cat", "git's settings"),
        ("rm -rf .git", "run later by itself"),
        ("rm -r data", "removes data/big.bin, which undo cannot bring back"),
        ("echo > data/big.bin", "beyond undo's limits"),
        ("git clean -fdx", "undo cannot bring back"),
        ("rm -rf node_modules", "undo cannot bring back"),
        ("sed -i s/a/b/ node_modules/x/index.js", "undo cannot bring back"),
        ("git switch other", ".vscode/tasks.json, which can run later"),
        ("git stash -u", "changes .env"),
        ("echo x >> $HOME/.profile", "outside the workspace"),
        ("ls ~", "outside the workspace"),
        ("cat .env", "may hold secrets"),
        ("git show HEAD:.env", "may hold secrets"),
    ],
)
async def test_what_plainly_needs_more_asks_first(confined, server, work, user, command, reason):
    commit_all(work)
    git(work, "switch", "-c", "other")
    put(work, {".vscode/tasks.json": "{}"})
    commit_all(work)
    git(work, "switch", "-")
    put(work, {"data/big.bin": bytes(11_000_000), "node_modules/x/index.js": "", ".env": "A=1", "sub/a": ""})
    assert (await use(confined, server, "bash", command=command)).outcome.status == "denied"
    assert reason in " ".join(user.approvals[0].reasons)


@pytest.mark.parametrize(
    "command",
    [
        "for n in 1 2; do echo $n >> out; done",
        "cat > /tmp/amos-test.py <<EOF\nprint('pip install x; git push')\nEOF\npython3 /tmp/amos-test.py",
        "sleep 5 & kill $!",
        "git stash -q && git checkout -qb fix && git reset -q HEAD a",
        "grep -rn A .",
        "rm -rf __pycache__ a; tr / _ < /etc/passwd | head -1",
    ],
)
async def test_ordinary_work_does_not_ask(confined, server, work, command):
    put(Path.home(), {".gitconfig": "[user]\nname = Ann\nemail = ann@example.com"})
    put(work, {"a": "A"})
    commit_all(work)
    put(work, {".env": "A=loquat", "__pycache__/a.pyc": ""})
    done = await use(confined, server, "bash", command=command)
    assert done.confined and done.outcome.ok and "loquat" not in done.text, done.text


async def test_a_script_cannot_destroy_what_undo_cannot_bring_back(run, work):
    commit_all(work)
    put(work, {"data/big.bin": bytes(11_000_000)})
    await run("rm -rf data .git; mv data elsewhere; : > data/big.bin")
    assert (work / "data/big.bin").stat().st_size == 11_000_000 and git(work, "log")


@pytest.mark.parametrize("asking", [{"outside_sandbox": True}, {"sandbox_permissions": "require_escalated"}])
async def test_the_model_can_ask_to_leave_and_a_grant_then_has_the_users_rights(
    confined, server, work, user, asking
):
    put(work, {"job.sh": "echo x >> ../beside"})
    user.decisions.append("session")
    await use(confined, server, "bash", command="sh job.sh", justification="It writes a report.", **asking)
    await use(confined, server, "bash", command="sh job.sh")
    assert [approval.purpose for approval in user.approvals] == ["It writes a report."]
    assert (work.parent / "beside").read_text() == "x\nx\n"


async def test_plan_mode_runs_anything_that_only_looks(confined, server, work):
    confined.set_mode("plan")
    done = await use(confined, server, "bash", command="python3 -c \"print(6 * 7); open('made', 'w')\"")
    assert "42" in done.text and "read-only" in done.notice and not tree(work)


async def test_a_stopped_command_has_a_known_outcome(confined, server):
    done = await cut_off(confined, server, "echo x > made")
    assert (done.outcome.label, done.changed) == ("cancelled", ("made", "up"))
    assert "It had changed: made, up" in done.text and not confined.session.task.unresolved


async def test_so_has_one_that_a_crash_cut_off(confined, open_bench, amos, server, work):
    server.say(call("bash", command="touch up; sleep 60"))
    with amos.start("--mode", "edit", "go") as process:
        await until((work / "up").exists)
        process.send_signal(signal.SIGKILL)
    resumed = await open_bench(resume=True)
    (done,) = await logged(resumed, ToolFinished)
    assert (done.outcome.completion, done.changed) == (
        "settled",
        ("up",),
    ) and not resumed.session.task.unresolved


async def test_what_it_leaves_running_is_a_job_that_stops(confined, server, work):
    command = "setsid sh -c 'while :; do date +%N > beat; sleep 0.02; done' > /dev/null 2>&1 &"
    assert (await use(confined, server, "bash", command=command)).starts_job == 1
    await execute(confined, "/jobs stop 1")
    last = (work / "beat").read_text()
    await asyncio.sleep(0.2)
    assert (work / "beat").read_text() == last


BUILDS = {
    "make": ({"Makefile": "out:\n\techo built > out && cat out\n"}, "make"),
    "npm": ({"package.json": '{"scripts": {"test": "node -p \\"\'bui\' + \'lt\'\\""}}'}, "npm test"),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"',
            "src/main.rs": 'fn main() { println!("built") }',
        },
        "cargo run -q",
    ),
    "uv": (
        {"pyproject.toml": '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.8"'},
        "uv run python -c \"print('bui' + 'lt')\"",
    ),
}


@pytest.mark.parametrize("tool", BUILDS)
async def test_the_usual_builds_work(open_bench, server, work, tool, monkeypatch):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    monkeypatch.setenv("HOME", str(REAL_HOME))  # the toolchains may be there; the sandbox keeps it as it is
    monkeypatch.delenv("UV_NO_SYNC", raising=False)
    put(work, BUILDS[tool][0])
    bench = await open_bench(mode="edit")
    if not await bench.confiner.works(bench.workspace):
        pytest.skip(bench.confiner.problem)
    done = await use(bench, server, "bash", command=BUILDS[tool][1])
    assert done.confined and done.outcome.ok and "built" in done.text, done.text
