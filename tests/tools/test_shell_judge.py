import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import ToolError
from amos_tui.tools.shell.judge import judge
from amos_tui.tools.workspace import Workspace
from tests.support.tooling import use


@pytest.fixture
def workspace(work):
    (work / "src").mkdir()
    (work / "src/a.py").write_text("x")
    (work / ".env").write_text("A=1")
    (work / "out").symlink_to("/etc/passwd")
    return Workspace(work)


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "git status && git diff --stat HEAD~1",
        "git log --oneline -5 | head -3",
        "cat src/a.py | wc -l 2>/dev/null",
        "cd src && ls",
        "grep -rn 'def main' src",
        'grep -n "a$" src/*.py',
        "rg -n foo",
        "find . -name '*.py' -type f",
        "sed -n 1,20p src/a.py",
        "echo 'a; touch b' 2>&1",
        "sort -u src/a.py # touch marker",
    ],
)
def test_plain_reading_needs_nothing(workspace, command):
    judgement = judge(command, workspace)
    assert judgement.read_only and not judgement.needs


@pytest.mark.parametrize(
    "command",
    [
        *(f"git status {joint} touch marker" for joint in ("&&", ";", "|", "&", "||", "\n")),
        *(
            "git status $(touch marker)",
            "git status `touch marker`",
            'echo "$(touch marker)"',
            'echo "`touch m`"',
        ),
        *("git status > marker", "git status >> marker", "ls &> marker", "ls >| marker", "ls >&marker"),
        *(
            "find . -name '*.tmp' -delete",
            "find . -exec touch m ;",
            "find . -fprint m",
            "find . >/dev/null -delete",
        ),
        *(
            "sort -o marker in.txt",
            "sort -uo marker in",
            "sort --output=m in",
            "uniq in out",
            "env touch marker",
        ),
        *("sed -i s/a/b/ f", "sed -n 'w marker' f", "sed -n 1p -e 'w m' f", "rg --pre ./x foo", "tree -o m"),
        *(
            "git diff --output=m",
            "git -c core.pager=x log",
            "git branch -D main",
            "git stash",
            "git diff --ext-diff",
        ),
        *("cat <(touch m)", "PATH=. ls", "ls $HOME", "cat {.env,x}", "ls; (", "./ls", "f() { touch m; }; f"),
        *("cat <<E\n$(touch m)\nE", "ls \\\n; touch m", "ls\rtouch m", "find . -de\\\nlete", "l? -la", "cd"),
        *("uniq in ==", "uniq in $", "ls &\\  m", "ls >&'$(touch m)'", "cat a=~/x", "cat .*/x"),
    ],
)
def test_anything_else_asks(workspace, command):
    judgement = judge(command, workspace)
    assert not judgement.read_only and judgement.needs


@pytest.mark.parametrize(
    "command",
    [
        *("cat /etc/passwd", "cat ../x", "cat ~/.ssh/id_rsa", "cat out", "cd .. && ls", "head < /etc/passwd"),
        *(
            "cat .env",
            "cat .en?",
            "cat '.e'nv",
            "cat .e\\nv",
            "git show HEAD:.env",
            "grep -r A .",
            "grep -r A",
            "grep -r -A 3 src",
            "cat .en[^x]",
            "cat .[[:alpha:]]nv",
        ),
    ],
)
def test_reading_outside_or_secrets_asks(workspace, command):
    assert {need.kind for need in judge(command, workspace).needs} == {"read"}


def test_cd_is_followed_back_along_a_link_as_bash_does(workspace, work):
    (work / "src/deep").mkdir()
    (work / "link").symlink_to("src/deep")
    for command in ("cd link/../.. && ls", "cd link && cd ../.. && ls"):
        assert str(work.parent) in {need.subject for need in judge(command, workspace).needs}


@pytest.mark.parametrize("setting", ["diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"])
def test_git_only_reads_where_the_repository_names_no_program(workspace, work, setting):
    subprocess.run(["git", "init", "-q"], cwd=work, check=True)
    subprocess.run(["git", "config", "--global", setting, "the users own"], cwd=work, check=True)
    assert judge("git diff", workspace).read_only
    subprocess.run(["git", "config", setting, "touch marker"], cwd=work, check=True)
    assert not judge("git diff", workspace).read_only


