import asyncio
import json
import threading

import pytest
from PIL import Image

from amos_tui.addons.workers import models
from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.gaps import NotReadyError
from amos_tui.config.vendors import vendors
from amos_tui.schema.errors import AmosError, BlockedError, StoreError
from amos_tui.schema.events.workers import WorkerEnded, WorkerInputs
from amos_tui.store import workers
from tests.support.driving import json_lines, logged, send, until
from tests.support.model_server import Say, call
from tests.workers.making import (
    INVOICES,
    TABLE,
    check,
    citing,
    command,
    evaluation,
    plan,
    results,
    run,
    source,
    statuses,
    write,
)

TOTAL = check("shape", "output-schema", config={"schema": {"type": "object", "required": ["total"]}})
PROSE = check("kind", "invariant", assertion="It is kind.")
QUESTION = ("ask_user", {"question": "Which currency?", "options": ["EUR", "USD"], "allowOther": False})


@pytest.fixture
def notes(work):
    (work / "a.csv").write_text(INVOICES)
    return {"sources": {"notes": "a.csv"}}


@pytest.mark.parametrize(
    ("answer", "failed"),
    [
        ("Due [cite:e1], [cite:made-up].", "unknown-marker"),
        ("Due [cite:e2].", "unknown-marker"),
        ("Due.", "notes"),
    ],
)
async def test_an_invented_or_missing_citation_fails_the_run_whatever_the_policy(
    bench, server, work, notes, answer, failed
):
    server.otherwise = answer
    result = await run(
        bench, write(work, sources=[source(cited=True)], evaluation=evaluation(PROSE, policy="warn")), **notes
    )
    assert (result.status, result.text, result.receipt["status"]) == ("failed", "", "failed")
    assert statuses(result)[f"source-citation:{failed}"] == "failed"
    assert not {"citations", "output"} & result.receipt.keys()


async def test_every_type_of_check_is_recorded_and_skipped_is_never_passed(bench, server, work, notes):
    checks = [check(kind, kind) for kind in ("source-ready", "freshness", "citation", "write-boundary")]
    checks += [TOTAL, PROSE, PROSE | {"id": "own", "type": "custom"}, check("early", "citation", "pre-run")]
    server.say('{"total": "200 [cite:e1]"}')
    contract = evaluation(*checks, policy="warn", minimumScore=0.9)
    result = await run(bench, write(work, sources=[source()], evaluation=contract), **notes)
    assert result.status == "done"
    assert statuses(result) == dict.fromkeys([c["id"] for c in checks[:5]], "passed") | {
        "kind": "skipped",
        "own": "skipped",
        "early": "failed",
        "contract:minimum-score": "failed",
    }
    assert result.receipt["evaluations"][-1]["score"] == 5 / 6
    assert "⊘ skipped kind" in await command(bench, "/agent receipt")


async def test_a_failed_error_check_blocks(bench, server, work, user):
    server.otherwise = '{"sum": 1}'
    result = await run(bench, write(work, evaluation=evaluation(TOTAL)))
    assert (result.status, result.text, user.questions, len(server.requests)) == ("failed", "", [], 3)


async def test_a_check_before_the_run_stops_it_with_a_receipt_and_no_call(bench, server, work):
    contract = evaluation(check("ready", "source-ready", "bind"), TOTAL, policy="require-approval")
    result = await run(bench, write(work, evaluation=contract))
    assert (result.status, server.requests, statuses(result)) == (
        "failed",
        [],
        {"ready": "skipped", "shape": "skipped"},
    )


@pytest.mark.parametrize(
    ("answer", "status", "decision"), [("Yes", "done", "approved"), (None, "failed", "rejected")]
)
async def test_require_approval_really_asks(bench, work, user, answer, status, decision):
    user.answers = [answer]
    result = await run(bench, write(work, evaluation=evaluation(PROSE, policy="require-approval")))
    approval = result.receipt["approvals"][0]
    assert (result.status, approval["action"], approval["decision"]) == (status, "evaluation:kind", decision)
    assert statuses(result) == {"kind": "skipped"}


