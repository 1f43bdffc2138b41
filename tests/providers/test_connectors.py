"""/connector, /vendor and /model, keys, and asking servers what they have."""

import base64
import json
import os
import stat

import pytest

from amos_tui.commands.registry import execute
from amos_tui.commands.results import Choice
from amos_tui.commands.shared.connector_wizard import KEEP, OAUTH, PASTE
from amos_tui.config.connectors import NoConnectorError
from amos_tui.headless.results import as_data, as_text
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.calls import CallEnded
from tests.providers.vendor_servers import connect, json_route
from tests.support.driving import json_lines, logged, send
from tests.support.model_server import ModelServer
from tests.support.records import readable_bytes

KEY = "sk-test-CANARY-0123456789"


@pytest.fixture
def fresh(open_bench):
    return lambda **given: open_bench(**{"base_url": None, "model": None} | given)


def lists(server, *models):
    entries = [model if isinstance(model, dict) else {"id": model} for model in models]
    server.routes["/v1/models"] = json_route({"data": entries})


async def say(bench, line):
    return as_text(await execute(bench, line))


async def test_the_wizard_saves_a_key_where_only_its_owner_and_its_server_see_it(fresh, user, server, home):
    server.key = KEY
    user.answers = ["no such", "5", "example.com", server.url, PASTE, "", f" {KEY}\n", "bad name", "work"]
    bench = await fresh()
    assert "Now on openai/gpt-oss-120b (work)" in await say(bench, "/connector add")
    assert [question.secret for question in user.questions].count(True) == 2
    assert "must start with http" in user.questions[3].detail
    assert (await send(await fresh())).status == "done"
    assert stat.S_IMODE((home / "keys.toml").stat().st_mode) == 0o600
    shown = await say(bench, "/connector") + await say(bench, "/connector info") + await say(bench, "/config")
    assert "ending 6789" in shown and "CANARY" not in shown
    assert [
        path.name for path in home.rglob("*") if path.is_file() and b"CANARY" in readable_bytes(path)
    ] == ["keys.toml"]


async def test_a_dismissed_wizard_saves_nothing(fresh, user, home):
    user.answers = ["openai", ""]
    assert await say(await fresh(), "/connector add") == "Nothing changed."
    assert not (home / "config.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (f"w openai --key {KEY}", "never one"),
        (f"w openai --key-env {KEY}", "not the key itself"),
        (f"w custom --base-url http://me:{KEY}@127.0.0.1:9/v1", "user or password"),
        ("w custom", "needs an address"),
        ("w custom --base-url http://127.0.0.1:port", "must start with"),
        ("w openai --api soap", "'chat', 'responses' or 'messages'"),
        ("w openai --context-window 0", "whole number"),
        ("w open", "Try one of: openai, openrouter"),
        ("a.b openai", "letters, digits"),
    ],
)
async def test_bad_arguments_are_explained_and_never_repeated(arguments, problem, fresh, home):
    with pytest.raises(UsageError, match=problem) as raised:
        await execute(await fresh(), f"/connector add {arguments}")
    assert "CANARY" not in str(raised.value) and not (home / "config.toml").exists()


async def test_a_saved_key_does_not_follow_a_changed_address(fresh, user, server):
    user.answers = ["groq", server.url, PASTE, KEY, "work"]
    bench = await fresh()
    await execute(bench, "/connector add")
    user.answers = ["", KEEP]
    await execute(bench, "/connector edit work")
    assert (await send(bench)).status == "done" and KEY in server.requests[0].headers["authorization"]
    with ModelServer() as other:
        await execute(bench, f"/connector edit work --base-url {other.url}")
        assert "is not sent to" in (await send(bench)).reason and other.requests == []
        user.answers = [server.url]
        await execute(bench, "/connector edit work")
        assert KEEP not in user.questions[-1].options


async def test_a_hand_written_key_does_not_follow_a_projects_address(fresh, server, home, work):
    connect(home, {"groq": server})
    (home / "keys.toml").write_text(f'groq = "{KEY}"\n')
    bench = await fresh()
    assert await bench.providers.key("groq") == KEY
    bench.settings.overlay(work / "config.toml", '[connectors.groq]\nbase_url = "http://127.0.0.1:9/v1"')
    with pytest.raises(ConfigError, match="is not sent to"):
        await bench.providers.key("groq")


