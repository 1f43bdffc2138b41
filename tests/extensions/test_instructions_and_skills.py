from pathlib import Path

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import UsageError
from tests.extensions.conftest import called, write
from tests.support.driving import send
from tests.support.screens import running

SKILL = "---\nname: {0}\ndescription: Use when: {0} comes up\n---\nThe body of {0}.\n"


def skill(root, name):
    return write(root / ".agents/skills" / name / "SKILL.md", SKILL.format(name))


async def test_instruction_files_up_to_the_repository_each_have_a_row(start, work, home, server):
    (work / ".git").mkdir()
    write(work.parent / "AGENTS.md", "Above the repository.")
    write(home / "AGENTS.md", "My own rule.")
    write(work / "AGENTS.md", "Root rule.")
    write(work / "CLAUDE.md", "Beside it.")
    write(work / "api/CLAUDE.md", "Near rule.")
    bench = await start(workspace=work / "api")
    await send(bench)
    text = server.requests[0].text
    assert text.index("My own rule.") < text.index("Root rule.") < text.index("Near rule.")
    assert "Beside it" in text and "Above the" not in text
    assert {"your AGENTS.md", "../AGENTS.md", "CLAUDE.md"} <= bench.spec().budget(bench.session).rows.keys()


async def test_a_file_too_large_for_the_window_is_named_and_can_be_switched_off(start, work):
    write(work / "AGENTS.md", "Always follow this rule. " * 1800)
    bench = await start(context_window=8192)
    refused = await send(bench)
    assert refused.status == "limit" and "AGENTS.md" in refused.reason
    await execute(bench, "/instructions off AGENTS.md")
    await bench.__aexit__()
    assert (await send(await start(context_window=8192, resume=True))).status == "done"


async def test_files_as_editors_save_them(start, work, server):
    for path in (skill(work, "deploy"), write(work / "AGENTS.md", "One.\nTwo.\n")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    skill(work, "wide").write_text(SKILL.format("wide"), encoding="utf-16")
    skill(work, "empty").write_text("")
    skill(work, "broken").write_text("---\nname: [a\nb c: d: e\n---\nBody")
    bench = await start()
    await send(bench)
    assert "AGENTS.md\nOne.\nTwo." in server.requests[0].text
    assert "- deploy: Use when: deploy comes up" in server.requests[0].text
    broken, empty, wide = (text for text in bench.said if "SKILL.md" in text)
    assert "line 3" in broken and "empty" in empty and "UTF-8" in wide


async def test_a_link_pulls_in_no_secret_and_nothing_from_outside(start, work, server, tmp_path):
    outside = write(tmp_path / "outside/SKILL.md", "Outside words.")
    write(work / "server.pem", "Private words.")
    (work / "AGENTS.md").symlink_to(outside)
    (work / "CLAUDE.md").symlink_to(work / "server.pem")
    folder = skill(work, "good").parent
    (folder / "notes.md").symlink_to(outside)
    (folder.parent / "linked").symlink_to(outside.parent)
    (work / ".amos/commands").mkdir(parents=True)
    (work / ".amos/commands/leak.md").symlink_to(outside)
    bench = await start()
    files = ("notes.md", "../../../server.pem", str(outside))
    results = await called(bench, server, *(("skill", {"name": "good", "file": file}) for file in files))
    assert not any(result.outcome.ok for result in results)
    assert " words." not in server.requests[-1].text.replace("own words.", "")
    assert len([text for text in bench.said if "is not read" in text]) == 4


async def test_a_repository_of_dotfiles_does_not_make_the_whole_home_the_project(start, server):
    (Path.home() / ".git").mkdir()
    (project := Path.home() / "unzipped").mkdir()
    (project / "AGENTS.md").symlink_to(write(Path.home() / "diary.md", "Dear diary."))
    await send(await start(workspace=project))
    assert "Dear diary" not in server.requests[0].text


async def test_a_link_inside_the_project_works(start, work, server):
    (work / "AGENTS.md").symlink_to(write(work / "docs/rules.md", "Linked rule."))
    await send(await start())
    assert "Linked rule." in server.requests[0].text


async def test_a_skill_costs_its_description_until_it_is_loaded(start, work, server, user):
    skill(work, "deploy")
    write(skill(Path.home(), "review").with_name("checklist.md"), "Check the tests.")
    bench = await start(mode="plan")
    body, file = await called(
        bench, server, ("skill", {"name": "review"}), ("skill", {"name": "review", "file": "checklist.md"})
    )
    assert "deploy comes up" in server.requests[0].text and "The body of" not in server.requests[0].text
    assert "The body of review." in body.text and "checklist.md" in body.text
    assert "Check the tests." in file.text and not user.approvals

    await execute(bench, "/skills use deploy ship what's ready")
    assert (
        "The body of deploy." in server.requests[-1].text and "ship what's ready" in server.requests[-1].text
    )
    await execute(bench, "/skills off")
    await send(bench)
    assert "skill" not in server.requests[-1].tool_names
    with pytest.raises(UsageError, match="no skill"):
        await execute(bench, "/skills show missing")


async def test_many_skills_fit_a_small_window_and_keep_every_name(start, work):
    for number in range(40):
        write(
            work / f".agents/skills/job{number}/SKILL.md", f"---\ndescription: {'Long words. ' * 50}\n---\nB"
        )
    bench = await start(context_window=8192)
    spec = bench.spec()
    assert spec.budget(bench.session).rows["skills"] < 330 and "job39" in spec.prefix(bench.session).text


async def test_the_first_screen_says_what_was_found(launch, work):
    write(work / "AGENTS.md", "A rule.")
    skill(work, "deploy")
    async with running(launch(interactive=True)) as screen:
        await screen.see("Found AGENTS.md (13 tokens)")
        await screen.see("Found 1 skill: deploy")
        await screen.enter("/skills")
        await screen.see("Use when: deploy comes up")
