"""`amos agent`: starter files, checks that foresee a block, which session -c means, and where AMOS is installed."""

import json
import re
import shlex
import shutil
import sqlite3

import pytest

from amos_tui.addons.workers.blockers import unattended
from amos_tui.addons.workers.format import file
from amos_tui.addons.workers.gaps import NotReadyError
from amos_tui.schema.discovery import shipped
from amos_tui.schema.events.workers import WorkerStarted
from amos_tui.store import workers
from amos_tui.store.codec import decode_event
from amos_tui.store.database import Store
from amos_tui.store.migrate import MIGRATIONS
from tests.support.driving import ROOT, send
from tests.support.model_server import call
from tests.workers.making import check, citing, command, evaluation, folder, plan, run, source, write

PROSE = check("kind", "invariant", assertion="It is kind.")
DELIVERS = {"delivers": [{"channel": "calendar", "via": "create_reminder"}]}


def test_a_starter_runs_as_it_is_and_replaces_nothing(amos, server, work):
    assert "workers/my-helper.agent" in amos("agent", "new", "workers/my-helper").stdout
    assert "✓ None." in amos("agent", "check", "my-helper", *amos.endpoint).stdout
    folder(work, {"a.md": "Tea costs two."})
    server.say(citing)
    done = amos("agent", "run", "my-helper", *amos.endpoint, "--source", "documents=docs", "--input", "Tea?")
    assert "a.md" in done.stdout and "in a plain tone" in server.requests[0].text
    (path := work / "workers/my-helper.agent").write_text("mine")
    assert amos("agent", "new", "workers/my-helper.agent").returncode == 2 and path.read_text() == "mine"


async def test_a_starter_is_written_from_the_workbench_too(bench, work):
    assert "/agent run my-worker.agent" in await command(bench, "/agent new")
    assert (await run(bench, "my-worker")).status == "done"


@pytest.mark.parametrize(
    ("contract", "why"),
    [
        (evaluation(PROSE), "it is prose"),
        (evaluation(check("kind", "citation", "pre-run", sourceIds=["notes"])), "no answer yet"),
        (evaluation(check("kind", "output-schema", "bind", config={"schema": {}})), "no answer yet"),
        (evaluation(check("kind", "source-ready")), "names no source"),
        (evaluation(check("kind", "citation", sourceIds=["notes"])), "notes is not bound"),
        (evaluation(PROSE | {"severity": "warning"}, minimumScore=0.5), "the best score is 0.00"),
    ],
)
async def test_a_check_that_cannot_pass_stops_the_run_before_any_call(bench, server, work, contract, why):
    path = write(work, sources=[source(required=False)], evaluation=contract)
    with pytest.raises(NotReadyError, match=why):
        await run(bench, path)
    assert server.requests == []
    assert (await run(bench, path, approved=("kind", "contract:minimum-score"))).status == "done"


@pytest.mark.parametrize(
    ("members", "mode", "ready"),
    [
        ({"evaluation": evaluation(PROSE, policy="warn")}, "ask", True),
        ({"evaluation": evaluation(PROSE | {"severity": "warning"})}, "ask", True),
        ({"evaluation": evaluation(PROSE, policy="require-approval")}, "auto", False),
        ({"sources": [source(approval={"read": "every-run"})]}, "auto", False),
        ({"tools": ["create_reminder"]}, "ask", True),
        ({"tools": ["create_reminder"], "connectivity": DELIVERS}, "ask", False),
        ({"tools": ["create_reminder"], "connectivity": DELIVERS}, "edit", True),
        (
            {"tools": ["email.send"], "connectivity": {"delivers": [{"channel": "e", "via": "email.send"}]}},
            "auto",
            False,
        ),
        ({"tools": ["discord.send_message"]}, "auto", True),
        (
            {"tools": ["discord.send_message"], "blueprint": {"guardrails": {"sideEffectGate": "refuse"}}},
            "auto",
            False,
        ),
        (
            {"tools": ["discord.send_message"], "blueprint": {"guardrails": {"sideEffectGate": "confirm"}}},
            "auto",
            False,
        ),
    ],
)
async def test_what_would_block_a_script_is_an_error(bench, work, monkeypatch, members, mode, ready):
    monkeypatch.setenv("DISCORD_WEBHOOK_URL", "https://discord.invalid/never-called")
    (work / "a.txt").write_text("A")
    planned = await plan(bench, write(work, **{"sources": [source()]} | members), sources={"notes": "a.txt"})
    assert planned.ready and all(gap.severity == "warning" for gap in unattended(planned, mode)) == ready


def test_check_fails_a_worker_that_is_certain_to_be_blocked(amos, work):
    write(work, evaluation=evaluation(PROSE, policy="require-approval"))
    checked = amos("agent", "check", "checker", *amos.endpoint)
    assert checked.returncode == 1 and "--approve kind" in checked.stdout
    assert amos("agent", "check", "checker", *amos.endpoint, "--approve", "kind").returncode == 0