async def test_a_source_that_wants_approval_is_not_read_without_it(bench, server, work, user, notes):
    path = write(work, sources=[source(approval={"read": "on-bind"})])
    await command(bench, "/agent bind checker.agent notes a.csv")
    with pytest.raises(AmosError, match="did not allow"):
        await run(bench, path)
    assert server.requests == []
    user.answers = ["Yes"]
    for _ in range(2):
        assert (await run(bench, path)).receipt["approvals"][0]["action"] == "read:on-bind"
    assert len(user.questions) == 2


async def test_a_turn_cap_is_not_a_success(open_bench, server, work):
    server.say(*(call("memory.save", key=f"k{n}", value="v") for n in range(2)))
    result = await run(await open_bench(max_turns=2), write(work, ["memory.save"]))
    assert (result.status, result.receipt["status"]) == ("limit", "failed")


async def test_a_stopped_run_has_a_cancelled_receipt(bench, server, work):
    server.say(Say("Slowly", hold=(hold := threading.Event())))
    running = asyncio.create_task(run(bench, write(work)))
    await until(lambda: server.requests)
    await bench.runs.stop()
    hold.set()
    assert (await running).status == "cancelled"
    assert (await logged(bench, WorkerEnded))[0].receipt["error"]["code"] == "aborted"


