import json
from pathlib import Path

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import UsageError
from amos_tui.tools.worktree import worktree_at
from amos_tui.workbench.features.trust import Trust
from tests.support.driving import send
from tests.support.model_server import call
from tests.support.tooling import use
from tests.support.trees import git, put, tree


@pytest.fixture
async def apart(project, open_bench):
    return await open_bench(worktree="try", mode="auto")


async def said(bench, line):
    result = await execute(bench, line)
    return (getattr(result, "headless", None) or result).text


async def test_it_gets_the_projects_ignored_set_up_and_masks_its_secrets(project, open_bench, server):
    untracked = {
        "CLAUDE.local.md": "Mind the quinces.",
        ".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}),
        ".worktreeinclude": "\ufeffbuild/keep.cfg\r\n",
        "build/keep.cfg": "kept",
        "build/junk.o": "junk",
        "notes.txt": "mine",
    }
    put(project, untracked)
    bench = await open_bench(worktree="try", mode="auto")
    root = bench.workspace.root
    assert root == project.with_name("work.worktrees") / "try" and "amos/try" in git(
        root, "branch", "--show-current"
    )
    assert [name for name in (*untracked, ".env") if not (root / name).exists()] == [
        "build/junk.o",
        "notes.txt",
    ]
    assert (await use(bench, server, "bash", command="touch x")).outcome.status == "denied"
    await use(bench, server, "read_file", file_path=".env")
    assert "Mind the quinces." in server.requests[-1].text and "hunter2" not in server.requests[-1].text
    assert "No file has changed" in await said(bench, "/diff")


async def test_it_has_the_projects_trust_grants_and_blocks(project, open_bench, server, user, home):
    put(project, {".amos/config.toml": "max_steps = 7\n"})
    (home / "config.toml").write_text(f'[permissions]\nblocklist = ["read:{project}/b.txt"]\n')
    user.decisions.append("always")
    await use(first := await open_bench(), server, "bash", command="mkdir made")
    await first.feature(Trust).review(agreed=True)
    user.questions.clear()
    bench = await open_bench(worktree="try")
    put(bench.workspace.root, {".amos/config.toml": 'mode = "auto"\n'})
    assert (await use(bench, server, "bash", command="mkdir made")).outcome.ok and len(user.approvals) == 1
    assert bench.spec().max_steps == 7 and bench.permissions.mode == "ask" and not user.questions
    assert (await use(bench, server, "read_file", file_path="b.txt")).outcome.status == "denied"


async def test_a_script_of_the_settings_that_differs_there_needs_its_own_yes(project, open_bench, user):
    put(project, {".amos/config.toml": '[loop]\ncheck = "sh check.sh"\n', "check.sh": "true\n"})
    git(project, "add", "."), git(project, "commit", "-m", "check")
    bench = await open_bench(worktree="try", trust=True, mode="auto")
    put(bench.workspace.root, {"check.sh": "touch ran\n"})
    with pytest.raises(UsageError, match=r"check\.sh, which in this worktree is not what you trusted"):
        await send(bench)
    user.answers.append("Yes")
    assert (await send(bench)).status == "done" and (bench.workspace.root / "ran").exists()


async def test_a_folder_cannot_claim_to_be_a_worktree(apart, project, tmp_path):
    own = project / ".git/worktrees/try"
    put(tmp_path, {"a/.git": f"gitdir: {own}", "b/.git": "gitdir: g", "b/g/amos-project": str(project)})
    put(tmp_path, {"b/g/gitdir": str(tmp_path / "b/.git")})
    assert (
        worktree_at(apart.workspace.root)
        and not worktree_at(tmp_path / "a")
        and not worktree_at(tmp_path / "b")
    )


@pytest.mark.parametrize("main_moves", [False, True])
async def test_a_merge_brings_all_the_work_and_no_copied_file(project, open_bench, server, main_moves):
    put(project, {".env.local": "KEY=not-ignored"})
    bench = await open_bench(worktree="try", mode="auto")
    await use(bench, server, "bash", command="echo two >> a.txt; git commit -qam two; echo new > 'new é.txt'")
    if main_moves:
        put(project, {"b.txt": "moved\n"}), git(project, "commit", "-qam", "moved")
    assert [row[0] for row in (await execute(bench, "/changes")).rows] == ["a.txt", "new é.txt"]
    before = tree(project)
    text = await said(bench, "/worktree merge Add things --yes")
    assert (project / "a.txt").read_text() == "one\ntwo\n" and (project / "new é.txt").exists()
    assert "Add things" in git(project, "log") and ".env" not in git(project, "ls-files")
    assert not bench.workspace.root.parent.exists() and "amos/try" not in git(project, "branch")
    git(project, *text.partition(": git ")[2].split()[:3])
    assert tree(project) == before


