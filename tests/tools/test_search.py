import os
import shutil

import pytest

from tests.support.tooling import use


@pytest.fixture(autouse=True)
def tree(work):
    files = {
        ".gitignore": "build/\n*.log\n",
        ".env": "needle=1\n",
        "a.py": "one\nNeedle two\nthree\n",
        "src/b.py": "needle\r\nneedle\r\n",
        "src/c.md": "needle\n",
        "build/d.py": "needle\n",
        "e.log": "needle\n",
        "server.pem": "needle\n",
    }
    for name, text in files.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_bytes(text.encode())


@pytest.fixture(params=["ripgrep", "python"])
def searcher(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")


async def test_grep_gives_the_same_with_either_searcher(searcher, bench, server):
    async def found(**arguments):
        return (await use(bench, server, "grep", **arguments)).text.split("\n")[1:]

    assert await found(pattern="needle$") == ["src/b.py:1:needle", "src/b.py:2:needle", "src/c.md:1:needle"]
    assert await found(pattern="needle", type="py", case_insensitive=True, output_mode="count") == [
        "a.py:1",
        "src/b.py:2",
    ]
    assert await found(pattern="Needle", context_before=1, glob="*.{py,md}") == [
        "a.py:1-one",
        "a.py:2:Needle two",
    ]
    assert "stopped at 1" in (await found(pattern="needle", limit=1))[-1]
    assert "searched for as plain text" in (await found(pattern="("))[0]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("**/*.py", "a.py src/b.py"),
        ("*.py", "a.py src/b.py"),
        ("src/*.{py,md}", "src/b.py src/c.md"),
        ("build/*", "build/d.py"),
    ],
)
async def test_glob_skips_what_is_ignored_unless_it_is_named(bench, server, pattern, expected):
    assert (await use(bench, server, "glob", pattern=pattern)).text.split()[1:] == expected.split()


async def test_a_name_that_is_not_unicode_is_listed_stored_and_sent(bench, server, work):
    os.close(os.open(os.fsencode(work) + b"/src/\xff.txt", os.O_CREAT))
    assert "src/\ufffd.txt" in (await use(bench, server, "list_directory", path="src")).text


async def test_searching_outside_the_workspace_asks(bench, server, user):
    for name, arguments in (("grep", {"pattern": "x", "path": ".."}), ("glob", {"pattern": "../*"})):
        assert (await use(bench, server, name, **arguments)).outcome.status == "denied"
    assert len(user.approvals) == 2
