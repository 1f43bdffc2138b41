"""What leaves the window first, where the next fold is expected, and what an odd report does."""

import pytest

from amos_tui.schema.events.window import WindowEdited
from tests.context.planning import Planner
from tests.context.support import data_of, next_request, read_logs
from tests.support.documents import picture
from tests.support.driving import logged, send
from tests.support.model_server import Say, call

RULE = "Mend the usage line, tell me what was wrong, and from now on never touch vendor/."
TASK = "Now a new task: move the helpers into a module of their own, and keep the tests green."


def whole_reads(planner):
    return [item.reads[0][0] for item in planner.items if item.reads and not item.folded]


def test_things_leave_in_order():
    planner = Planner(32_000)
    planner.begin(RULE)
    planner.answer("OLDER ANSWER " + "word " * 1500)
    planner.begin("And now explain, in a few plain words, how that part of the code came to be.")
    planner.step(1500, said="FINISHED STEP", file="old.py")
    planner.answer("That is how.")
    planner.begin(TASK)
    planner.step(1500, file="a.py")
    first_read = planner.items[-1].id
    planner.step(1500)
    output = planner.items[-1].id
    planner.step(1500, file="a.py")
    left = []
    for number in range(40):
        planner.step(900, file=f"{number}.py")
        planner.plan()
        text, items = "\n".join(item.message.text for item in planner.items), planner.state.window.items
        gone = {
            "finished": "FINISHED STEP" not in text,
            "spent": all(n not in items or items[n].folded for n in (first_read, output)),
            "answer": "OLDER ANSWER" not in text,
            "read": "a.py" not in whole_reads(planner),
        }
        left += [name for name, has_left in gone.items() if has_left and name not in left]
        assert RULE in text and TASK in text and len(whole_reads(planner)) >= min(number, 15)
    assert left == ["finished", "spent", "answer", "read"]


def test_cost_alone_takes_no_file_of_the_task_until_it_is_done():
    planner = Planner(1_000_000)
    planner.begin(TASK)
    for number in range(11):
        planner.step(6000, file=f"{number}.py")
    planner.answer("Shall I go on?")
    planner.begin("yes")
    for _ in range(60):
        planner.step(1500)
        planner.plan()
    assert planner.folds and len(whole_reads(planner)) == 11
    planner.answer("Done.")
    planner.begin(RULE)
    for _ in range(15):
        planner.step(100)
        planner.plan()
    assert whole_reads(planner) == []


@pytest.mark.parametrize(
    "reply", ["yes", "", "Yes, but use the second of the two ways, and keep the old names as they are."]
)
def test_the_statement_stays_through_a_reply(reply):
    planner = Planner(16_000)
    planner.begin(statement := "Implement this. " + "rule " * 6500)
    planner.answer("Which way?")
    planner.begin(reply)
    for number in range(20):
        planner.step(1500, file=f"{number}.py")
        planner.plan()
        assert statement in [item.message.text for item in planner.items]
        assert planner.budget.total <= planner.budget.threshold


def test_pastes_leave_before_a_short_rule_and_a_small_window_lasts_for_ever():
    planner = Planner(8192)
    planner.begin(RULE)
    for turn in range(30):
        planner.answer("Done.")
        planner.begin(f"paste {turn} " + "log " * 600)
        planner.step(600, file="a.py")
        planner.plan()
        assert planner.items[-1].message.text.count("word") == 600
    assert RULE in [item.message.text for item in planner.items]


@pytest.mark.parametrize(("size", "reads"), [(300, False), (1500, False), (1500, True)])
def test_the_mark_is_where_the_fold_comes(size, reads):
    planner, marks = Planner(128_000), []
    planner.begin(TASK)
    while planner.folds < 3:
        planner.step(size, file=f"{planner.state.step}.py" if reads else None)
        marks.append(planner.next_fold)
        total = planner.budget.total
        if planner.plan():
            assert marks[-8:] == pytest.approx([total] * len(marks[-8:]), rel=0.08)
            marks = []


@pytest.mark.parametrize("count", [1, 9000, 130_000, 10**9])
@pytest.mark.parametrize("earlier", [0, 2])
async def test_one_odd_report_does_not_move_the_meter(open_bench, server, count, earlier):
    bench = await open_bench(context_window=16_000)
    for _ in range(earlier):
        await next_request(bench, server)
    before = (await data_of(bench, "/context budget"))["used"]
    server.say(Say("Fine.", input_tokens=count))
    await next_request(bench, server)
    assert (await data_of(bench, "/context budget"))["used"] == pytest.approx(before, abs=200)
    await read_logs(bench, server, [1])
    assert await logged(bench, WindowEdited) == []


async def test_a_surprise_that_is_repeated_is_believed_and_can_be_taken_back(open_bench, server):
    bench = await open_bench(context_window=16_000)
    await next_request(bench, server)
    server.say(*[Say("Fine.", input_tokens=15_500)] * 2)
    for _ in range(2):
        await next_request(bench, server)
    assert (await data_of(bench, "/context budget"))["used"] > 15_000
    for _ in range(3):
        assert (await send(bench)).status == "done"
    assert (await data_of(bench, "/context budget"))["used"] < 3000


def test_fresh_output_outlasts_old_reads_and_its_stub_keeps_the_last_line():
    planner = Planner(16_000)
    planner.begin(TASK)
    while len(whole_reads(planner)) * 3 == planner.state.step:
        planner.step(1500, file=f"{planner.state.step}.py")
        planner.step(300)
        planner.step(10)
        planner.plan()
    outputs = [item for item in planner.items if item.kind == "result" and not item.reads]
    assert outputs[-2].message.text.count("word") == 300 and "0.py" not in whole_reads(planner)
    for _ in range(12):
        planner.step(1500)
        planner.plan()
    assert any("Its last line: c" in item.message.text for item in planner.items)


async def test_what_an_image_really_takes_is_put_down_to_the_image(bench, server, work):
    (work / "a.png").write_bytes(picture((40, 30)))
    server.say(call("read_file", file_path="a.png"), Say("Seen.", input_tokens=20_000))
    await send(bench)
    rows = bench.spec().budget(bench.session).rows
    assert rows["tool results"] > 17_000 and rows["tools"] < 2000
