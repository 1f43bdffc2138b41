import asyncio
import signal
import threading
import time

import pytest

from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import UsageError
from amos_tui.undo import limits, watching
from amos_tui.workbench.features.user_shell import UserShell
from tests.support.driving import send, until
from tests.support.model_server import Say, call
from tests.support.tooling import use
from tests.support.trees import commit_all, git, put, tree

FILES = {"tax.py": b"RATE = 1\r\n", "docs/notes.md": "only copy\n", "run.sh": "", ".gitignore": "local.cfg\n"}
EVERYTHING = (
    "sed -i s/1/2/ tax.py; mv docs/notes.md notes.md; rmdir docs; chmod +x run.sh; echo x > local.cfg; rm draft; "
    "ln -s tax.py link; mkdir -p a/b; echo y > a/b/$'\\xff new'"
)


@pytest.fixture
async def auto(open_bench, work):
    put(work, FILES)
    return await open_bench(mode="auto")


async def said(bench, line):
    result = await execute(bench, line)
    return as_text(getattr(result, "headless", None) or result)


@pytest.mark.parametrize("repository", ["git", "autocrlf", "none"])
@pytest.mark.parametrize("watched", [True, False])
async def test_a_commands_changes_are_undone_and_redone(auto, server, work, repository, watched, monkeypatch):
    monkeypatch.setattr(watching, "_is_remote", lambda root: not watched)
    if repository != "none":
        git(work, "init", "-q")
        git(work, "config", "core.autocrlf", str(repository == "autocrlf"))
        commit_all(work)
        await asyncio.sleep(0.05)  # so that git's objects stand in for the files
    put(work, {"local.cfg": "ignored\n", "draft": "not committed\n"})
    before = tree(work, with_git=True)
    done = await use(auto, server, "bash", command=EVERYTHING)
    after = tree(work, with_git=True)
    assert {"tax.py", "notes.md", "local.cfg", "link"} <= set(done.changed)
    await execute(auto, "/rewind 1 files --yes")
    assert tree(work, with_git=True) == before
    await execute(auto, "/redo --yes")
    assert tree(work, with_git=True) == after


async def test_the_model_is_told_and_a_redo_brings_the_conversation_back(auto, server, work):
    await use(auto, server, "bash", command="sed -i s/1/2/ tax.py")
    window = dict(auto.session.state.window.items)
    await execute(auto, "/rewind 1 both --yes")
    assert not auto.session.state.window.items
    await execute(auto, "/redo --yes")
    assert auto.session.state.window.items == window and not auto.session.state.rewound
    assert "no rewind" in await said(auto, "/redo --yes")
    await execute(auto, "/rewind 1 files --yes")
    await send(auto)
    assert "rewound the files to before “Go.”. That changed: tax.py" in server.requests[-1].text


async def test_an_edit_that_the_user_makes_during_a_command_stays(auto, server, work):
    server.say(
        call("bash", command="echo a > made; until [ -e /$TMPDIR/go ]; do sleep 1.5; done; echo b >> made")
    )
    running = asyncio.create_task(send(auto))
    await until((work / "made").exists)
    await asyncio.sleep(0.6)
    put(work, {"docs/notes.md": "mine\n"})
    put(work.parent, {"tmp/go": ""})
    await running
    assert "stay in docs/notes.md" in await said(auto, "/rewind 1 files --yes")
    assert (work / "docs/notes.md").read_text() == "mine\n" and not (work / "made").exists()


async def test_a_jobs_and_a_delegates_and_the_users_commands_are_undone(auto, server, work):
    before = tree(work)
    server.say(
        call("bash", command="sleep 0.2; rm run.sh", run_in_background=True),
        call("delegate", task="tidy"),
        call("bash", command="mv docs manual"),
        "Tidied.",
        call("job", action="wait", id=1),
        "Done.",
    )
    await send(auto)
    await auto.feature(UserShell).run("!echo x > typed")
    assert {"manual", "typed"} <= tree(work).keys() and not (work / "run.sh").exists()
    await execute(auto, "/rewind 1 files --yes")
    assert tree(work) == before


async def test_what_undo_has_no_copy_of_is_named_and_a_move_of_it_is_left_alone(
    auto, server, work, monkeypatch
):
    put(work, {"big.bin": bytes(11_000_000)})
    assert "no copy of big.bin" in (await use(auto, server, "bash", command="mv big.bin moved.bin")).notice
    assert "not restored: big.bin, moved.bin" in await said(auto, "/rewind 1 files --yes")
    assert (work / "moved.bin").stat().st_size == 11_000_000


