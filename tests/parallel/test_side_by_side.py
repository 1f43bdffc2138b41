import threading

from amos_tui.schema.events.tools import ToolFinished
from amos_tui.workbench.features.jobs import Shell
from tests.support.driving import logged, send, until
from tests.support.model_server import Say, call
from tests.support.screens import NARROW, running
from tests.support.terminal import Terminal
from tests.support.trees import git


async def beside(screen, line="/beside"):
    before = screen.app.front
    await screen.enter(line)
    await until(lambda: screen.app.front is not before and screen.app.front.ready.is_set())
    return screen.app.front


async def test_new_during_a_run_opens_beside_and_each_keeps_its_own(launch, model):
    hold = threading.Event()
    model["first job"], model["second job"] = [Say("The first answer.", hold=hold)], ["The second answer."]
    async with running(launch(interactive=True), NARROW) as screen:
        first = screen.app.front
        await screen.enter("first job")
        await screen.see("● working")
        assert not first.main.strip.display
        second = await beside(screen, "/new")
        await screen.see("Another session is open in this folder")
        await screen.enter("/model other-model")
        await screen.see("other-model")
        await screen.press("shift+tab")
        await screen.enter("second job")
        await screen.see("second job ✓ done")
        assert "1 first job ● working" in screen.text
        second.main.composer.type_text("a draft")
        hold.set()
        await screen.see("first job ✓ done")
        await screen.press("f8")
        await screen.see("The first answer.")
        assert "a draft" not in screen.text and "second answer" not in screen.text
        assert (first.bench.permissions.mode, second.bench.permissions.mode) == ("ask", "edit")
        assert [host.bench.connectors.active().model for host in (first, second)] == [
            "test-model",
            "other-model",
        ]
        await screen.press("alt+2")
        await screen.see("a draft")


async def test_a_saved_choice_of_model_does_not_move_the_others(launch, home, server):
    (home / "config.toml").write_text(
        f'[connectors.own]\nbase_url = "{server.url}"\nmodels = ["one", "two"]\n'
    )
    async with running(launch(interactive=True, base_url=None, model=None)) as screen:
        first, second = screen.app.front, await beside(screen)
        await screen.enter("/model two")
        await until(lambda: second.bench.connectors.active().model == "two")
        assert first.bench.connectors.active().model == "one"


async def test_what_waits_in_the_background_never_takes_the_keyboard(launch, model, work):
    go = threading.Event()
    asks = Say(
        calls=[
            ("ask_user", {"question": "Which colour?"}),
            ("write_file", {"file_path": "x", "content": "x"}),
        ]
    )
    model["first job"] = [lambda _: (go.wait(20), asks)[1]]
    async with running(launch(interactive=True)) as screen:
        await screen.enter("first job")
        first, second = screen.app.front, await beside(screen)
        go.set()
        await screen.see("first job ◆ waiting for you")
        await screen.press(*"yes")
        assert second.main.composer.text == "yes" and "Which colour?" not in screen.text
        await screen.press("f8")
        await screen.see("Which colour?")
        await screen.press("f8", "!")
        assert second.main.composer.text == "yes!"
        await first.bench.runs.stop()
        await screen.press("f8")
        await screen.see("Stopped.")
        await until(lambda: screen.app.screen is first.main)
        assert not (work / "x").exists()


async def test_closing_asks_if_it_would_stop_work_and_the_session_can_be_resumed(launch, model):
    model["long job"] = [call("bash", command="sleep 60")]
    async with running(launch(interactive=True, mode="auto")) as screen:
        first, second = screen.app.front, await beside(screen, "/beside long job")
        await screen.see("sleep 60")
        await screen.enter("/close")
        await screen.see("Close this session, and stop a run?")
        await screen.pilot.pause(0.6)
        await screen.press("down", "enter")
        await screen.see("Closed “long job”")
        await until(lambda: first.bench.shared.open == [first.bench])
        assert screen.app.front is first and not first.main.strip.display
        await screen.enter(f"/session load {second.bench.session.id}")
        await screen.see("Stopped.")
        assert not first.bench.session.read_only