@pytest.mark.parametrize("committed", [True, False])
async def test_a_conflict_leaves_both_sides_whole(apart, project, committed):
    put(apart.workspace.root, {"a.txt": "theirs\n", "c.txt": "new\n"})
    put(project, {"a.txt": "ours\n"})
    if committed:
        git(project, "commit", "-qam", "ours")
    sides = tree(project), tree(apart.workspace.root), git(project, "rev-parse", "HEAD")
    with pytest.raises(UsageError, match=r"(?s)Nothing was merged.*a\.txt"):
        await execute(apart, "/worktree merge --yes")
    assert (tree(project), tree(apart.workspace.root), git(project, "rev-parse", "HEAD")) == sides


@pytest.mark.parametrize(
    "left", [".env", "build/result.bin", ".env.production", "keys/id_rsa", "CLAUDE.local.md"]
)
async def test_a_merge_does_not_delete_what_git_does_not_keep(apart, project, left):
    put(apart.workspace.root, {"a.txt": "two\n", left: "hours of work"})
    assert "The worktree stays" in await said(apart, "/worktree merge --yes")
    assert await said(apart, "/worktree discard") == "Nothing changed."
    assert (apart.workspace.root / left).read_text() == "hours of work"
    assert left not in git(project, "ls-files").split() and (project / "a.txt").read_text() == "two\n"


async def test_a_failing_commit_hook_stops_the_merge(apart, project):
    put(project, {".git/hooks/pre-commit": "#!/bin/sh\necho lint failed; exit 1\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    put(apart.workspace.root, {"a.txt": "two\n"})
    with pytest.raises(UsageError, match="lint failed"):
        await execute(apart, "/worktree merge --yes")
    assert (project / "a.txt").read_text() == "one\n" and (
        apart.workspace.root / "a.txt"
    ).read_text() == "two\n"


async def test_discarding_asks_and_says_how_to_get_the_work_back(apart, project, user):
    put(apart.workspace.root, {"c.txt": "work"})
    git(project, "config", "--remove-section", "user")
    assert (
        await said(apart, "/worktree discard") == "Nothing changed." and "c.txt" in user.questions[0].detail
    )
    text = await said(apart, "/worktree discard --yes")
    assert not apart.workspace.root.exists()
    git(project, *text.partition(": git ")[2].split())
    assert git(project, "show", "amos/try:c.txt") == "work"


async def test_a_kept_one_is_discarded_by_name_from_the_project(apart, open_bench):
    await send(apart)
    with pytest.raises(UsageError, match="Another session is open"):
        await execute(home := await open_bench(), "/worktree discard try")
    await apart.__aexit__()
    assert "Deleted" in await said(home, "/worktree discard try") and not apart.workspace.root.exists()


async def test_nothing_is_removed_under_another_session(apart, open_bench):
    await send(await open_bench(worktree="try"))
    with pytest.raises(UsageError, match="Another session is open"):
        await execute(apart, "/worktree discard --yes")


async def test_the_sandbox_lets_it_commit_and_keeps_it_from_the_project(project, open_bench, server):
    bench = await open_bench(worktree="try", mode="edit")
    if not await bench.confiner.works(bench.workspace):
        pytest.skip(bench.confiner.problem)
    assert (await use(bench, server, "bash", command="echo two >> a.txt && git commit -qam two")).outcome.ok
    await use(bench, server, "bash", command=f"python3 -c \"open('{project}/a.txt', 'w')\"")
    assert (project / "a.txt").read_text() == "one\n" and "two" in git(project, "log", "amos/try")


def test_it_is_kept_resumed_and_listed_headless(project, amos, server):
    (project / "pkg").mkdir()
    server.say(call("bash", command="echo hi > here.txt"), "Made it.")
    assert (
        amos.run("--mode", "auto", "-w", "try", "the codeword is heron", cwd=project / "pkg").returncode == 0
    )
    assert Path(f"{project}.worktrees/try/pkg/here.txt").exists()
    amos.run("-c", "-w", "try", "again", cwd=project / "pkg")
    assert "heron" in server.requests[-1].text and "1 changed file" in amos.run("/worktree").stdout


@pytest.mark.parametrize(
    ("name", "why"), [("../up", "cannot name"), ("-f", "cannot name"), ("ok", "git repository")]
)
async def test_bad_input_is_named(open_bench, name, why):
    with pytest.raises(UsageError, match=why):
        await open_bench(worktree=name)