async def test_a_workspace_beyond_the_limits_says_so_and_its_commands_ask(
    confined, server, work, user, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_PATHS", 3)
    put(work, FILES)
    assert (await use(confined, server, "bash", command="rm tax.py")).outcome.status == "denied"
    assert "could not be undone, since the workspace has over 3" in user.approvals[0].reasons[0]


async def test_a_file_or_a_step_is_reverted_and_later_work_stays(auto, server, work):
    put(work, {"list": "".join(f"{n}\n" for n in range(30))})
    first = await use(auto, server, "bash", command="sed -i s/^3$/three/ list; rm run.sh")
    await use(auto, server, "bash", command="sed -i s/^20$/twenty/ list; echo new > new")
    await execute(auto, f"/revert e{first.evidence} --yes")
    diff = await said(auto, "/diff")
    assert "+twenty" in diff and "three" not in diff and "run.sh" not in diff
    await execute(auto, "/revert new --yes")
    assert [row[:2] for row in (await execute(auto, "/changes")).rows] == [("list", "changed")]
    with pytest.raises(UsageError, match="has not changed tax"):
        await execute(auto, "/revert tax.py --yes")


async def test_reverting_a_file_keeps_the_users_other_lines_and_warns_of_the_rest(auto, server, work, user):
    put(work, {"list": "a\nb\nc\nd\ne\n"})
    await use(auto, server, "bash", command="sed -i 's/a/A/; s/e/E/' list")
    put(work, {"list": "A\nb\nmine\nd\nalso mine\n"})
    user.answers.append("Yes")
    await execute(auto, "/revert list")
    assert "Others' edits go too" in user.questions[0].detail
    assert (work / "list").read_text() == "a\nb\nmine\nd\ne\n"


async def test_nothing_is_put_down_to_a_watcher(auto, server, work):
    put(work, {"watch.sh": "while :; do /bin/true; done"})
    hold = threading.Event()
    server.say(call("bash", command="sh watch.sh", run_in_background=True), Say("Up.", hold=hold))
    running = asyncio.create_task(send(auto))
    await until(lambda: len(server.requests) == 2)
    put(work, {"mine": "typed meanwhile"})
    hold.set()
    await running
    assert "Restored 0 files" in await said(auto, "/rewind 1 files --yes")


async def test_a_diff_has_three_scopes_and_shows_no_secret(auto, server, work):
    put(work, {".env": "API_TOKEN=Zq81xKw93LmPv0aa\n"})
    commit_all(work)
    put(work, {"mine": "by hand\n"})
    await use(auto, server, "bash", command="cp .env copy.txt; echo NEW=kumquat >> .env")
    await use(auto, server, "bash", command="chmod +x run.sh")
    turn, session, against_git = [await said(auto, f"/diff {scope}") for scope in ("turn", "session", "git")]
    assert "mode was 644, and is now 755" in turn and "copy.txt" not in turn
    assert "+API_TOKEN=[masked:API_TOKEN]" in session and "by hand" not in session
    assert "+by hand" in against_git and "mode was 644" in against_git
    assert not any(secret in session + against_git for secret in ("Zq81", "kumquat"))


def test_what_a_command_did_before_kill_9_is_undone(amos, server, work):
    put(work, FILES)
    before = tree(work)
    server.say(call("bash", command="rm -r docs; touch up; sleep 60"))
    with amos.start("--mode", "auto", "go") as process:
        while not (work / "up").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    time.sleep(1)
    put(work, {"mine": ""})
    assert "Restored 2 files" in amos.run("-c", "/rewind 1 files --yes").stdout
    (work / "mine").unlink()
    assert tree(work) == before


@pytest.mark.parametrize("then", ["/rewind finish", "/rewind 1 both --yes", "/redo --yes"])
def test_a_kill_during_a_restore_loses_nothing(amos, server, work, then):
    put(work, {f"old/{n:04}": f"file {n}\n" for n in range(1500)})
    before = tree(work)
    server.say(call("bash", command="mv old new"))
    amos.run("--mode", "auto", "go")
    after = tree(work)
    with amos.start("-c", "/rewind 1 both --yes") as process:
        while not (work / "old/0100").exists():
            assert process.poll() is None
        process.send_signal(signal.SIGKILL)
    assert all((work / f"old/{n:04}").exists() or (work / f"new/{n:04}").exists() for n in range(1500))
    done = amos.run("-c", then)
    assert "was cut off" in done.stderr and done.returncode == 0
    assert tree(work) == (after if "redo" in then else before)
