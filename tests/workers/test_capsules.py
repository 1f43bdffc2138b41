import pytest

from amos_tui.addons.workers.format.screen import IMPORTS
from amos_tui.addons.workers.tools import sandbox
from amos_tui.schema.errors import ToolError
from tests.support.model_server import Say
from tests.workers.making import command, plan, results, run, with_capsule, write

DOUBLE = "def run(payload):\n    print('noise')\n    return {'n': payload['n'] * 2}\n"
NUMBER = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
CONVERT = Say(calls=[("capability.execute", {"name": "CONVERT", "payload": {"n": 21}})])


@pytest.fixture
async def sandboxed():
    if problem := await sandbox.sandbox_problem():
        pytest.skip(problem)


async def test_a_capsule_is_inert_until_its_digest_is_trusted(sandboxed, open_bench, server, work):
    bench, path = (
        await open_bench(mode="auto", trust=True),
        write(work, **with_capsule(DOUBLE, NUMBER, NUMBER)),
    )
    server.say(CONVERT)
    await run(bench, path)
    assert "quarantined" in results(server)[0]["error"]
    assert "stays in quarantine" in await command(bench, "/agent trust checker.agent")
    await command(bench, "/agent trust checker.agent --yes")
    server.say(
        Say(calls=[*CONVERT.calls, ("capability.execute", {"name": "convert", "payload": {"n": "a"}})])
    )
    await run(bench, path)
    ran, misfit = results(server)
    assert (ran["output"], ran["sandbox"]) == ({"n": 42}, "bubblewrap") and "payload does not fit" in misfit[
        "error"
    ]
    await command(bench, "/agent untrust checker.agent")
    assert "not trusted" in (await plan(bench, path)).gaps[0].message


async def test_changed_code_does_not_run_under_the_old_digest(bench, server, work):
    path = write(work, **with_capsule(DOUBLE))
    await command(bench, "/agent trust checker.agent --yes")
    path.write_text(path.read_text().replace("* 2", "* 3"))
    assert "cannot be trusted" in await command(bench, "/agent trust checker.agent --yes")
    server.say(CONVERT)
    await run(bench, path)
    assert "does not match its digest" in results(server)[0]["error"]


async def test_without_a_sandbox_a_trusted_capsule_is_refused(bench, server, work, monkeypatch):
    monkeypatch.setenv("PATH", str(work))
    path = write(work, **with_capsule(DOUBLE))
    await command(bench, "/agent trust checker.agent --yes")
    assert "no sandbox" in (await plan(bench, path)).gaps[0].message
    server.say(CONVERT)
    await run(bench, path)
    assert "no sandbox" in results(server)[0]["error"]


async def test_the_sandbox_has_no_network_secret_or_file_of_the_user(sandboxed, server, work, monkeypatch):
    """Without the format's filter, which would turn this code away first."""
    monkeypatch.setenv("SOME_KEY", "value")
    (work / "mine").write_text("x")
    code = """
import os, socket
def run(payload):
    tries = {
        "read": lambda: open(payload["file"]),
        "write": lambda: open("/new", "w"),
        "connect": lambda: socket.create_connection(("127.0.0.1", payload["port"]), 2),
    }
    for name, attempt in list(tries.items()):
        try:
            attempt()
        except OSError:
            del tries[name]
    return [*tries, *(name for name in os.environ if "KEY" in name)]
"""
    assert await sandbox.run_sandboxed(code, {"file": str(work / "mine"), "port": server.server_port}) == []


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return len(bytearray(2**31))", "MemoryError"),
        ("return 'x' * 10**7", "is over"),
        ("return {1}", "TypeError"),
    ],
)
async def test_the_sandbox_limits_memory_and_output(sandboxed, body, said):
    with pytest.raises(ToolError, match=said):
        await sandbox.run_sandboxed(f"def run(payload): {body}", {})


async def test_the_sandbox_limits_time(sandboxed):
    with pytest.raises(ToolError, match="stopped after"):
        await sandbox.run_sandboxed("def run(payload):\n    while True: pass", {}, 0.3)


async def test_every_module_that_the_format_allows_imports_there(sandboxed):
    code = f"import {IMPORTS.replace(' ', ', ')}\n@dataclasses.dataclass\nclass A:\n    n: 'int'\n"
    assert await sandbox.run_sandboxed(f"{code}def run(payload): return A(payload).n", "ü😀") == "ü😀"


async def test_code_runs_in_the_sandbox_without_asking(sandboxed, bench, server, work, user):
    (work / "mine").write_text("x")
    scripts = [
        "import statistics\nif __name__ == '__main__':\n    print(statistics.mean([1, 2]))",
        f"print('so far')\nopen({str(work / 'mine')!r})",
        "print('x' * 10**6)",
    ]
    calls = [("code.execute", {"code": code}) for code in scripts]
    server.say(Say(calls=[*calls[:2], ("code.execute", {"code": "while True: pass", "timeoutMs": 300})]))
    assert (await run(bench, write(work, ["code.execute"]))).status == "done" and user.approvals == []
    mean, refused, endless = results(server)
    assert mean["stdout"] == "1.5\n" and "stopped after 0.3 s" in endless["error"]
    assert (
        refused["stdout"] == "so far\n"
        and "line 2" in refused["error"]
        and "FileNotFound" in refused["error"]
    )
    server.say(Say(calls=calls[2:]))
    await run(bench, write(work, ["code.execute"]))
    assert results(server)[0]["truncated"]


async def test_without_a_sandbox_code_is_a_gap(bench, work, monkeypatch):
    monkeypatch.setenv("PATH", str(work))
    assert [gap.code for gap in (await plan(bench, write(work, ["code.execute"]))).gaps] == ["no_sandbox"]