async def test_a_session_that_cannot_open_leaves_the_others(launch):
    async with running(launch(interactive=True)) as screen:
        await screen.enter("/worktree try")
        await screen.see("A worktree needs a git repository")
        assert len(screen.app.sessions.hosts) == 1


async def test_a_worktree_from_start_to_merge(launch, model, project):
    model["add two"] = [call("bash", command="echo two >> a.txt")]
    async with running(launch(interactive=True, mode="auto")) as screen:
        await beside(screen, "/worktree try")
        await until(lambda: len(screen.app.sessions.hosts) == 1)
        await screen.enter("add two")
        await screen.see("Done.")
        assert "(amos/try)" in screen.text
        assert (await beside(screen)).bench.workspace.worktree.name == "try"
        await screen.enter("/close")
        await until(lambda: len(screen.app.front.bench.shared.open) == 1)
        await screen.press("f7")
        await screen.see("+ two")
        await screen.press("escape")
        await screen.enter("/worktree merge")
        await screen.see("Merge 1 changed file into main?")
        await screen.pilot.pause(0.6)
        await screen.press("enter")
        await screen.see("The worktree is removed.")
        assert screen.app.front.bench.workspace.root == project and "add two" in git(project, "log")


async def test_the_picker_lists_a_worktrees_sessions_and_opens_them_there(launch, open_bench, project):
    await send(apart := await open_bench(worktree="try"), "the quince job")
    await apart.__aexit__()
    async with running(launch(interactive=True)) as screen:
        await screen.enter("/resume quince")
        await screen.see("try: the quince job")
        await screen.press("enter")
        await screen.see("(amos/try)")


async def test_ctrl_b_sends_a_command_to_the_background_or_else_moves_the_cursor(launch, model, work):
    model["build it"] = [call("bash", command="until [ -e go ]; do sleep 0.05; done; echo built")]
    async with running(launch(interactive=True, mode="auto")) as screen:
        await screen.enter("build it")
        await until(lambda: screen.bench.feature(Shell).jobs.foreground)
        await screen.see("ctrl+b to background")
        await screen.press("ctrl+b")
        await screen.see("Done.")
        assert "The user sent it to the background" in model.requests["build it"][-1].text
        await screen.press("a", "ctrl+b", "b")
        assert screen.app.front.main.composer.text == "ba"
        (work / "go").touch()
        await until(lambda: not screen.bench.session.live_jobs)
        assert "built" in (await logged(screen.bench, ToolFinished))[-1].text


def test_three_sessions_in_a_real_terminal(project, model, server, amos):
    hold = threading.Event()
    model["write docs"] = [Say("The docs so far.", hold=hold)]
    model["fix a"] = [call("edit_file", file_path="a.txt", old_string="one", new_string="fixed"), "Fixed it."]
    model["remove b"] = [call("bash", command="rm b.txt")]
    with Terminal(project, *amos.endpoint, "--mode", "ask") as terminal:
        terminal.see("ready")
        terminal.enter("write docs", "● working")
        terminal.enter("/worktree fix", "Made the worktree", "(amos/fix)")
        terminal.enter("fix a", "Allow edit_file?")
        terminal.answer()
        terminal.see("Fixed it.", "fix: fix a ✓ done")
        terminal.enter("/worktree leave", "Another session is open", "(main)")
        terminal.enter("remove b", "Allow bash?")
        terminal.type("\x1b1")
        terminal.see(
            "The docs so far.", "1  write docs ● working", "3 remove b ◆ waiting", without=["Allow bash?"]
        )
        terminal.type("yes")
        terminal.see("› yes")
        terminal.press("^q")
        terminal.see("Quit, and stop what is still running?", "remove b: a run that waits for you")
        terminal.quit()
        terminal.see("write docs (stopped a run)")
        ids = [
            line.split("--session ")[1].split()[0]
            for line in terminal.text.split("\n")
            if "--session" in line
        ]
    hold.set()
    assert (project / "a.txt").read_text() == "one\n" and (project / "b.txt").exists() and len(ids) == 3
    model["carry on"] = []
    for session, earlier in zip(ids, ["The docs so far.", "Fixed it.", "rm b.txt"], strict=True):
        assert (
            amos.run("--session", session, "carry on").returncode == 0 and earlier in server.requests[-1].text
        )