@pytest.mark.parametrize(
    ("command", "grant"),
    [
        ("npm test -- a", "npm test"),
        ("python -m pytest -q", "python -m pytest"),
        ("npx -y prettier .", "npx -y prettier ."),
        ("sort -o out in", "sort -o out in"),
        ("cp a b", "cp a b"),
        ("npm run", None),
    ],
)
def test_the_grant_offered_lets_no_other_program_run(workspace, command, grant):
    assert [need.grant for need in judge(command, workspace).needs] == [grant]


def test_a_file_named_like_an_option_is_no_way_in(workspace, work):
    (work / "-delete").touch()
    assert not judge("find . *", workspace).read_only


@pytest.mark.parametrize("command", ["rm -rf /", "sudo rm -fr /*", "mkfs.ext4 /dev/sda", ":(){ :|:& };:"])
def test_catastrophes_never_run(workspace, command):
    with pytest.raises(ToolError):
        judge(command, workspace)


@given(
    st.lists(
        st.sampled_from(["ls", "'", '"', "\\", "$", "(", ")", "`", " ", ";", "\n", ">", "#", "é", "*", "{"])
    )
)
def test_no_command_line_breaks_the_judge(parts):
    judgement = judge("".join(parts), Workspace(Path("/nonexistent")))
    assert judgement.read_only or judgement.needs


async def test_a_grant_covers_its_prefix_and_nothing_chained_to_it(bench, server, work, user):
    user.decisions.append("session")
    await use(bench, server, "bash", command="git init -q")
    assert user.approvals[0].grants == ("command:git init",)
    assert (await use(bench, server, "bash", command="git init -q sub")).outcome.ok
    for command in ("git init && touch marker", "git init > marker", "git init $(touch marker)", "git initx"):
        assert (await use(bench, server, "bash", command=command)).outcome.status == "denied"
    assert not (work / "marker").exists()


async def test_a_grant_to_remove_one_folder_covers_no_other(bench, server, work, user):
    (work / "src").mkdir()
    user.decisions.append("session")
    for command, status in (("rm -rf build", "succeeded"),) * 2 + (("rm -rf build src", "denied"),):
        assert (await use(bench, server, "bash", command=command)).outcome.status == status
    assert (work / "src").exists()


async def test_once_means_once(bench, server, user):
    user.decisions.append("once")
    assert (await use(bench, server, "bash", command="touch a")).outcome.ok
    assert (await use(bench, server, "bash", command="touch a")).outcome.status == "denied"


async def test_plan_mode_refuses_without_asking(open_bench, server, work, user):
    bench = await open_bench(mode="plan")
    assert "Plan mode" in (await use(bench, server, "bash", command="touch a")).text
    assert "Plan mode" in (await use(bench, server, "write_file", file_path="a", content="")).text
    assert not user.approvals and not (work / "a").exists()


async def test_the_blocklist_beats_auto_mode_and_wrappers(open_bench, server, home):
    (home / "config.toml").write_text(
        '[permissions]\nblocklist = ["command:git push"]\nallowlist = ["command:git"]'
    )
    bench = await open_bench(mode="auto")
    for command in (
        "git push",
        "true && /usr/bin/git  'push' -f",
        "env A=1 git push",
        "bash -c 'git push'",
        "echo $(git push)",
        "git -C . --no-pager push",
        "/usr/bin/env bash -c 'eval git push'",
    ):
        assert "blocklist" in (await use(bench, server, "bash", command=command)).text


async def test_always_is_saved_and_moves_a_rule_between_lists(open_bench, server, user, home):
    user.decisions.append("always")
    await use(await open_bench(), server, "bash", command="touch a.txt")
    later = await open_bench()
    assert (await use(later, server, "bash", command="touch b.txt")).outcome.ok
    await execute(later, "/tool blocklist add command:touch")
    saved = tomllib.loads((home / "config.toml").read_text())["permissions"]
    assert saved["blocklist"] == ["command:touch"] and not saved.get("projects")
