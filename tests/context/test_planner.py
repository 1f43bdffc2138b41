from functools import partial

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from amos_tui.context.algorithmic import fold
from amos_tui.context.masking import mask_older
from amos_tui.schema.events.window import WindowEdited
from tests.context.planning import Planner

STEP = st.tuples(
    st.lists(st.integers(0, 800), min_size=1, max_size=9), st.sampled_from([0, 30, 5000]), st.booleans()
)
TURNS = st.lists(st.tuples(st.lists(STEP, max_size=16), st.booleans()), min_size=1, max_size=6)


def assert_paired(items):
    waiting = []
    for item in items:
        if item.message.role == "tool":
            assert item.message.call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call.id for call in item.message.calls]
    assert not waiting
    assert items[0].message.role == "user"


@given(
    TURNS, st.sampled_from([8192, 16_000, 60_000]), st.sampled_from([fold, partial(mask_older, kept_turns=2)])
)
def test_every_plan_fits_is_paired_keeps_pins_and_loses_nothing(turns, window, strategy):
    planner, words, pinned = Planner(window, strategy), [], None
    for number, (steps, pin) in enumerate(turns):
        planner.begin(prompt := f"request {number}.")
        planner.pins = f"spend at most {number} EUR"
        words.append(prompt)
        for sizes, said, recorded in steps:
            planner.step(*sizes, said=f"thought {planner.state.seq}. " + "so " * said, recorded=recorded)
            newest = planner.items[-len(sizes) - 1 :]
            words += [item.message.text[:14] for item in newest if not item.evidence]
            if pin and not pinned and len(sizes) == 1 and not said:
                pinned = replace(newest[-1], pinned=True)
                planner.apply(WindowEdited(cause="pin", summary="", put=(pinned,)))
            planner.plan()
            budget, sent = planner.budget, "\n".join(item.message.text for item in planner.items)
            assert budget.total == sum(budget.rows.values()) <= budget.capacity
            assert prompt in sent and planner.pins in sent
            assert pinned is None or pinned in planner.items
            assert_paired(planner.items)
        planner.answer(f"answer {number}.")
        words.append(f"answer {number}.")
    kept = "\n".join([*planner.archives, *(item.message.text for item in planner.items)])
    assert [word for word in words if word not in kept] == []


@given(st.lists(st.tuples(st.integers(0, 9000), st.booleans(), st.integers(0, 12)), min_size=20, max_size=60))
def test_a_fold_for_cost_frees_what_it_was_promised(steps):
    """Otherwise each step would fold, and break the cache."""
    planner = Planner(2_000_000)
    planner.begin("go")
    for size, recorded, die in steps:
        planner.step(size, said="so " * 300, recorded=recorded)
        if die == 0:
            planner.answer("done")
            planner.begin("more")
        if die == 1:
            planner.apply(
                WindowEdited(cause="pin", summary="", put=(replace(planner.items[-1], pinned=True),))
            )
        before = planner.budget.total
        if planner.plan():
            assert planner.budget.total < before - 1500
            assert planner.plan() is None


def test_between_folds_each_request_extends_the_last_and_ten_steps_stay():
    planner = Planner(2_000_000)
    planner.begin("go")
    for step in range(1, 201):
        before = planner.items
        planner.step(1500)
        assert planner.plan() or planner.items[: len(before)] == before
        assert sum(item.kind == "result" and not item.folded for item in planner.items) >= min(step, 10)
    assert 3 <= planner.folds <= 12


def test_the_model_always_sees_the_start_of_each_new_result():
    planner = Planner(8192)
    planner.pins = "rule " * 4700
    planner.begin("go")
    for _ in range(5):
        planner.step(2500, 2600)
        planner.plan()
        assert planner.budget.total <= planner.budget.capacity
        newest = [item for item in planner.items if item.kind == "result" and item.step == planner.state.step]
        assert len(newest) == 2 and all(item.message.text.count("word") > 100 for item in newest)


def test_a_splice_that_parts_a_call_from_its_result_is_repaired():
    for victim in range(1, 6):
        planner = Planner(60_000)
        planner.begin("go")
        planner.step(10, 10)
        planner.step(10)
        planner.answer("done")
        planner.apply(WindowEdited(cause="test", summary="", removed=(planner.items[victim].id,)))
        assert_paired(planner.items)
        assert len(planner.items) == (4 if victim <= 3 else 5)


def test_in_a_small_window_receipts_keep_to_their_share_and_folds_stay_rare():
    planner = Planner(8192)
    for turn in range(25):
        planner.begin(f"request {turn}")
        for _ in range(20):
            planner.step(300)
            if planner.plan():
                assert planner.budget.rows["receipts"] <= 0.25 * planner.budget.capacity
        planner.answer("done")
    assert planner.folds <= 500 / 6
    assert "request 0" in [item.message.text for item in planner.items]
