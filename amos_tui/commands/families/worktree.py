"""/worktree."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from amos_tui.agent.envelope import STOPPED
from amos_tui.commands.intents import CloseSession, OpenBeside
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import listed, one_line, plural
from amos_tui.session.finding import open_in
from amos_tui.tools.repository import branch_of
from amos_tui.tools.worktree import Worktree
from amos_tui.workbench.features.jobs import Shell

if TYPE_CHECKING:
    from amos_tui.project.worktrees.ending import Unmerged

_AND_REMOVE, _AND_STAY = "Merge, and remove the worktree", "Merge, and go on working in it"


@command(
    "worktree", "Work in a git worktree of its own, or end that work", "[NAME]", group="Context & Session"
)
async def worktree(call: Invocation) -> Result:
    if name := "".join(call.words(0, 1)):
        bench = call.bench
        if there := next(
            (b for b in bench.shared.open if (t := b.workspace.worktree) and t.name == name), None
        ):
            return OpenBeside(session=there.session.id)
        if not bench.launch.interactive:
            raise UsageError(f"Here, use: amos run --worktree {name} PROMPT")
        return OpenBeside(worktree=name)
    if not (tree := call.bench.workspace.worktree):
        return await list_worktrees(call)
    into = branch_of(tree.project)
    options = [
        Option(label="Review", command="/changes worktree", detail=f"all that differs from {into}"),
        Option(label="Merge", command="/worktree merge", detail=f"commit it, and bring it into {into}"),
        Option(
            label="Keep", command="/worktree keep", detail="close this session, and leave the work as it is"
        ),
        Option(label="Discard", command="/worktree discard", detail="delete the worktree and its branch"),
    ]
    return Choice(title=f"What should become of the worktree {tree.name}?", options=options)


@command("worktree list", "List this project's worktrees, and what each has not merged", aliases="ls")
async def list_worktrees(call: Invocation) -> Result:
    from amos_tui.project.worktrees import ending, making

    trees = await making.worktrees_of(making.project_top(call.bench.workspace.root))
    rows = [(name, _work(await ending.unmerged(tree)), str(tree.top)) for name, tree in trees.items()]
    note = (
        "/worktree NAME opens one, or makes it." if rows else "There are none yet. /worktree NAME makes one."
    )
    return Table(title="Worktrees", columns=("name", "not merged", "folder"), rows=rows, note=note)


@command("worktree merge", "Commit this worktree's work, and merge it into the project", "[MESSAGE] [--yes]")
async def merge(call: Invocation) -> Result:
    from amos_tui.project.worktrees import ending

    bench, tree, (bare, sure) = call.bench, await _at_rest(call, _own(call), "merge"), call.split_yes()
    left, into = await ending.unmerged(tree), branch_of(tree.project)
    if not left.has_work:
        return Text(text=f"{into} has all of this work already. /worktree discard removes the worktree.")
    message = bare.words_then_text(0)[1] if bare.text else bench.session.info.title or tree.name
    commits = f"They are committed as “{message}”. /worktree merge MESSAGE gives another message."
    detail = [f"Not committed yet: {listed(left.uncommitted)}. {commits}"] * bool(left.uncommitted)
    question = Question(
        text=f"Merge {_work(left)} into {into}?",
        detail="\n\n".join([*detail, *(going := _would_go(call, tree, left))]),
        options=(_AND_STAY, _AND_REMOVE, "Cancel") if going else (_AND_REMOVE, _AND_STAY, "Cancel"),
        free_text=False,
        headless_hint="Add --yes.",
    )
    answer = question.options[0] if sure else await bench.interaction.ask(question)
    if answer not in (_AND_REMOVE, _AND_STAY):
        return Text(text="Nothing changed.")

    async def work() -> Result:
        before = await ending.merge(tree, bench.session.clean_text(message))
        done = f"Merged {tree.branch} into {into}. To undo that, run in {tree.project}: git reset --keep {before[:12]}"
        now = await ending.unmerged(tree)
        if answer == _AND_STAY or now.has_work or set(now.outside_git) - set(left.outside_git):
            return Text(text=f"{done}\nThe worktree stays. /worktree discard removes it.")
        await _remove(call, tree)
        return _closing(f"{done}\nThe worktree is removed.")

    return await _operate(call, "a merge", work)


@command("worktree leave", "Open a session in the project's own folder, beside this one")
async def leave(call: Invocation) -> Result:
    _own(call)
    return OpenBeside(in_project=True)


@command("worktree keep", "Close this session, and leave its worktree for later")
async def keep(call: Invocation) -> Result:
    tree = _own(call)
    call.bench.runs.require_idle("leave the worktree")
    return _closing(f"Kept {tree.top}, on the branch {tree.branch}. /worktree {tree.name} goes back to it.")


@command(
    "worktree discard",
    "Delete this worktree, or a named one, and its branch",
    "[NAME] [--yes]",
    aliases="remove rm",
)
async def discard(call: Invocation) -> Result:
    from amos_tui.project.worktrees import ending, making

    bench, name = call.bench, "".join(call.split_yes()[0].words(0, 1))
    trees = await making.worktrees_of(making.project_top(bench.workspace.root)) if name else {}
    if name and name not in trees:
        raise UsageError(f"There is no worktree called {name}. /worktree list shows them.")
    tree = await _at_rest(call, trees.get(name) or _own(call), "discard")
    left = await ending.unmerged(tree)
    detail = [f"Not committed: {listed(left.uncommitted)}."] * bool(left.uncommitted) + _would_go(
        call, tree, left
    )
    losing = f", with {_work(left)} not merged" * left.has_work
    if (left.has_work or detail) and not await call.confirm(
        f"Delete the worktree {tree.name}{losing}?", "\n\n".join(detail)
    ):
        return Text(text="Nothing changed.")

    async def work() -> Result:
        last = await _remove(call, tree)
        way_back = f" For now, this brings its work back: git branch {tree.branch} {last[:12]}"
        text = f"Deleted the worktree {tree.name}.{way_back * left.has_work}"
        return _closing(text) if tree == bench.workspace.worktree else Text(text=text)

    return await _operate(call, "a worktree's removal", work)


def _own(call: Invocation) -> Worktree:
    if not (tree := call.bench.workspace.worktree):
        raise UsageError(
            "This session is not in a worktree. /worktree NAME opens one, and /worktree lists them."
        )
    return tree


async def _at_rest(call: Invocation, tree: Worktree, to: str) -> Worktree:
    """The worktree, if nothing else can be writing to it."""
    bench = call.bench
    bench.runs.require_idle(f"{to} the worktree")
    beside = any(other.workspace.worktree == tree for other in bench.neighbours)
    if beside or bench.session.read_only or await open_in(bench.session, tree.top):
        raise UsageError(f"Another session is open in that worktree. Close it before you {to} the worktree.")
    return tree


async def _operate(call: Invocation, name: str, work: Callable[[], Awaitable[Result]]) -> Result:
    return await call.bench.runs.operate(name, work) or STOPPED


async def _remove(call: Invocation, tree: Worktree) -> str:
    from amos_tui.project.worktrees import ending

    if tree == (bench := call.bench).workspace.worktree:
        await bench.feature(Shell).jobs.end_those_of(bench.session, "stopped as its worktree was removed")
    return await ending.remove(tree)


def _closing(text: str) -> Result:
    return CloseSession(farewell=text, headless=Text(text=text))


def _work(left: "Unmerged") -> str:
    counts = {"commit": left.commits, "changed file": len(left.uncommitted)}
    return " and ".join(plural(count, what) for what, count in counts.items() if count) or "nothing"


def _would_go(call: Invocation, tree: Worktree, left: "Unmerged") -> list[str]:
    """Sentences on what removing the worktree would end, besides its work in git."""
    jobs = call.bench.feature(Shell).jobs.running if tree == call.bench.workspace.worktree else []
    private = "These are ignored or private, so they are not committed, and would go with the worktree"
    return [
        *[f"{private}: {listed(left.outside_git)}."] * bool(left.outside_git),
        *(f"This job would be stopped: {one_line(job.process.command)}" for job in jobs),
    ]
