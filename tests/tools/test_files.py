import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.tools.editing import diffs
from tests.support.tooling import use


@pytest.fixture
async def bench(open_bench):
    return await open_bench(mode="edit")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc", "b", "x\ny", b"a\r\nx\r\ny\r\nc"),
        (b"a\r\nb\r\nc", "a\nb", "a\nB", b"a\r\nB\r\nc"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC", b"a\r\nb\nC\r\n"),
        (b"a\r\nb\nc\n", "b", "x\ny", b"a\r\nx\ny\nc\n"),
        (b"\xef\xbb\xbfone\ntwo\n", "one", "1", b"\xef\xbb\xbf1\ntwo\n"),
        (b"x=1\n# caf\xe9\n", "1", "2", b"x=2\n# caf\xe9\n"),
        (b"a.b axb\n", "a.b", r"\1\n", b"\\1\\n axb\n"),
    ],
)
async def test_an_edit_keeps_every_other_byte(bench, server, work, before, old, new, after):
    (work / "f").write_bytes(before)
    finished = await use(bench, server, "edit_file", file_path="f", old_string=old, new_string=new)
    assert (work / "f").read_bytes() == after
    assert "\r" not in finished.diff and "\ufeff" not in finished.diff


@pytest.mark.parametrize(
    ("content", "old", "complaint"),
    [
        ("x=1".encode("utf-16"), "1", "UTF-16"),
        (b"a a", "a", "occurs 2 times"),
        (b"b", "a", "not in the file"),
    ],
)
async def test_an_edit_that_cannot_be_exact_is_refused(bench, server, work, content, old, complaint):
    (work / "f").write_bytes(content)
    finished = await use(bench, server, "edit_file", file_path="f", old_string=old, new_string="2")
    assert complaint in finished.text and (work / "f").read_bytes() == content


async def test_a_rewrite_keeps_the_files_line_endings_and_mark(bench, server, work):
    (work / "f").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    await use(bench, server, "read_file", file_path="f")
    await use(bench, server, "write_file", file_path="f", content="c\n")
    assert (work / "f").read_bytes() == b"\xef\xbb\xbfc\r\n"


async def test_mode_and_links_survive(bench, server, work):
    real = work / "real"
    real.write_text("one")
    real.chmod(0o755)
    (work / "link").symlink_to("real")
    os.link(real, work / "hard")
    await use(bench, server, "edit_file", file_path="link", old_string="one", new_string="two")
    assert (work / "link").is_symlink() and (work / "hard").read_text() == "two"
    assert stat.S_IMODE(real.stat().st_mode) == 0o755


async def test_edit_mode_still_asks_for_what_is_not_plainly_the_workspace(bench, server, work, user):
    (outside := work.parent / "outside").write_text("a")
    (work / "link").symlink_to(outside)
    (work / "frozen").write_text("a")
    (work / "frozen").chmod(0o444)
    for name in ("link", "frozen"):
        finished = await use(bench, server, "edit_file", file_path=name, old_string="a", new_string="b")
        assert finished.outcome.status == "denied"
    for name in (".amos/config.toml", ".git/hooks/pre-commit", ".mcp.json", ".env"):
        finished = await use(bench, server, "write_file", file_path=name, content="b")
        assert finished.outcome.status == "denied"
    assert str(outside) in user.approvals[0].reasons[0]
    assert outside.read_text() == "a" and not (work / ".amos").exists()


async def test_a_file_changed_since_it_was_read_is_not_edited_even_after_a_restart(open_bench, server, work):
    (work / "f").write_text("one\n")
    first = await open_bench()
    await use(first, server, "read_file", file_path="f")
    await first.__aexit__()
    (work / "f").write_text("one\nmine\n")
    finished = await use(
        await open_bench(resume=True, mode="edit"), server, "write_file", file_path="f", content="x"
    )
    assert "changed since you read it" in finished.text and "mine" in (work / "f").read_text()


async def test_a_file_changed_while_the_approval_is_open_is_not_edited(open_bench, server, work, user):
    (work / "f").write_text("one\n")
    user.decisions.append(lambda: (work / "f").write_text("one\nmine\n") and "once")
    finished = await use(
        await open_bench(), server, "edit_file", file_path="f", old_string="one", new_string="two"
    )
    assert user.approvals[0].preview == "@@ -1,1 +1,1 @@\n-one\n+two"
    assert not finished.outcome.ok and (work / "f").read_text() == "one\nmine\n"


async def test_our_own_keys_are_off_limits_in_every_mode(open_bench, server, home):
    (home / "keys.toml").write_text('work = "sk-stored-CANARY"')
    finished = await use(
        await open_bench(mode="auto"), server, "read_file", file_path=str(home / "keys.toml")
    )
    assert "off limits" in finished.text


async def test_reading_a_range_numbers_it_and_says_how_to_go_on(bench, server, work):
    (work / "f").write_text("".join(f"line {n}\n" for n in range(1, 11)))
    finished = await use(bench, server, "read_file", file_path="f", offset=3, limit=2)
    assert finished.text == "[e1]\n3\tline 3\n4\tline 4\n[… 10 lines in all. Continue with offset=5]"


async def test_a_pipe_is_not_read(bench, server, work):
    os.mkfifo(work / "pipe")
    assert "not a file" in (await use(bench, server, "read_file", file_path="pipe")).text


@given(*[st.lists(st.sampled_from("abcd"), max_size=30)] * 2)
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    patched, at = [], 0
    for line in filter(None, diffs.unified_diff("\n".join(old), "\n".join(new)).split("\n")):
        if line.startswith("@@"):
            start = max(0, int(line.split()[1].split(",")[0][1:]) - 1)
            patched, at = patched + old[at:start], start
        else:
            patched, at = patched + [line[1:]] * (line[0] != "-"), at + (line[0] != "+")
    assert patched + old[at:] == new


def test_the_diff_of_a_new_or_emptied_file_has_the_header_that_patch_expects():
    assert diffs.unified_diff("", "a\n") == "@@ -0,0 +1,1 @@\n+a"
    assert diffs.unified_diff("a\n", "") == "@@ -1,1 +0,0 @@\n-a"
