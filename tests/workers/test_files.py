"""Learning, editing and exporting."""

import json

import pytest

from amos_tui.addons.workers.format.file import load
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import UsageError
from tests.support.driving import send
from tests.support.model_server import Say
from tests.workers.making import citing, command, plan, results, run, source, write

SKILL = {"name": "Sum Up!", "trigger": "totals", "recipe": "Add them."}


async def test_learning_waits_for_review_keeps_bindings_and_can_be_reverted(open_bench, server, work, user):
    (work / "a.txt").write_text("one")
    bench = await open_bench(mode="auto")
    path = write(
        work, ["update_instructions", "save_skill", "use_skill"], sources=[source()], theirs={"a": [1]}
    )
    original = path.read_text()
    await command(bench, "/agent bind checker.agent notes a.txt")
    rules = [("update_instructions", {"rule": rule}) for rule in ("Use euros.", "Shout.")]
    server.say(Say(calls=[*rules, ("save_skill", SKILL)]), "Noted.")
    await run(bench, path)
    assert path.read_text() == original
    user.answers = ["Accept", "Reject", "Accept"]
    assert "Saved as version 3" in await command(bench, "/agent review")
    assert "Use euros." in user.questions[0].detail
    learned = "Check.\n\n## Learned instructions\n- Use euros.\n\n## Skills you've learned\n- sum_up: totals"
    assert (load(path).definition.blueprint.system_prompt, load(path).raw["theirs"]) == (learned, {"a": [1]})
    server.say(Say(calls=[("use_skill", {"name": "sum up"})]))
    await run(bench, path)
    assert results(server) == [SKILL | {"found": True, "name": "sum_up", "verified": False}]
    assert "proposed nothing" in await command(bench, "/agent review")
    await command(bench, "/agent revert checker.agent 1 --yes")
    assert path.read_text() == original and "version 4" in await command(bench, "/agent versions")


async def test_editing_the_prompt_changes_one_line_of_the_file(bench, work, user):
    path = write(work, extra=[1.0, 1e2])
    before = (
        path.read_text().replace("[\n    1.0,\n    100.0\n  ]", "[1.0, 1e2]").replace("\n", "\r\n").encode()
    )
    path.write_bytes(before)
    user.answers = ["Check twice.\nÜber all."]
    shown = await command(bench, "/agent edit checker.agent")
    assert path.read_bytes() == before.replace(b'"Check."', '"Check twice.\\nÜber all."'.encode())
    assert [line[0] for line in shown.splitlines()[3:7]] == [" ", "-", "+", "+"]
    bench.secrets.add("KEY", "sk-very-secret-value")
    with pytest.raises(UsageError, match="holds one of your secrets"):
        await command(bench, "/agent edit checker.agent Use sk-very-secret-value")


async def test_the_saved_set_up_holds_nothing_private_and_runs(open_bench, server, work, home):
    (home / "prompts").mkdir()
    (home / "prompts" / "mine.md").write_text(f"Review {work}/src with sk-very-secret-value.")
    (home / "config.toml").write_text('prompt = "mine"\n')
    (work / ".env").write_text("API_KEY=sk-very-secret-value\n")
    (work / "AGENTS.md").write_text("Our private rules.")
    bench = await open_bench(pins=("A private pin.",))
    await send(bench, "My private words.")
    await command(bench, "/agent save code-review Reviews code.")
    text = (work / "code-review.agent").read_text()
    assert not any(word in text for word in ("private", "sk-very", str(work), "127.0.0.1", "test-model"))
    assert json.loads(text)["blueprint"]["systemPrompt"] == "Review ./src with [masked:API_KEY]."
    assert (await plan(bench, "code-review")).gaps == [] and (
        await run(bench, "code-review")
    ).status == "done"
    assert await command(bench, "/agent save code-review") == "Nothing changed."


async def test_the_shipped_workers_are_listed_and_run(bench, server, work):
    listed = await command(bench, "/agent")
    assert all(path.stem in listed for path in shipped("data", "workers").iterdir())
    (work / "lease.txt").write_text("Rent is due monthly.")
    server.say(citing)
    assert (await run(bench, "ask-documents", sources={"documents": "."})).status == "done"
    assert (await run(bench, "meeting-actions", parameters={"me": "Sam"})).status == "done"
    with pytest.raises(UsageError, match="ships with AMOS"):
        await command(bench, "/agent edit ask-documents Be brief.")
