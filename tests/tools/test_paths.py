import subprocess

import pytest

from amos_tui.tools.repository import git_state
from tests.support.tooling import use


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("quince\n")


@pytest.mark.parametrize(
    ("tool", "given", "said"),
    [
        ("read_file", "util.py", "Did you mean src/util.py?"),
        ("read_file", "src/utils.py", "Did you mean src/util.py?"),
        ("read_file", "readme", "Did you mean README.md?"),
        ("read_file", "src/nothing.rs", "src holds: util.py"),
        ("read_file", "/no/such/util.py", "relative to the workspace. Did you mean src/util.py?"),
        ("read_file", "src", "is a folder, not a file. src holds: util.py"),
        ("list_directory", "scr/", "does not exist"),
    ],
)
async def test_a_wrong_path_gets_the_likely_one_and_no_approval(bench, server, work, user, tool, given, said):
    put(work, "src/util.py", "README.md")
    finished = await use(bench, server, tool, path=given)
    assert said in finished.text and not finished.outcome.ok and not user.approvals


async def test_a_made_up_root_is_dropped_for_a_read_and_refused_for_a_change(open_bench, server, work):
    put(work, "src/a.txt")
    bench, guess = await open_bench(mode="auto"), "/no/such/project/src/a.txt"
    read = await use(bench, server, "read_file", file_path=guess)
    assert "was taken to mean src/a.txt" in read.text and "quince" in read.text
    edit = await use(bench, server, "edit_file", file_path=guess, old_string="quince", new_string="")
    write = await use(bench, server, "write_file", file_path=guess, content="")
    assert all("Did you mean src/a.txt?" in each.text and not each.outcome.ok for each in (edit, write))


@pytest.mark.parametrize(
    ("on_disk", "given"),
    [("at 9.41\u202fAM.txt", "at 9.41 AM.txt"), ("cafe\u0301/it’s.txt", "caf\u00e9/it's.txt")],
)
async def test_a_look_alike_name_is_the_same_file(open_bench, server, work, on_disk, given):
    put(work, on_disk)
    bench = await open_bench(mode="edit")
    assert "quince" in (await use(bench, server, "read_file", file_path=given)).text
    await use(bench, server, "write_file", file_path=given, content="medlar\n")
    assert [path.read_text() for path in work.rglob("*.txt")] == ["medlar\n"]


@pytest.mark.parametrize("pattern", ["app/[shop]/**/*.tsx", "**/[[...user-id]]/*.[jt]sx", "app/*/[[]*/*"])
async def test_brackets_are_a_name_or_a_set(bench, server, work, pattern):
    put(work, name := "app/[shop]/[[...user-id]]/page.tsx")
    assert (await use(bench, server, "glob", pattern=pattern)).text == f"[e1]\n{name}"
    assert name in (await use(bench, server, "grep", pattern="quince", glob=pattern)).text.split("\n")[1]


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("src/*.PY", "In other folders or letter case: src/deep/main.py"),
        ("*.log", "Among ignored files: out/run.log"),
        ("main.rs", "With a similar name: src/deep/main.py"),
        ("quince", "is in the text of: src/deep/main.py"),
        ("*.go", "The workspace holds: .gitignore, src/"),
    ],
)
async def test_a_glob_that_finds_nothing_says_what_might(bench, server, work, pattern, said):
    put(work, "src/deep/main.py", "out/run.log")
    (work / ".gitignore").write_text("out/\n")
    assert said in (await use(bench, server, "glob", pattern=pattern)).text


async def test_a_looping_link_stops_nothing(bench, server, work):
    put(work, "src/main.py")
    (work / "src/lib.so").symlink_to("lib.so")
    for tool, arguments in (
        ("glob", {"pattern": "**/*"}),
        ("list_directory", {"recursive": True}),
        ("grep", {"pattern": "q"}),
    ):
        assert "src/main.py" in (await use(bench, server, tool, **arguments)).text
    assert "leads nowhere" in (await use(bench, server, "read_file", file_path="src/lib.so")).text


async def test_the_ignore_rules_of_the_whole_repository_apply(open_bench, server, work, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=work, check=True)
    put(work / "packages/web", "src/main.ts", "dist/a.ts", "mine.ts", "global.ts")
    (work / ".gitignore").write_text("dist/\n")
    (work / ".git/info/exclude").write_text("/packages/web/mine.ts\n")
    (tmp_path / "user/.gitconfig").write_text("[core]\nexcludesFile = ~/ignored\n")
    (tmp_path / "user/ignored").write_text("global.ts\n")
    bench = await open_bench(workspace=work / "packages/web")
    assert (await use(bench, server, "glob", pattern="**/*.ts")).text == "[e1]\nsrc/main.ts"
    assert (await use(bench, server, "grep", pattern="quince")).text == "[e2]\nsrc/main.ts:1:quince"


def test_an_empty_git_folder_above_makes_no_repository(work):
    (work.parent / ".git").mkdir()
    assert git_state(work) == "It is not a git repository."
