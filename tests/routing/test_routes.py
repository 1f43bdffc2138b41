import pytest
from msgspec.structs import replace

from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.conversation import Rerouted, RunStarted
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.workbench.feature import RunRequest
from tests.support.driving import logged, send
from tests.support.model_server import Say, call

CHEAP = "/routing set cheap main gpt-4o-mini"
CLAUDE = "/routing set claude other claude-sonnet-4-5 allow-transfer"


async def type_in(bench, *lines):
    return [as_text(await execute(bench, line)) for line in lines][-1]


def models(server):
    return [request.json["model"] for request in server.requests]


async def test_a_decision_records_the_rules_tried_and_both_models(priced, server):
    await type_in(priced, CHEAP, "/routing rule mode=plan default", "/routing rule extraction cheap")
    await send(priced)
    await type_in(priced, "/routing hints extraction")
    server.edit_events = lambda request, events: (event | {"model": "gpt-4o-mini-2024"} for event in events)
    await send(priced)
    assert models(server) == ["gpt-4o", "gpt-4o-mini"]
    first, second = (started.route for started in await logged(priced, RunStarted))
    assert (first.source, first.reason, second.source) == ("default", "no rule matched", "policy")
    assert [(t.matched, t.why) for t in second.trials] == [
        (False, "the mode is ask"),
        (True, "the task hint is extraction"),
    ]
    why = await type_in(priced, "/routing why")
    assert "gpt-4o-mini-2024" in why and "An estimate" in why and "≈ $0.00" in why


@pytest.mark.parametrize(
    ("condition", "prompt", "matches"),
    [
        ("tokens>5k", Prompt(text="word " * 6000), True),
        ("tokens>5k", Prompt(text="hi"), False),
        ("tokens<5,000", Prompt(text="hi", attachments=(Attachment(name="a", text="word " * 6000),)), False),
        ("attachment=any", Prompt(text="hi", attachments=(Attachment(name="a", text="x"),)), True),
        ("attachment=image", Prompt(text="hi", attachments=(Attachment(name="a", text="x"),)), False),
        ("attachment=none mode=ask", Prompt(text="hi"), True),
        ("attachment=none mode=auto", Prompt(text="hi"), False),
        ("extraction", Prompt(text="extraction"), False),
    ],
)
async def test_conditions(priced, condition, prompt, matches):
    await type_in(priced, CHEAP, f"/routing rule {condition} cheap")
    assert (priced.spec(RunRequest(prompt=prompt)).route.name == "cheap") is matches


async def test_a_rule_on_spend_applies_from_the_next_run_and_a_run_keeps_its_route(priced, server):
    await type_in(priced, CHEAP, "/routing rule spend>$0.002 cheap")
    server.say(call("delegate", task="Look."), "Seen.", "Done.")
    await send(priced)
    await send(priced)
    assert models(server) == ["gpt-4o"] * 3 + ["gpt-4o-mini"]


async def test_the_next_route_is_forced_in_turn_and_skips_the_rules(priced):
    await type_in(priced, CHEAP, CLAUDE, "/routing rule mode=ask cheap")
    seen = []
    for _ in range(4):
        await type_in(priced, "/routing next")
        seen.append((priced.spec().route.name, priced.spec().route.source))
    assert seen == [
        ("cheap", "explicit"),
        ("claude", "explicit"),
        ("default", "explicit"),
        ("cheap", "policy"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/routing use nope", "no route called nope"),
        ("/routing rule extraction nope", "no route called nope"),
        ("/routing fallback cheap nope", "no route called nope"),
        ("/routing fallback cheap cheap", "only once"),
        ("/routing set far other claude-sonnet-4-5", "allow-transfer"),
        ("/routing set far nowhere m", "no connector called nowhere"),
        ("/routing set deep main gpt-6-astra banana", "banana"),
        ("/routing set default main m", "neither default nor auto"),
        (f"/routing set {'n' * 65} main m", "1 to 64"),
        ("/routing rule tokens>lots cheap", "not an amount"),
        ("/routing rule size>5 cheap", "not a condition"),
        ("/routing rule mode=fast cheap", "mode="),
        (f"/routing hints {'h' * 129}", "128"),
        ("/routing unrule 1", "no rules"),
        ("/config set routing.local_onyl true", "not a setting"),
        ("/config set routing.route nope", "no route called nope"),
        ("/helpers set judge main m", "The roles are"),
        ("/helpers set verifier main gpt-6-astra banana", "banana"),
        ("/helpers budget 0 5", "not a whole number"),
        ("/spend cap -1", "not an amount"),
        ("/spend cap nan", "not an amount"),
        ("/spend cap 0,50", "not an amount"),
        ("/spend cap calls 1.5", "not an amount"),
        ("/preset set fast", "research"),
    ],
    ids=lambda given: given[:30],
)
async def test_bad_input_is_refused_and_changes_nothing(priced, server, home, line, cause):
    await type_in(priced, CHEAP)
    before = (home / "config.toml").read_text()
    with pytest.raises(UsageError, match=cause):
        await execute(priced, line)
    assert (home / "config.toml").read_text() == before and not server.requests


