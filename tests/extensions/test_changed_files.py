"""Set-up files are read again only when something that was looked at has changed, so each kind of change must show."""

import json

import pytest

from amos_tui.schema.events.tools import ToolFinished
from tests.support.driving import logged, send
from tests.support.model_server import call
from tests.support.trees import put

SKILL = "---\nname: tea\ndescription: {}\n---\nBrew.\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"AGENTS.md": "quince"}),
        ({"AGENTS.md": "banana"}, {"AGENTS.md": "quince"}),
        ({}, {".claude/CLAUDE.md": "quince"}),
        ({".claude/rules/a/b.md": "pear"}, {".claude/rules/a/c.md": "quince"}),
        ({"CLAUDE.md": "See @docs/deep/style.md", "docs/x": ""}, {"docs/deep/style.md": "quince"}),
        ({"CLAUDE.md": "See @docs/style.md", "docs/style.md": "banana"}, {"docs/style.md": "quince"}),
        ({}, {"../user/.claude/CLAUDE.md": "quince"}),
        ({}, {".agents/skills/tea/SKILL.md": SKILL.format("quince")}),
        ({".agents/skills/tea/x": ""}, {".agents/skills/tea/SKILL.md": SKILL.format("quince")}),
        (
            {".agents/skills/t/SKILL.md": SKILL.format("banana")},
            {".agents/skills/t/SKILL.md": SKILL.format("quince")},
        ),
        ({}, {"../amos-home/tools/quince.py": "def quince() -> str:\n    'Pick one.'\n    return 'x'\n"}),
    ],
)
async def test_a_change_applies_from_the_next_prompt(open_bench, server, work, before, after):
    put(work, before)
    bench = await open_bench()
    await send(bench), await send(bench)
    put(work, after)
    await send(bench)
    assert ["quince" in request.text for request in server.requests] == [False, False, True]


async def test_a_link_that_is_pointed_elsewhere_is_followed(open_bench, server, work):
    put(work, {"docs/a.md": "banana", "docs/b.md": "quince"})
    (work / "docs/now.md").symlink_to("a.md"), (work / "AGENTS.md").symlink_to("docs/now.md")
    await send(bench := await open_bench())
    (work / "docs/now.md").unlink(), (work / "docs/now.md").symlink_to("b.md")
    await send(bench)
    assert "quince" in server.requests[-1].text


async def test_a_new_rule_holds_and_new_code_waits_for_trust(open_bench, server, work, user):
    put(work, {".claude/x": "", ".amos/tools/x": ""})
    await send(bench := await open_bench(mode="auto"))
    put(work, {".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}})})
    put(work, {".amos/tools/new.py": "def new() -> str:\n    return 'x'\n"})
    server.say(call("bash", command="touch made"))
    await send(bench)
    assert (await logged(bench, ToolFinished))[0].outcome.status == "denied" and "new.py" in user.questions[
        0
    ].detail
