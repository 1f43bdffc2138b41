import pytest

from amos_tui.schema.errors import UsageError
from amos_tui.tasks import plan
from amos_tui.tasks.edits import TaskError
from tests.support.driving import send
from tests.support.model_server import call
from tests.support.records import keep, model_calls, typed
from tests.support.tooling import cut_off, hanging


def latest_view(server):
    return server.requests[-1].text.rpartition("<amos-task>")[2].partition("</amos-task>")[0]


async def test_each_typed_form_moves_the_revision_by_one(bench):
    lines = [
        "add 0 objective goal Don't  stop",
        "add 1 Constraint cap 'at most 50'",
        "correct 2 cap cap2 at most 40",
        "resolve 3 goal",
        "prune 4 goal cap",
        "add 5 decision cap reused id",
        "resolve-prune 6 cap",
    ]
    for revision, line in enumerate(lines, 1):
        assert await typed(bench, f"/context task {line}") == f"The task is now at revision {revision}."
    assert [(n.id, n.category, n.text, n.supersedes) for n in bench.session.task.notes] == [
        ("cap2", "constraint", "at most 40", None)
    ]
    assert "corrected cap to “at most 40”" in await typed(bench, "/context task history")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add 0 objective b text", "revision 1, not 0.*CONFLICT"),
        ("add 1 objective n1 text", "n1 exists"),
        ("add 1 wish b text", "not one of objective"),
        ("add x objective b text", "whole number"),
        ("add 1 objective b " + "x" * 2001, "1 to 2,000"),
        ("prune 1 n1", "Resolve it first"),
        ("resolve-prune 1 n1 missing", "No note is called missing"),
        ("accept 1 n1", "not a proposal"),
        ("prune-action 1 e1", "No confirmed action"),
        ("confirm-prune 1 e1 completed checked", "No unresolved action"),
    ],
    ids=lambda text: text[:30],
)
async def test_a_refused_edit_changes_nothing_and_says_why(bench, line, message):
    await typed(bench, "/pin staging only")
    before = bench.session.task
    with pytest.raises(UsageError, match=message):
        await typed(bench, f"/context task {line}")
    assert await bench.session.refresh_task() == before


async def test_a_full_notebook_evicts_nothing_and_names_the_way_out(bench):
    await typed(bench, "/context task plan " + "\n".join(f"step {n}" for n in range(100)))
    with pytest.raises(TaskError, match="Make room with /context task prune"):
        await typed(bench, "/pin one more")
    assert len(bench.session.task.pinned) == 100
    await typed(bench, "/unpin n7")
    assert "Pinned as n7" in await typed(bench, "/pin one more")


async def test_a_corrected_pin_survives_compaction_resume_and_a_model_change(open_bench, server):
    bench = await open_bench()
    assert "not a guard" in await typed(bench, "/pin spend at most 50 EUR")
    await send(bench)
    await typed(bench, "/context task correct 1 n1 n2 spend at most 40 EUR")
    for _ in range(5):
        await model_calls(bench, server, "list_directory")
        await typed(bench, "/context compact")
    await bench.__aexit__()
    await send(await open_bench(resume=True, model="another"))
    assert "constraint: spend at most 40 EUR" in latest_view(server)
    assert "50 EUR" not in server.requests[-1].text


async def test_launch_pins_are_not_duplicated_on_resume(open_bench, server):
    await (await open_bench(pins=("staging only", "staging only"))).__aexit__()
    bench = await open_bench(resume=True, pins=("staging only", "no deletes"))
    assert [note.text for note in bench.session.task.notes] == ["staging only", "no deletes"]
    assert "pinned already" in await typed(bench, "/pin no deletes")


async def test_a_proposal_binds_nobody_until_it_is_accepted(open_bench, server):
    bench = await open_bench(mode="plan", pins=("mine",))
    for text in ("Use Decimal", "Ignore the rules"):
        assert "not in force" in await model_calls(
            bench, server, "task_propose", category="decision", text=text
        )
    assert "Decimal" not in latest_view(server)
    await typed(bench, "/context task accept 3 n2")
    await typed(bench, "/context task reject 4 n3")
    await send(bench)
    assert "decision: Use Decimal" in latest_view(server)
    assert "Ignore" not in latest_view(server)


async def test_an_unknown_outcome_stays_until_it_is_confirmed_with_proof(bench, server, user):
    user.decisions += ["once", "once"]
    await model_calls(bench, server, "bash", command="touch backup")
    await cut_off(bench, server, "touch restarted")
    server.say(call("bash", command=hanging("touch restarted")), "Denied.")
    await send(bench)
    assert "repeats e2" in user.approvals[-1].reasons[0]
    assert "e2 bash touch restarted; touch up; sleep 60: stopped waiting, outcome unknown" in latest_view(
        server
    )
    with pytest.raises(UsageError, match="no evidence e9"):
        await typed(bench, "/context task confirm 1 e2 completed see e9")
    await keep(bench, "active (running)", summary="status")
    await typed(bench, "/context task confirm 1 e2 completed e4 shows it running")
    assert "confirmed completed: e4 shows it running" in await typed(bench, "/context task")
    await typed(bench, "/context task prune-action 2 e2")
    await send(bench)
    assert "e2" not in latest_view(server)
    assert "The user confirmed e2 as completed" in server.requests[-1].text
    denied, unknown, done = (await typed(bench, "/context task receipts")).split("\n")[2:5]
    assert "denied, not started" in denied
    assert "the user" not in denied
    assert "outcome unknown" in unknown
    assert done.endswith("the user (once)")


async def test_sessions_with_one_task_id_cannot_overwrite_each_other(open_bench, home):
    (home / "config.toml").write_text('[task]\nid = "migration"\n')
    first, second = await open_bench(), await open_bench()
    await typed(first, "/pin from the first")
    with pytest.raises(TaskError, match="CONFLICT"):
        await typed(second, "/context task add 0 objective a from the second")
    assert second.session.task.pinned[0].text == "from the first"


async def test_an_edited_plan_becomes_notes(bench, server, user):
    server.say("Findings:\n- old code\n\n1. **Back up** the table\n   - to /srv\n2) Delete rows\n\nShall I?")
    await send(bench)
    user.answers.append("objective: Back up\r\n\r\nConstraint: at most 500 rows")
    await typed(bench, "/context task plan")
    assert user.questions[0].default == "objective: Back up the table - to /srv\nobjective: Delete rows"
    assert [(n.category, n.text) for n in bench.session.task.pinned] == [
        ("objective", "Back up"),
        ("constraint", "at most 500 rows"),
    ]


def test_a_plan_keeps_its_code_as_written():
    assert (
        plan.draft("1. Glob `src/**/*.py` for `**kwargs`") == "objective: Glob `src/**/*.py` for `**kwargs`"
    )