async def test_a_failed_save_leaves_the_earlier_route_in_force(priced, home):
    await type_in(priced, CHEAP)
    (home / "config.toml").write_text("broken = [")
    with pytest.raises(ConfigError, match="not valid TOML"):
        await execute(priced, "/routing use cheap")
    assert priced.spec().route.name == "default"


async def test_a_transfer_is_judged_again_when_the_main_connector_changes(priced, server, other):
    await type_in(priced, CHEAP, "/routing use cheap")
    priced.settings.save({"connector": "other"})
    with pytest.raises(ConfigError, match="from other to main"):
        await send(priced)
    assert not (server.requests or other.requests or priced.session.state.seq)


async def test_edits_keep_the_file_whole(priced, open_bench):
    lines = [
        "/routing rule a cheap",
        "/routing rule b claude",
        "/routing rule a claude",
        "/routing rule c cheap",
    ]
    await type_in(
        priced, CHEAP, "/routing rule a default", CLAUDE, *lines, "/routing move 3 1", "/routing use cheap"
    )
    await type_in(
        priced,
        "/routing rerule 3 'task=big job' phase=draft default",
        "/routing fallback default cheap claude",
    )
    await type_in(priced, "/routing local on", "/helpers set verifier main gpt-4o", "/routing unset cheap")
    again = await open_bench(base_url=None, model=None)
    shown = await type_in(again, "/routing")
    assert "cheap" not in shown and "falls back to claude" in shown
    assert "rule 1      task=a → claude" in shown and "task=big job phase=draft → default" in shown
    assert "claude" not in await type_in(again, "/routing off", "/routing")
    assert "gpt-4o" in await type_in(again, "/helpers")
    assert "gpt-4o" not in await type_in(again, "/helpers off", "/helpers")
    assert again.settings.own("routing.local_only")


async def test_an_outage_before_any_output_takes_the_fallback_and_shows_the_hop(priced, server, other):
    await type_in(priced, CLAUDE, "/routing fallback default claude")
    server.otherwise = Say("Overloaded", status=503)
    assert (await send(priced)).status == "done"
    assert (
        [hop.route.target.model for hop in await logged(priced, Rerouted)]
        == models(other)
        == ["claude-sonnet-4-5"]
    )
    assert "fallback 1" in await type_in(priced, "/routing why")


@pytest.mark.parametrize(
    "replies",
    [
        [call("list_directory")],
        [Say("Half an answer that goes on", cut_after=3)],
        [Say("Bad request", status=400)],
    ],
)
async def test_there_is_no_fallback_after_output_or_a_tool_or_for_a_refused_request(
    priced, server, other, replies
):
    await type_in(priced, CLAUDE, "/routing fallback default claude")
    server.say(*replies)
    server.otherwise = Say("Overloaded", status=503)
    assert (await send(priced)).status == "failed"
    assert not other.requests


async def test_local_only_covers_runs_fallbacks_and_helpers(priced, server, other, monkeypatch):
    resolve = priced.connectors.target
    monkeypatch.setattr(  # the second server stands for a cloud
        priced.connectors, "target", lambda name, *rest: replace(resolve(name, *rest), local=name == "main")
    )
    await type_in(
        priced, CLAUDE, "/routing fallback default claude", "/helpers set verifier other claude-sonnet-4-5"
    )
    await type_in(priced, "/routing rule mode=plan claude", "/routing local on")
    server.otherwise = Say("Overloaded", status=503)
    assert (await send(priced)).status == "failed"
    for line in ("/helpers run verifier Is it so?", "/routing use claude"):
        with pytest.raises(ConfigError, match="Local-only is on"):
            await execute(priced, line)
    priced.set_mode("plan")
    with pytest.raises(ConfigError, match="Local-only is on"):
        await send(priced)
    assert not other.requests


async def test_signed_reasoning_goes_only_to_its_owner_as_routes_change(open_bench, configure, server, other):
    bench = await open_bench(**configure(api="responses"))
    await type_in(bench, CLAUDE)
    for route, host, thought in (("claude", other, "first thought"), ("default", server, "second thought")):
        await type_in(bench, f"/routing use {route}")
        host.say(Say(reasoning=thought, calls=[("list_directory", {})]))
        assert (await send(bench)).status == "done"
    await type_in(bench, "/routing use claude")
    assert (await send(bench)).status == "done"
    assert "first thought" in other.requests[-1].text and "second thought" not in other.requests[-1].text
    assert not any("first thought" in request.text for request in server.requests)
