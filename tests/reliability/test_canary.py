"""A key is put wherever a user or a tool might put it, and then looked for in all that AMOS leaves behind."""

import asyncio
import subprocess
import sys
import zipfile

from amos_tui.commands.registry import execute
from amos_tui.workbench.features.user_shell import UserShell
from tests.support.driving import json_lines, send
from tests.support.model_server import Say, call
from tests.support.records import unpacked_texts

KEY, TOKEN, PASSWORD = "sk-CANARY-0123456789", "ghp_CANARY0123456789", "CANARY-pass-0123"
CRASH = """
import os, sys
from amos_tui.agent.run import Run
from amos_tui.cli.main import main

async def crash(self):
    key = os.environ["MY_MODEL"]
    raise RuntimeError(key)

Run.work = crash
main()
"""


async def test_a_key_reaches_no_event_evidence_index_log_export_traceback_or_request(
    open_bench, server, work, home, monkeypatch
):
    for name, setting in {"MY_MODEL": KEY, "GITHUB_TOKEN": TOKEN, "AMOS_LOG_LEVEL": "debug"}.items():
        monkeypatch.setenv(name, setting)
    connector = f'[connectors.mine]\nvendor = "custom"\nbase_url = "{server.url}"\napi_key_env = "MY_MODEL"\n'
    (home / "config.toml").write_text(connector)
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    (work / "AGENTS.md").write_text(f"Use {TOKEN}.")
    (work / "code.py").write_text(f'key = "{KEY}"\n' + "x" * 1990 + PASSWORD + "\nold\n")
    (work / f"named-{KEY}").touch()
    server.key = KEY
    bench = await open_bench(mode="auto", base_url=None, connector="mine", pins=(f"the key is {KEY}",))
    shown = []
    bench.channel.subscribe(shown.append)
    server.say(
        call("bash", command="env; cat .env code.py; ls"),
        call("read_file", file_path="code.py"),
        call("grep", pattern="CAN.RY"),
        call("edit_file", file_path="code.py", old_string="old", new_string="new"),
        call("delegate", task="Read .env"),
        call("read_file", file_path=".env"),
        "Read it.",
        call("bash", command=f"echo {TOKEN}"),
    )
    assert (await send(bench, f"{'word ' * 9}{KEY} and {PASSWORD}")).status == "done"
    server.say(Say(f"Incorrect API key: {KEY}", status=401), Say(f"Bad request from {KEY}", status=400))
    shown += [await send(bench), await send(bench)]
    await bench.feature(UserShell).run(f"!echo {'x' * 180} {TOKEN}")
    for line in (
        *(f"/pin keep {KEY}", f"/context memory set notes k {KEY}", f"/session rename {KEY}", f"/fork {KEY}"),
        *("/compact", "/context evidence search word", "/context request", "/connector info mine", "/config"),
        *("/export out.md", "/export out.amos", "/context evidence export e1 out.txt"),
    ):
        shown.append(await execute(bench, line))
    await send(bench)

    endpoint = ["--connector", "mine", "--model", "test-model"]
    crashed = subprocess.run(
        [sys.executable, "-c", CRASH, "run", *endpoint, "--json", "go"],
        cwd=work,
        input="",
        capture_output=True,
        text=True,
    )
    assert crashed.returncode == 1 and "RuntimeError: [masked:" in crashed.stderr
    assert json_lines(crashed.stdout)[-1]["status"] == "failed"

    # Rewind's copies of changed files hold exact bytes. They are never searched, sent or exported.
    tables = await bench.store.read(
        lambda db: db.execute("SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'").fetchall()
    )
    places = {
        name: repr(await bench.store.read(lambda db: db.execute(f"SELECT * FROM {name}").fetchall()))  # noqa: B023
        for (name,) in tables
        if name != "texts"
    }
    copies = await bench.store.read(lambda db: db.execute("SELECT text FROM file_copies").fetchall())
    unpacked = await bench.store.read(unpacked_texts)
    places |= {f"text {key}": repr(text) for key, text in unpacked.items() if (key,) not in copies}
    with zipfile.ZipFile(work / "out.amos") as bundle:
        places |= {name: repr(bundle.read(name)) for name in bundle.namelist()}
    places |= {path.name: path.read_text() for path in (work / "out.md", work / "out.txt", home / "amos.log")}
    places |= {f"request {n}": request.text for n, request in enumerate(server.requests)}
    places |= {"traceback": crashed.stderr + crashed.stdout, "screen": repr(shown)}
    leaks = {
        name: text[at - 80 : at + 20]
        for name, text in places.items()
        if (at := text.lower().replace("test_canary", " " * 11).find("canary")) >= 0
    }
    assert not leaks


async def test_a_pin_that_turns_out_to_hold_a_secret_is_sent_once_and_masked(bench, server, work):
    await execute(bench, f"/pin log in with {PASSWORD} as SECRET_NAME_1")
    await send(bench)
    (work / ".env").write_text(f"DB_PASSWORD={PASSWORD}\nSECRET_NAME_1=SECRET_NAME_1\n")
    assert (await asyncio.wait_for(send(bench), 20)).status == "done"
    assert PASSWORD not in server.requests[-1].text and server.requests[-1].text.count("log in with") == 2


async def test_a_plain_word_given_as_a_key_masks_nothing(open_bench, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    await send(await open_bench(), "Did anything change?")
    assert "Did anything change?" in server.requests[-1].text
