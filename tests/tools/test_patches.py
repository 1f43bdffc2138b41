import pytest

from amos_tui.schema.errors import ToolError
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.tools.editing import changeset
from amos_tui.tools.editing.patch import apply_hunks, parse_patch
from tests.support.driving import logged, send
from tests.support.model_server import Say
from tests.support.records import typed
from tests.support.tooling import use

TWICE = "def a():\n    return 1\n\ndef b():\n    return 1\n"


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def applied(text, *lines):
    return apply_hunks(text, parse_patch(patch("*** Update File: f", *lines))[0].hunks)[0]


SEVERAL = patch(
    *("*** Update File: a.py", "@@", " x = 1", "-y = 2", "+y = 3"),
    *("*** Add File: new/b.py", "+z = 4"),
    *("*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-old", "+new"),
    "*** Delete File: gone.txt",
)
BEFORE = {"a.py": b"x = 1\r\ny = 2\r\n", "run.sh": b"old\n", "gone.txt": b"bye\n"}
AFTER = {"a.py": b"x = 1\r\ny = 3\r\n", "new/b.py": b"z = 4\n", "bin/run.sh": b"new\n"}


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
async def bench(open_bench, work):
    for name, content in BEFORE.items():
        (work / name).write_bytes(content)
    (work / "run.sh").chmod(0o755)
    return await open_bench(mode="edit")


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        (TWICE, ("@@ def b():", "-    return 1", "+    return 2"), TWICE[:-2] + "2\n"),
        (TWICE, ("@@", "-    return 1", "+    return 2", "*** End of File"), TWICE[:-2] + "2\n"),
        (
            TWICE,
            ("@@", "-    return 1", "+    return 2", "@@", "-    return 1", "+    return 3"),
            TWICE.replace("1", "2", 1).replace("1", "3"),
        ),
        (
            TWICE,
            ("@@ -2,3 +2,3 @@", "     return 1", "", "-def b():", "+def c():"),
            TWICE.replace("b()", "c()"),
        ),
        (TWICE, ("@@ def a():", "+    first()"), TWICE.replace(":\n", ":\n    first()\n", 1)),
        ("a\nb", ("@@", "+c"), "a\nb\nc"),
        ("a\nb\nc\n", ("@@", "-c", "+C", "@@", "-a"), "b\nC\n"),
        (
            "if a {\n\tb() // “x” \n}\n",
            (" if a {", '     b() // "x"', "+    c()"),
            "if a {\n\tb() // “x” \n\tc()\n}\n",
        ),
    ],
)
def test_hunks(before, lines, after):
    assert applied(before, *lines) == after


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (("@@", "-    return 1", "+    return 2"), "fits at lines 2, 5"),
        (("@@", "-    return 7"), "not in the file"),
        (("@@ def c():", "+    pass"), "after @@ is not in the file"),
        (("@@", "def a():", "+x"), "malformed"),
    ],
)
def test_a_hunk_is_never_placed_by_guessing(lines, complaint):
    with pytest.raises(ToolError, match=complaint):
        applied(TWICE, *lines)


@pytest.mark.parametrize(
    "made",
    [
        ("apply_patch", {"input": SEVERAL}),
        ("apply_patch", SEVERAL),
        ("patch", {"patchText": SEVERAL}),
        ("bash", {"command": f"apply_patch <<'EOF'\n{SEVERAL}\nEOF\n"}),
        ("shell", {"command": ["apply_patch", SEVERAL]}),
        ("shell", {"command": ["bash", "-lc", f"cd . && apply_patch <<PATCH\n{SEVERAL}\nPATCH"]}),
    ],
)
async def test_a_patch_is_taken_in_every_form_and_can_be_rewound(bench, server, work, made):
    server.say(Say(calls=[made]))
    await send(bench)
    assert tree(work) == AFTER and (work / "bin/run.sh").stat().st_mode & 0o100
    assert "+++ b/new/b.py" in (await logged(bench, ToolFinished))[0].diff
    await typed(bench, "/rewind 1 files --yes")
    assert tree(work) == BEFORE


async def test_one_bad_hunk_changes_no_file(bench, server, work):
    finished = await use(bench, server, "apply_patch", input=SEVERAL.replace("-old", "-odd"))
    assert (
        "No file was changed. run.sh" in finished.text and "1\told" in finished.text and tree(work) == BEFORE
    )


async def test_a_write_that_fails_takes_the_earlier_ones_back(bench, server, work, monkeypatch):
    real = changeset.overwrite

    def full_disk(path, data):
        if path.parent.name == "bin":
            raise ToolError("There is no room on the disk.")
        real(path, data)

    monkeypatch.setattr(changeset, "overwrite", full_disk)
    assert not (await use(bench, server, "apply_patch", input=SEVERAL)).outcome.ok
    assert tree(work) == BEFORE and not (work / "new").exists()


async def test_a_patch_replaces_no_unseen_file_and_deletes_no_links_target(bench, server, work):
    (work / "link").symlink_to("a.py")
    for lines in (
        ("*** Add File: a.py", "+x"),
        ("*** Delete File: link",),
        ("*** Update File: run.sh", "*** Move to: a.py"),
    ):
        assert not (await use(bench, server, "apply_patch", input=patch(*lines))).outcome.ok
    assert tree(work) == BEFORE | {"link": BEFORE["a.py"]}


@pytest.mark.parametrize(
    "setting", [{"permissions.blocklist": ["write_file"]}, {"tools.disabled": ["edit_file"]}]
)
async def test_what_forbids_the_plain_tools_forbids_a_patch(bench, server, work, setting):
    bench.settings.save(setting)
    assert (await use(bench, server, "apply_patch", input=SEVERAL)).outcome.status == "denied"
    assert tree(work) == BEFORE


async def test_a_hook_for_the_plain_tools_sees_each_file_of_a_patch(bench, server, work, home):
    (home / "hooks").mkdir()
    (home / "hooks/guard.py").write_text(
        "def before_tool(event):\n"
        "    if event.tool in ('write_file', 'edit_file') and event.arguments['file_path'] == 'gone.txt':\n"
        "        return 'keep it'\n"
    )
    assert "keep it" in (await use(bench, server, "apply_patch", input=SEVERAL)).text and tree(work) == BEFORE


@pytest.mark.parametrize(
    ("model", "offered"), [("gpt-6-sol", True), ("openai/gpt-oss-20b", True), ("qwen3", False)]
)
async def test_it_is_offered_to_gpt_models_within_a_small_first_request(open_bench, server, model, offered):
    await send(await open_bench(model=model))
    assert ("apply_patch" in server.requests[0].tool_names) is offered and len(server.requests[0].body) < 8000
