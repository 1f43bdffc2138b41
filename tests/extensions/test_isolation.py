"""Each call of the user's code starts clean, and leaves no process, however it ends."""

import asyncio
import contextlib
import gzip
import os
import shutil
import signal
import textwrap

import psutil
import pytest

from amos_tui.commands.registry import execute
from amos_tui.tools.custom.child import Child, CodeFile
from amos_tui.tools.custom.servers import MOST_IN_A_FOLDER, SERVERS
from tests.extensions.conftest import called, write
from tests.support.driving import until
from tests.support.model_server import call

# It starts one program that stays near, one that leaves with no variables, and a fork that leaves.
SPREADS = """
import os, signal, subprocess, time

def run(ending: str):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen(["sleep", "600"])
    subprocess.Popen(["/bin/sleep", "600"], start_new_session=True, env={} if os.uname()[0] == "Linux" else None)
    if os.uname()[0] == "Linux" and not os.fork():
        os.setsid()
        if not os.fork():
            time.sleep(600)
        os._exit(0)
    open("spread", "w").close()
    if ending == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if ending == "hang":
        9**9**9
    return "returned"
"""


def working_in(folder):
    found = psutil.process_iter(["cwd", "status", "name", "ppid"])
    return [p for p in found if p.info["cwd"] == str(folder) and p.info["status"] != psutil.STATUS_ZOMBIE]


def signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def servers_in(folder):
    return [process for process in working_in(folder) if process.info["ppid"] == os.getpid()]


@pytest.fixture
async def ask(work):
    """Calls `run` of the given code. Afterwards nothing may be left."""

    async def ask(code, given="", seconds=30, **variables):
        file = CodeFile(path=work / "code.py", text=textwrap.dedent(code), source="custom")
        child = Child(file, work, os.environ | variables)
        reply = await child.ask({"job": "call", "function": "run", "given": given}, seconds)
        return reply | {"printed": child.printed}

    SERVERS.hold(work)
    yield ask
    await SERVERS.release(work)
    await until(lambda: not working_in(work))


async def test_nothing_stays_from_one_call_to_the_next(ask):
    code = """
        import json, os, random, sys
        calls = []
        def run():
            found = (calls[:], hasattr(json, "mine"), os.environ.get("MINE"), os.getcwd(), sys.stdin.read())
            calls.append(1); json.mine = 1; os.environ["MINE"] = "1"; os.chdir("/")
            print(random.random())
            return repr(found)
        """
    replies = [await ask(code) for _ in range(4)]
    assert len({reply["text"] for reply in replies}) == 1 and replies[0]["text"].startswith(
        "([], False, None"
    )
    assert len({float(reply["printed"]) for reply in replies}) == 4


async def test_an_edited_file_or_package_is_what_runs(ask, tmp_path):
    for number in range(3):
        write(tmp_path / "lib/mine.py", f"VALUE = '{'x' * number}'")
        for digit in "112":
            code = f"import mine\ndef run(): return mine.VALUE + '{digit}'"
            assert (await ask(code, PYTHONPATH=str(tmp_path / "lib")))["text"] == "x" * number + digit


async def test_a_fault_has_its_line_at_every_call(ask):
    for _ in range(3):
        assert "code.py, line 3: ZeroDivisionError" in (await ask("def run():\n\n    1 / 0"))["error"]
        assert "line 2: SyntaxError" in (await ask("\ndef"))["error"]
        assert "No module named 'json.nothing'" in (await ask("import json.nothing"))["error"]


async def test_a_call_ends_as_a_program_does(ask, work):
    code = """
        import atexit, gzip, logging, logging.handlers, tempfile, threading, time
        unclosed, packed = open("log", "a"), gzip.open("log.gz", "at")
        temporary = tempfile.NamedTemporaryFile(dir=".")
        logging.root.addHandler(logging.handlers.MemoryHandler(9, target=logging.FileHandler("logged")))
        def run():
            packed.write("packed ")
            logging.warning("held")
            atexit.register(unclosed.write, "exit ")
            threading.Thread(target=lambda: (time.sleep(0.05), unclosed.write("thread "))).start()
        """
    for _ in range(2):
        assert await ask(code) == {"text": "", "printed": ""}
    assert {path.name for path in work.iterdir()} == {"log", "log.gz", "logged"}
    assert ((work / "log").read_text(), (work / "logged").read_text()) == ("thread exit " * 2, "held\n" * 2)
    assert gzip.decompress((work / "log.gz").read_bytes()) == b"packed " * 2


@pytest.mark.parametrize(
    ("ending", "reply"),
    [("return", "returned"), ("crash", "(exit -9)"), ("timeout", "stopped after"), ("cancel", None)],
)
async def test_all_that_a_call_started_ends_with_it(ask, work, ending, reply):
    await ask("def run(): ...")
    given = ending if ending in ("return", "crash") else "hang"
    running = asyncio.create_task(ask(SPREADS, given, 1 if ending == "timeout" else 30))
    await until((work / "spread").exists)
    if ending == "cancel":
        running.cancel()
    await asyncio.wait([running])
    assert running.cancelled() if reply is None else reply in str(running.result())
    assert not [process for process in working_in(work) if process.info["name"] == "sleep"]
    assert (await ask("def run(): return 'next'"))["text"] == "next"
    await until(lambda: len(working_in(work)) == 3)  # the server, and the two that stand by