async def test_failing_to_save_a_receipt_repeats_nothing(bench, server, work, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(workers, "save_receipt", full)
    result = await run(bench, write(work))
    assert (result.status, result.receipt["metadata"]["receiptPersistence"], len(server.requests)) == (
        "done",
        "failed",
        1,
    )


async def test_a_pause_survives_a_restart_with_the_other_results_of_its_turn(open_bench, server, work, notes):
    second = ("ask_user", {"question": "And?"})
    server.say(Say(calls=[QUESTION, ("create_reminder", {"title": "Pay"}), second]), citing)
    path = write(work, ["ask_user", "create_reminder"], sources=[source(cited=True)])
    first = await open_bench(mode="edit")
    paused = await run(first, path, **notes)
    assert (paused.status, paused.receipt["status"], "completedAt" in paused.receipt) == (
        "blocked",
        "paused",
        False,
    )
    await first.__aexit__()
    path.write_text("The file is gone, and the run is not.")
    bench = await open_bench(session=first.session.id)
    assert bench.feature(Workers).worker_state.question.text == "Which currency?"
    with pytest.raises(BlockedError, match="Still paused"):
        await send(bench, "yen")
    done = await send(bench, " usd")
    assert (done.status, done.run_id, done.receipt["metadata"]["llmCalls"]) == ("done", paused.run_id, 2)
    assert [result.get("status", "error") for result in results(server)] == ["asked", "created", "error"]
    assert server.requests[1].messages[:2] == server.requests[0].messages
    assert server.requests[1].messages[-1]["content"] == "USD"
    assert (work / "reminders.ics").read_text().count("BEGIN:VEVENT") == len(done.receipt["actions"]) == 1
    assert done.receipt["reads"][0]["chunkCount"] == 1


async def test_a_resume_checks_the_sources_again(bench, server, work, notes):
    server.say(Say(calls=[QUESTION]))
    await run(
        bench,
        write(work, ["ask_user"], sources=[source(freshness={"mode": "snapshot", "onStale": "fail"})]),
        **notes,
    )
    (work / "a.csv").write_text(INVOICES + "A-3,1,2030-01-01\n")
    with pytest.raises(NotReadyError, match="has changed"):
        await send(bench, "EUR")
    done = await bench.feature(Workers).answer(WorkerInputs(input="EUR", **notes))
    assert (done.status, len(done.receipt["reads"]), len(server.requests)) == ("done", 2, 2)


async def test_a_worker_sees_nothing_of_the_users_own_and_keeps_its_session(bench, server, work):
    (work / "AGENTS.md").write_text("Our private rules.")
    await send(bench, "My private words.")
    first = await run(bench, write(work))
    further = await send(bench, "And then?")
    assert "private" not in server.requests[2].text and server.requests[2].tool_names == []
    assert further.run_id != first.run_id and len(server.requests[2].messages) == 4
    assert bench.spec().instructions[0].text.startswith("Check.")
    await command(bench, "/session new")
    await send(bench)
    assert "bash" in server.requests[3].tool_names


async def test_parameters_are_checked_defaulted_and_filled_in(bench, server, work, notes):
    def parameter(name, type, **more):
        return {"name": name, "label": name, "type": type, "required": True} | more

    options = [{"value": "eur", "label": "Euro"}]
    parameters = [parameter("n", "number", default=3.0), parameter("b", "boolean"), parameter("u", "url")]
    parameters += [parameter("s", "select", options=options), parameter("e", "email"), TABLE]
    prompt = {"systemPrompt": "<{{params.n}} {{params.b}} {{params.s}} {{params.invoices}} {{params.x}}>"}
    path = write(work, blueprint=prompt, parameters=parameters)
    wrong = await plan(
        bench, path, parameters={"n": "1,5", "b": "maybe", "u": "a.example", "s": "yen", "invoices": "a.pdf"}
    )
    assert [gap.subject for gap in wrong.gaps] == [f"parameter:{p['name']}" for p in parameters]
    given = {
        "B": "Yes",
        "u": "https://a.example",
        "s": "EURO",
        "e": "a@b.example",
        "invoices": str(work / "a.csv"),
    }
    await run(bench, path, parameters=given)
    text = server.requests[0].text
    assert "<3 true eur a.csv {{params.x}}>" in text and "a@b.example" in text and INVOICES in text


@pytest.mark.parametrize(
    ("blueprint", "chosen"),
    [
        ({"primaryModel": "GPT-9"}, ("work", "GPT-9")),
        ({"primaryModel": "local/small"}, ("mine", "small")),
        ({"primaryModel": "listed"}, ("mine", "listed")),
        ({"primaryModel": "openai/gpt-9"}, None),
        ({"primaryModel": "unheard-of"}, None),
        ({"primaryModel": ""}, None),
        ({"modelPolicy": {"mode": "preferred", "preferredModels": ["grok-9", "o3"]}}, ("work", "o3")),
        ({"modelPolicy": {"mode": "pinned", "preferredModels": ["grok-9", "o3"]}}, None),
        ({"modelPolicy": {"mode": "host_choice", "requiredCapabilities": ["vision"]}}, ("mine", "listed")),
        ({"modelPolicy": {"mode": "host_choice", "allowLocal": False}}, None),
        ({"modelPolicy": {"mode": "host_choice", "minimumContextTokens": 9000}}, None),
    ],
)
async def test_a_model_goes_by_prefix_and_policy_and_is_never_swapped(
    open_bench, server, work, home, blueprint, chosen
):
    (home / "config.toml").write_text(
        f'[connectors.mine]\nbase_url = "{server.url}"\nmodels = ["listed"]\ncontext_window = 8000\n'
        f'[connectors.work]\nvendor = "openai"\nbase_url = "{server.url}"\ncontext_window = 99000\n'
    )
    bench, path = await open_bench(base_url=None, model=None), write(work, blueprint=blueprint)
    route = (await plan(bench, path)).route
    assert (route and (route.target.connector, route.target.model)) == chosen
    overridden = await plan(bench, path, model="org/other")
    assert overridden.ready and overridden.route.target.connector == "mine"
    assert overridden.route.reason.startswith("your choice")


async def test_the_output_cap_and_thinking_budget_reach_anthropic(open_bench, server, work):
    bench = await open_bench(api="messages", model=None)
    await run(bench, write(work, blueprint={"maxTokens": 100.5, "extendedThinkingBudget": 5000}))
    sent = server.requests[0].json
    assert (sent["model"], sent["max_tokens"], sent["output_config"]) == (
        "claude-sonnet-4-6",
        9096,
        {"effort": "medium"},
    )


async def test_audio_is_transcribed_and_an_image_is_sent(bench, server, work):
    def transcribe(handler, body):
        fits = b'filename="memo.wav"' in body and b"RIFFdata" in body and b"gpt-transcribe" in body
        usage = {"type": "tokens", "input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
        return (200, {"text": "Pay on Friday.", "usage": usage}) if fits else (400, {})

    server.routes["/v1/audio/transcriptions"] = transcribe
    (work / "memo.wav").write_bytes(b"RIFFdata")
    Image.new("RGB", (8, 8)).save(work / "a.png")
    files = ("memo.wav", "a.png")
    assert [gap.code for gap in (await plan(bench, write(work), files=files)).gaps] == ["input_invalid"] * 2
    result = await run(bench, write(work, inputs={"accepts": ["audio", "image"]}), "", files=files)
    assert "Pay on Friday." in server.requests[0].text and "data:image/png;base64," in server.requests[0].text
    assert result.receipt["metadata"]["llmCalls"] == 2


def test_the_command_line_checks_runs_pauses_and_resumes(amos, server, work, notes, home):
    (home / "config.toml").write_text('[runtime]\nuse = "codex"\n')  # a worker runs on our loop all the same
    path = write(
        work,
        ["ask_user", "gmail.send"],
        sources=[source(cited=True)],
        triggers=[{"type": "webhook", "path": "/a"}],
    )
    members = {name: member for name, member in json.loads(path.read_text()).items() if name != "version"}
    path.write_text(json.dumps(members, indent=2), encoding="utf-8-sig", newline="\r\n")
    checked = amos("agent", "check", "checker.agent")
    gaps = checked.stdout.partition("Gaps")[2]
    assert checked.returncode == 1 and "Check." in checked.stdout
    assert all(
        word in gaps
        for word in ("ANTHROPIC_API_KEY", "--source notes=", "gmail.send", "no version", "trigger")
    )
    server.say(Say(calls=[QUESTION]), citing)
    start = ("agent", "run", "checker.agent", *amos.endpoint)
    paused = amos(*start, "--input", "Go.", "--source", "notes=a.csv")
    assert paused.returncode == 3 and "Which currency? (EUR / USD)" in paused.stderr
    assert "instead of claude-sonnet-4-6" in paused.stderr
    done = amos(*start, "-c", "--input", "-", "--json", stdin="EUR\n")
    *_, receipt, last = json_lines(done.stdout)
    assert (done.returncode, last["text"], receipt["receipt"]["status"]) == (
        0,
        "It is due [cite:e1].",
        "succeeded",
    )


async def test_an_imported_session_cannot_bind_or_approve_anything(open_bench, server, work, notes, tmp_path):
    server.say(Say(calls=[QUESTION]))
    await run(first := await open_bench(), path := write(work, ["ask_user"], sources=[source()]), **notes)
    await command(first, f"/session export {tmp_path / 'run.amos'}")
    await run(other := await open_bench(home=tmp_path / "other"), path, **notes)
    await command(other, f"/session import {tmp_path / 'run.amos'}")
    with pytest.raises(AmosError, match="not set up here"):
        await send(other, "EUR")


async def test_choosing_a_model_in_a_workers_session_overrides_its_own(bench, server, work):
    await run(bench, write(work))
    await command(bench, "/model another")
    await send(bench)
    assert [request.json["model"] for request in server.requests] == ["test-model", "another"]


async def test_a_result_schema_holds_a_worker_too(open_bench, server, work):
    (work / "schema.json").write_text('{"required": ["total"]}')
    server.say("No.", '```json\n{"total": 1}\n```')
    assert (await run(await open_bench(schema=work / "schema.json"), write(work))).text == '{"total": 1}'


def test_every_prefix_leads_to_a_vendor():
    assert set(models._KEYS.values()) <= {vendor.key_env for vendor in vendors().values()}
