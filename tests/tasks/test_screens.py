from amos_tui.ui.task.notes import NoteList
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.task import Tasks
from tests.support.driving import until
from tests.support.model_server import call
from tests.support.records import keep
from tests.support.screens import NARROW, running


async def test_add_correct_resolve_and_look_back_on_a_small_screen(launch):
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.bench.feature(Memory).set("notes", "ports", {"db": 5432}, "open ports")
        await screen.press("f4")
        await screen.see("Press n to add one")
        await screen.press("n")
        await screen.see("What kind of note?")
        await screen.press("enter")
        await screen.see("not a guard")
        await screen.press(*"max 50", "enter")
        await screen.see("n1 · constraint · pinned")
        await screen.press("e")
        await screen.see("Correct this constraint")
        await screen.bench.feature(Tasks).add("objective", "meanwhile")
        await screen.press(*"max 40", "enter")
        await screen.see("TASK_STATE_CONFLICT")
        await screen.press("enter")
        await screen.see("superseded max 50")
        await screen.press("r")
        await screen.see("resolved   meanwhile")
        assert [note.text for note in screen.bench.session.task.pinned] == ["max 40"]
        await screen.press("3")
        await screen.see("corrected n1 to “max 40”")
        await screen.press("right")
        await screen.see("notes      ports open ports")


async def test_the_pane_confirms_an_outcome_and_accepts_a_proposal(launch, server):
    server.say(
        call("task_propose", category="decision", text="Use Decimal"),
        call("bash", command="touch x; sleep 60"),
    )
    async with running(launch(interactive=True, mode="auto")) as screen:
        await screen.enter("go")
        await until((screen.bench.workspace.root / "x").exists)
        await screen.press("escape")
        await screen.see("1 to confirm (f10) · 1 proposed")
        await screen.idle()
        await keep(screen.bench, "running", summary="status")
        screen.app.front.main.query_one(NoteList).focus()
        await screen.press("c")
        await screen.see("What became of this?")
        await screen.press(*["down"] * 4, "enter")
        await until(lambda: "say how I know" not in screen.text)
        await screen.press("enter")
        await screen.see("e3 bash status: done")
        await screen.press("enter")
        await until(lambda: "? unknown" not in screen.text and "How do you know" not in screen.text)
        await screen.see("a accept")
        await screen.press("a")
        await screen.see("which the model proposed?")
        await screen.press("down", "enter")
        await screen.see("● Use Decimal")
        assert screen.bench.session.task.actions[0].proof == "e3 bash status: done"


async def test_another_feature_can_show_lines(launch):
    async with running(launch(interactive=True)) as screen:
        tasks = screen.bench.feature(Tasks)
        tasks.show_lines("Routine", [(("✓ fetch", "success"),)])
        await screen.see("✓ fetch")
        await screen.press("f4")
        await screen.see("Receipts")
        tasks.show_lines("Routine", [(("▸ parse", "primary"),)])
        await screen.see("▸ parse")
        tasks.show_lines("Routine", [])
        await screen.see("Press n to add one")