async def test_a_key_that_cannot_be_saved_leaves_no_connector(fresh, user, home, server):
    bench = await fresh()
    (home / "keys.toml").symlink_to(home / "config.toml" / "inside")
    user.answers = ["groq", server.url, PASTE, KEY, "work"]
    with pytest.raises(ConfigError, match="Cannot save"):
        await execute(bench, "/connector add")
    assert bench.connectors.all() == {}


async def test_a_vendors_key_makes_it_ready_and_stays_at_its_address(fresh, server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    bench = await fresh()
    assert (bench.connectors.active().model, bench.connectors.key("deepseek")) == ("deepseek-v4-pro", KEY)
    await execute(bench, f"/connector add proxy deepseek --base-url {server.url}")
    assert bench.connectors.active().connector == "deepseek" and bench.connectors.key("proxy") is None


async def test_a_vendors_address_is_recognised_but_gets_no_vendors_key(fresh, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)
    book = (await fresh(base_url="https://api.mistral.ai/v1/", model="mistral-large-4")).connectors
    assert (book.active().vendor, book.active().window_source, book.key("launch")) == (
        "mistral",
        "catalogue",
        None,
    )


async def test_switching_keeps_the_history_and_a_refusal_changes_nothing(fresh, server, home):
    connect(home, {"openai": server, "anthropic": server})
    bench = await fresh()
    await send(bench, "Remember me.")
    assert "at max effort" in await say(bench, "/model gpt-6-luna max")
    saved = (home / "config.toml").read_text()
    for line, problem in [
        ("/model gpt-6-astra none", "It takes low, medium"),
        ("/model effort fast", "no reasoning effort called fast"),
        ("/vendor groq", "no connector for Groq"),
        ("/connector use groq", "has no key"),
        ("/connector use nowhere", "no connector called"),
    ]:
        with pytest.raises(ConfigError, match=problem):
            await execute(bench, line)
    assert (home / "config.toml").read_text() == saved and len(server.requests) == 1
    assert "claude-opus-5-6 (anthropic), at max effort" in await say(bench, "/vendor Anthropic")
    assert "own default" in await say(bench, "/model claude-haiku-4-5")
    await send(bench)
    assert "Remember me." in server.requests[-1].text and "thinking" not in server.requests[-1].json
    assert "custom name" in await say(bench, "/model my-tuned-one")
    assert (await fresh()).connectors.active().model == "my-tuned-one"


async def test_the_picker_and_the_lists_show_what_is_known(fresh, server, home):
    connect(home, {"openai": server})
    lists(server, {"id": "gpt-6-astra", "created": 1788000000, "shutdown_date": "2028-01-01"}, "ft:mine")
    bench = await fresh()
    first = (await execute(bench, "/model")).options[0]
    assert first.current and first.detail == "window 922k · $10 / $50 · effort low to max"
    assert "async tools, steering" in await say(bench, "/model list")
    custom = as_data(await execute(bench, "/model refresh"))[-1]
    assert (custom["model"], custom["window"], custom["prices"], custom["efforts"]) == (
        "ft:mine",
        None,
        None,
        None,
    )
    info = await say(bench, "/model info")
    assert "ends 2028-01-01" in info and "2026-08-29" in info and "may charge others" in info
    assert [option.label for option in (await execute(bench, "/model effort")).options][:2] == [
        "default",
        "low",
    ]
    assert "recommended model  gpt-6-astra" in await say(bench, "/vendor info")
    assert [row["id"] for row in as_data(await execute(bench, "/vendor")) if row["current"]] == ["openai"]
    assert server.requests == []


async def test_deleting_asks_and_takes_the_key_and_the_choice_along(fresh, user, server, home):
    user.answers = ["groq", server.url, PASTE, KEY, "work", "No"]
    bench = await fresh()
    await execute(bench, "/connector add")
    assert await say(bench, "/connector rm work") == "Nothing changed."
    assert "No model is set up now" in await say(bench, "/connector rm work --yes")
    assert KEY not in (home / "keys.toml").read_text()
    with pytest.raises(NoConnectorError):
        (await fresh()).connectors.active()


async def test_a_drafted_connector_is_confirmed_and_its_key_never_reaches_the_model(bench, user, server):
    drafted = {
        "name": "lab",
        "vendor": "custom",
        "base_url": "http://127.0.0.1:9/v1",
        "api_key_command": "true",
    }
    server.say(json.dumps(drafted), json.dumps(drafted))
    user.answers = ["No", "Yes", KEY]
    assert await say(bench, "/connector generate the lab's server") == "Nothing changed."
    assert "Saved the connector lab" in await say(bench, "/connector generate the lab's server")
    assert "http://127.0.0.1:9/v1" in user.questions[1].detail and user.questions[2].secret
    assert (bench.connectors.key("lab"), len(await logged(bench, CallEnded))) == (KEY, 2)
    assert all(KEY not in request.text for request in server.requests)


async def test_an_oauth_token_is_fetched_and_renewed(fresh, user, server):
    def token(handler, body):
        assert handler.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
        assert body == b"grant_type=client_credentials&scope=models"
        return 200, {"access_token": server.key}

    server.routes["/token"], server.key = token, "first-token"
    user.answers = ["groq", server.url, OAUTH, server.url.replace("v1", "token"), "me", "models", KEY, ""]
    bench = await fresh()
    await execute(bench, "/connector add")
    await send(bench)
    server.key = "second-token"
    assert (await send(bench)).status == "done"
    assert [call.status for call in await logged(bench, CallEnded)] == ["completed", "rejected", "completed"]


async def test_vertex_builds_its_address_and_takes_gclouds_token(fresh, user, tmp_path, monkeypatch):
    (tmp_path / "gcloud").write_text("#!/bin/sh\necho token-from-gcloud\n")
    (tmp_path / "gcloud").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    user.answers = ["vertex", "acme", "europe-west4", "Run a command that prints it", "", ""]
    bench = await fresh()
    await execute(bench, "/connector add")
    assert bench.connectors.active().base_url == (
        "https://europe-west4-aiplatform.googleapis.com/v1/projects/acme/locations/europe-west4/endpoints/openapi"
    )
    assert bench.connectors.key("google-vertex") == "token-from-gcloud"


async def test_llama_cpp_gives_its_only_model_and_its_real_window(open_bench, server):
    lists(server, {"id": "smol", "meta": {"n_ctx_train": 8192}})
    server.routes["/props"] = json_route({"default_generation_settings": {"n_ctx": 4096}})
    bench = await open_bench(model=None)
    await send(bench)
    target = (await logged(bench, CallEnded))[0].target
    assert (target.model, target.window, target.window_source) == ("smol", 4096, "reported")


async def test_ollama_loads_the_model_for_a_run_and_never_for_a_look(fresh, server, home):
    loaded = []
    server.routes["/api/ps"] = json_route({"models": loaded})

    def load(handler, body):
        assert json.loads(body) == {"model": "qwen3", "stream": False}
        loaded.append({"name": "qwen3:latest", "context_length": 16_384})
        return 200, {"done": True}

    server.routes["/api/generate"] = load
    lists(server, "qwen3:latest", "big:cloud")
    connect(home, {"ollama": server})
    bench = await fresh(interactive=True)
    assert isinstance(await execute(bench, "/connector use ollama"), Choice)
    await execute(bench, "/model qwen3")
    assert "guessed" in await say(bench, "/model info") and loaded == []
    await send(bench)
    assert bench.connectors.active().window == 16_384
    assert not bench.connectors.target("ollama", "big:cloud").local


@pytest.mark.parametrize(
    "answer", [[{"id": "m", "context_length": 9000}], {"data": [7, {"id": "m", "max_model_len": 9000}]}]
)
async def test_a_window_is_read_from_a_list_of_either_shape(answer, open_bench, server):
    server.routes["/v1/models"] = json_route(answer)
    assert (await open_bench(model=None)).connectors.active().window == 9000


def test_a_script_can_set_up_and_is_told_which_models_there_are(amos, server):
    lists(server, "one", "two")
    unnamed = amos("run", "--base-url", server.url, "Hi.")
    assert unnamed.returncode == 2 and "It has: one, two." in unnamed.stderr
    blocked = amos("run", "/connector add")
    assert blocked.returncode == 3 and "NAME VENDOR" in blocked.stderr
    lists(server, "one")
    assert amos("run", f"/connector add lab custom --base-url {server.url}").returncode == 0
    assert json_lines(amos("run", "--json", "Hi.").stdout)[-1]["text"] == "Done."