async def test_calls_run_at_once_and_stopping_one_spares_the_others(ask, work):
    code = """
        import os, time
        def run(name):
            print(name)
            open(name, "w").close()
            while not os.path.exists("go"):
                time.sleep(0.01)
            return name * 100_000
        """
    calls = [asyncio.create_task(ask(code, f"n{number}")) for number in range(12)]
    await until(lambda: len(list(work.iterdir())) == 12)
    calls[0].cancel()
    await asyncio.wait(calls[:1])
    SERVERS.renew(work)
    (work / "go").touch()
    assert await asyncio.gather(*calls[1:]) == [
        {"text": f"n{number}" * 100_000, "printed": f"n{number}"} for number in range(1, 12)
    ]


async def test_a_call_that_is_stopped_before_its_turn_never_runs(ask, work):
    code = "def run(name): open(name, 'w').close()"
    stopped, kept = (asyncio.create_task(ask(code, name)) for name in ("stopped", "kept"))
    await asyncio.sleep(0)
    stopped.cancel()
    await asyncio.wait([stopped, kept])
    assert [path.name for path in work.iterdir()] == ["kept"]


async def test_a_killed_server_or_supervisor_costs_at_most_one_call(ask, work):
    await ask("def run(): ...")
    await until(lambda: len(working_in(work)) == 3)
    signal_all(working_in(work), signal.SIGKILL)
    await until(lambda: not working_in(work))
    reply = await ask("import os, time\ndef run():\n    os.kill(os.getppid(), 9)\n    time.sleep(600)")
    assert reply["error"].endswith("ended without an answer.") and "started" not in reply
    assert (await ask("def run(): return 'next'"))["text"] == "next"


async def test_what_cannot_start_says_so(ask, work):
    broken = await ask("def run(): ...", PYTHONHOME="/nowhere")
    assert broken["started"] is False and "encodings" in broken["printed"]
    await ask("def run(): ...")
    shutil.rmtree(work)
    assert (await ask("def run(): ..."))["started"] is False
    write(work / "new", "made anew")
    assert (await ask("def run(): return open('new').read()"))["text"] == "made anew"


async def test_each_call_sees_the_environment_as_it_is_now_and_nothing_piles_up(ask, work):
    await ask("def run(): ...")
    descriptors = psutil.Process().num_fds()
    for number in range(MOST_IN_A_FOLDER + 3):
        assert (await ask("import os\ndef run(): return os.environ['N']", N=str(number)))["text"] == str(
            number
        )
    await until(lambda: len(servers_in(work)) == MOST_IN_A_FOLDER)
    assert psutil.Process().num_fds() <= descriptors + MOST_IN_A_FOLDER


async def test_a_hook_s_process_never_held_a_tool_s_credentials(start, home, server, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "Zq8vT3mB7xK2nW9pL4rD6hJ1cF5gY0aE")
    has_it = "str('DEPLOY_TOKEN' in {**os.environ, **psutil.Process().environ()})"
    write(home / "tools/t.py", f"import os, psutil\ndef look(): return {has_it}")
    write(home / "hooks/h.py", f"import os, psutil\ndef after_tool(): return {has_it}")
    bench = await start(mode="auto")
    (result,) = await called(bench, server, ("look", {}))
    assert result.text.endswith("True") and bench.said[-1] == "h.py: False"


async def test_sessions_share_a_server_until_a_reload_or_the_last_one_closes(start, home, work, server):
    write(home / "tools/t.py", "def one(): return 1")
    first, second = await start(mode="auto"), await start(mode="auto")
    for bench in (first, second):
        await called(bench, server, ("one", {}))
    (shared,) = servers_in(work)
    await first.__aexit__()
    await called(second, server, ("one", {}))
    assert servers_in(work) == [shared]
    await execute(second, "/tool reload")
    await until(lambda: not shared.is_running())
    await second.__aexit__()
    assert working_in(work) == []


@pytest.mark.parametrize("every_python", [False, True])
async def test_nothing_outlives_a_killed_amos(amos, home, work, server, every_python):
    near_only = "import subprocess, time\ndef run(ending: str):\n    subprocess.Popen(['sleep', '600'])\n"
    near_only += "    open('spread', 'w').close()\n    time.sleep(600)"
    write(home / "tools/t.py", near_only if every_python else SPREADS)
    server.say(call("run", ending="hang"))
    with amos.start("--mode", "auto", "Go.") as process:
        await until((work / "spread").exists, 60)
        pythons = [each for each in working_in(work) if each.info["name"].lower().startswith("python")]
        doomed = pythons if every_python else []
        signal_all(doomed, signal.SIGSTOP)
        process.kill()
        signal_all(doomed, signal.SIGKILL)
    await until(lambda: not working_in(work))
