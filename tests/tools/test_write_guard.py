import pytest

from amos_tui.headless.turn import one_turn
from tests.support.driving import send
from tests.support.model_server import call
from tests.support.records import model_calls, typed
from tests.support.tooling import use

WHOLE_LOOKS = [
    ("Go.", call("read_file", file_path="a.txt")),
    ("Go.", call("bash", command="cat a.txt")),
    ("Go.", call("bash", command="cd . && nl -ba *.txt")),
    ("Go.", call("bash", command="cat > a.txt <<'END'\none\ntwo\nEND")),
    ("Look at @a.txt", "Seen."),
]


@pytest.fixture
async def bench(open_bench, work):
    (work / "a.txt").write_text("one\ntwo\n")
    return await open_bench(mode="auto")


async def look(bench, server, prompt, reply):
    server.say(reply)
    await one_turn(bench, prompt, piped=False)


async def replaces(bench, server):
    return await use(bench, server, "write_file", file_path="a.txt", content="new\n")


@pytest.mark.parametrize(("prompt", "reply"), WHOLE_LOOKS)
async def test_a_file_that_was_seen_by_any_means_can_be_replaced(bench, server, prompt, reply):
    await look(bench, server, prompt, reply)
    assert (await replaces(bench, server)).outcome.ok


@pytest.mark.parametrize(("prompt", "reply"), WHOLE_LOOKS)
async def test_but_not_after_it_has_changed_of_which_the_model_is_told_once(
    bench, server, work, prompt, reply
):
    await look(bench, server, prompt, reply)
    (work / "a.txt").write_text("one\ntwo\nmine\n")
    assert "changed since you read it" in (await replaces(bench, server)).text
    assert server.requests[-1].text.count("since you last saw the text: a.txt") == 1
    assert "mine" in (work / "a.txt").read_text()


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Go.", "Nothing."),
        ("Go.", call("read_file", file_path="a.txt", limit=1)),
        ("Go.", call("bash", command="head -1 a.txt")),
        ("Go.", call("bash", command="cat a.txt | wc -l")),
        ("Go.", call("edit_file", file_path="a.txt", old_string="one", new_string="1")),
        ("Look at @a.txt:1", "Seen."),
    ],
)
async def test_nor_if_it_was_seen_in_part_or_not_at_all(bench, server, work, prompt, reply):
    await look(bench, server, prompt, reply)
    assert "nothing was written" in (await replaces(bench, server)).text
    assert "two" in (work / "a.txt").read_text()


async def test_an_edit_follows_a_command_and_does_not_unlock_the_file(bench, server, work):
    await use(bench, server, "read_file", file_path="a.txt")
    await use(bench, server, "bash", command="sed -i.old s/one/uno/ a.txt")
    await use(bench, server, "edit_file", file_path="a.txt", old_string="two", new_string="dos")
    assert not (await replaces(bench, server)).outcome.ok and (work / "a.txt").read_text() == "uno\ndos\n"


async def test_its_own_edits_keep_a_file_known(bench, server):
    await use(bench, server, "read_file", file_path="a.txt")
    await use(bench, server, "edit_file", file_path="a.txt", old_string="two", new_string="dos")
    assert (await replaces(bench, server)).outcome.ok and "since you last saw" not in server.requests[-1].text


async def test_a_rewind_forgets_what_was_seen(bench, server):
    await use(bench, server, "read_file", file_path="a.txt")
    await typed(bench, "/rewind 1 conversation --yes")
    await send(bench)
    assert not (await replaces(bench, server)).outcome.ok


@pytest.mark.parametrize(("prompt", "reply"), [WHOLE_LOOKS[n] for n in (0, 1, 4)])
async def test_evidence_of_a_file_that_has_changed_says_so(bench, server, work, prompt, reply):
    await look(bench, server, prompt, reply)
    assert "Out of date" not in await model_calls(bench, server, "evidence_read", id="e1")
    (work / "a.txt").write_text("three\n")
    assert "Out of date: a.txt" in await model_calls(bench, server, "evidence_read", id="e1")
    assert "Out of date: a.txt" in await model_calls(bench, server, "evidence_search", query="two")
