"""How far a grant reaches, and where the blocklist holds."""

import pytest

from amos_tui.commands.registry import execute
from amos_tui.tools.shell.judge import judge
from tests.support.tooling import use
from tests.support.trees import commit_all, put, tree

LISTS = {"customers/list.csv": "ada,medlar\n", "staff/list.csv": "ada,quince\n"}


def asks(bench, command):
    return bool(bench.permissions.unmet(judge(command, bench.workspace).needs, bench.workspace.root))


@pytest.mark.parametrize(
    ("approved", "covered", "not_covered"),
    [
        (
            "git checkout -b fix",
            "git checkout main",
            "git checkout -- .|git checkout tax.py|git checkout -qf main|git checkout main gone.py",
        ),
        (
            "git push",
            "git push -u origin fix",
            "git push --force|git push --forc|git push origin +main|git push origin :old",
        ),
        ("git branch fix", "git branch other", "git branch -D fix"),
        ("git stash", "git stash pop", "git stash drop|git stash clear"),
        ("git reset tax.py", "git reset HEAD tax.py", "git reset --hard|git reset HEAD~2"),
        ("git commit -m 'remove a file'", "git commit -m delete", "git commit --amend"),
        ("git restore tax.py", "git restore tax.py", "git restore tax.py ."),
        ("aws s3 ls", "aws s3 ls s3://a", "aws s3 cp a s3://a|aws iam list-users"),
        ("gh pr view 1", "gh pr view 2", "gh pr merge 2"),
        ("docker compose up", "docker compose up -d", "docker compose down -v"),
    ],
)
async def test_a_grant_covers_no_destructive_variant(bench, work, approved, covered, not_covered):
    put(work, {"tax.py": ""})
    bench.permissions.session_grants.update(
        f"command:{need.grant}" for need in judge(approved, bench.workspace).needs
    )
    assert not asks(bench, approved) and not asks(bench, covered)
    assert [command for command in not_covered.split("|") if not asks(bench, command)] == []


async def test_a_grant_from_an_earlier_release_still_holds_everywhere(open_bench, home):
    (home / "config.toml").write_text('[permissions]\nallowlist = ["command:aws", "command:git checkout"]')
    bench = await open_bench()
    assert not asks(bench, "aws ec2 describe-instances && git checkout main")
    assert all(
        asks(bench, c) for c in ("aws s3 rm s3://a", "aws ec2 terminate-instances", "git checkout -- .")
    )


async def test_a_lasting_grant_holds_in_its_project_alone(open_bench, server, user, work, tmp_path):
    put(tmp_path, {"work/sub/a": "", "other/a": ""})
    commit_all(work)
    user.decisions.append("always")
    await use(bench := await open_bench(), server, "bash", command="touch a.txt")
    assert not asks(await open_bench(workspace=work / "sub"), "touch b.txt")
    assert asks(await open_bench(workspace=tmp_path / "other"), "touch b.txt")
    await execute(bench, "/tool allowlist add --everywhere command:touch")
    assert not asks(await open_bench(workspace=tmp_path / "other"), "touch b.txt")


async def test_allowing_all_edits_allows_nothing_else(bench, server, user):
    user.decisions.append("edits")
    for name, allowed in (
        ("a", True),
        ("b/c", True),
        (".env", False),
        (".vscode/tasks.json", False),
        ("../d", False),
    ):
        assert (await use(bench, server, "write_file", file_path=name, content="")).outcome.ok == allowed
    assert [approval.only_edits for approval in user.approvals] == [True, False, False, False]


@pytest.mark.parametrize("rule", ["read:customers", "read:./customers/**", "read:cust*/*.csv"])
@pytest.mark.parametrize("mode", ["plan", "ask", "edit", "auto"])
async def test_a_blocked_folder_is_not_read(confined, server, work, rule, mode):
    put(work, LISTS)
    commit_all(work)
    (work / "link").symlink_to("customers")
    confined.save_settings({"permissions.blocklist": [rule]})
    confined.set_mode(mode)
    for name, arguments in (("grep", {"pattern": "ada"}), ("bash", {"command": "grep -r ada ."})):
        assert "quince" in (await use(confined, server, name, **arguments)).text
    assert (await use(confined, server, "read_file", file_path="link/list.csv")).outcome.status == "denied"
    assert "customers/list" not in (await use(confined, server, "glob", pattern="*.csv")).text
    await use(
        confined, server, "edit_file", file_path="customers/list.csv", old_string="ada,m3dlar", new_string=""
    )
    await use(confined, server, "bash", command="cat */list.csv")
    if mode != "auto":
        await use(confined, server, "bash", command="python3 -c \"print(open('customers/list.csv').read())\"")
        await use(confined, server, "bash", command="git log -p")
    assert "medlar" not in server.requests[-1].text


async def test_without_a_sandbox_a_search_of_it_is_refused(bench, server, work):
    put(work, LISTS)
    bench.save_settings({"permissions.blocklist": ["read:customers"], "sandbox.enabled": False})
    assert "blocklist has read:customers" in (await use(bench, server, "bash", command="grep -r ada")).text
    assert "quince" in (await use(bench, server, "bash", command="grep -r ada staff")).text


async def test_a_blocked_folder_is_not_written(confined, server, work, user):
    put(work, {"db/migrations/001.sql": "first\n"})
    confined.save_settings({"permissions.blocklist": ["write:db/migrations"]})
    before = tree(work)
    assert (
        await use(confined, server, "write_file", file_path="db/migrations/2", content="")
    ).outcome.status == "denied"
    for command in (
        "rm -r db",
        "sed -i s/f/g/ db/migrations/*",
        "find db -delete",
        "python3 -c \"import os; os.rename('db', 'x')\"",
    ):
        assert not (await use(confined, server, "bash", command=command)).outcome.ok
    assert tree(work) == before and not user.approvals