def test_each_continues_its_own_latest_session(amos, server, work):
    write(work)
    worker = ("agent", "run", "checker", *amos.endpoint)
    amos(*worker, "--input", "To the worker.")
    first = amos.run("-c", "To the agent.")
    assert "passed over" in first.stderr and "--session" in first.stderr
    amos(*worker, "-c", "--input", "More.")
    amos.run("-c", "More.")
    heard = [
        ("To the worker." in request.text, "To the agent." in request.text) for request in server.requests
    ]
    assert heard == [(True, False), (False, True)] * 2 and "bash" in server.requests[-1].tool_names


@pytest.mark.parametrize(
    ("settings", "blueprint", "model"),
    [
        ('model = "usual"\n[connectors.mine]', {}, "usual"),
        ('model = "usual"\n[connectors.mine]', {"modelPolicy": {"mode": "host_choice"}}, "usual"),
        ('model = "usual"\n[connectors.mine]\nmodels = ["first", "usual"]', {}, "usual"),
        ('[connectors.mine]\nmodels = ["first"]', {}, "first"),
        ("[connectors.mine]", {}, "only"),
        (
            '[connectors.mine]\nmodels = ["a", "b"]',
            {"modelPolicy": {"mode": "preferred", "preferredModels": ["o3", "b"]}},
            "b",
        ),
    ],
)
async def test_a_connector_alone_fills_the_model_gap(
    open_bench, server, work, home, settings, blueprint, model
):
    server.routes["/v1/models"] = lambda handler, body: (200, {"data": [{"id": "only"}]})
    (home / "config.toml").write_text(f'{settings}\nbase_url = "{server.url}"\n')
    await run(await open_bench(base_url=None, model=None, connector="mine"), write(work, blueprint=blueprint))
    assert server.requests[0].json["model"] == model


async def test_a_shipped_worker_keeps_its_binding_and_session_when_amos_moves(
    bench, server, work, tmp_path, monkeypatch
):
    folder(work, {"a.md": "A"})
    server.otherwise = citing
    await command(bench, "/agent bind ask-documents documents docs")
    await run(bench, "ask-documents")
    moved = shutil.copytree(shipped("data"), tmp_path / "elsewhere/data").parent
    monkeypatch.setattr(file, "shipped", lambda *parts: moved.joinpath(*parts))
    assert (await send(bench)).status == "done" and "ready" in await command(bench, "/agent sources")
    assert (await run(bench, moved / "data/workers/ask-documents.agent")).status == "done"
    keys = await bench.store.read(
        lambda db: db.execute("SELECT DISTINCT worker FROM worker_receipts").fetchall()
    )
    assert keys == [('["amos-ask-documents", "amos:ask-documents.agent"]',)]


async def test_what_was_stored_under_the_install_path_is_found_again(tmp_path):
    place = "/old/site-packages/amos_tui/_shipped/data/workers/ask-documents.agent"
    old, new = (
        json.dumps(["amos-ask-documents", place]),
        file.load(shipped("data/workers/ask-documents.agent")).key,
    )
    with sqlite3.connect(tmp_path / "a.db") as db:
        db.execute("CREATE TABLE migrations (name TEXT PRIMARY KEY)")
        for script in sorted(MIGRATIONS.glob("000*.sql")):
            db.executescript(f"{script.read_text()}; INSERT INTO migrations VALUES ('{script.stem}')")
        workers.put(db, old, "binding", "documents", {"path": "/docs"})
        workers.put(db, "amos-ask-documents", "consent", old, "text")
        workers.record_version(db, old, "text", "as opened")
        workers.save_receipt(db, old, {"runId": "r"})
    db.close()
    store = await Store.open(tmp_path / "a.db")
    found = await store.read(
        lambda db: (
            workers.state(db, new, "binding"),
            workers.get(db, "amos-ask-documents", "consent", new),
            workers.version_text(db, new, 1),
            workers.receipts(db, new),
        )
    )
    await store.close()
    assert found == ({"documents": {"path": "/docs"}}, "text", "text", [{"runId": "r"}])
    payload = {
        "run_id": "r",
        "worker": old,
        "path": place,
        "version": 1,
        "input": "",
        "chunks": {},
        "summary": "",
    }
    started = decode_event(WorkerStarted.KIND, 1, json.dumps(payload).encode())
    assert (started.worker, file.path_of(started.path).is_file()) == (new, True)


def test_the_manuals_worker_runs_with_each_of_its_additions(amos, server, work):
    page = (ROOT / "docs/workers.md").read_text()
    worker, services, checked = map(json.loads, re.findall(r"(?ms)^```json\n(.*?)^```", page))
    words = shlex.split(re.search(r"(?m)^amos (agent run renewals .*)", page)[1])
    folder(work, {"acme.md": "It ends on 3 March."}, "contracts")
    (work / "renewals.agent").write_text(json.dumps(worker))
    server.say(call("create_reminder", title="Acme"), citing, '{"ending": ["Acme [cite:e1]"]}')
    assert (
        "- acme.md: [e1] line 1" in amos(*words, *amos.endpoint).stdout and (work / "reminders.ics").exists()
    )
    worker["blueprint"]["tools"] = services[:1]
    (work / "renewals.agent").write_text(json.dumps(worker | checked))
    assert json.loads(amos(*words, *amos.endpoint).stdout) == {"ending": ["Acme [cite:e1]"]}
    worker["blueprint"]["tools"] = services
    assert file.parse(json.dumps(worker)).definition.blueprint.tools[1].kind == "mcp"
