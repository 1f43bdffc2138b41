"""What the guide says, and what the scripted model does. It reads real results, and goes by them."""

import re
from collections.abc import Callable, Generator

from amos_tui.schema.values import Json, Value
from amos_tui.session.journal import Session

PIN = "Never change the signature of total()."
_CHECK = {"command": "python3 check.py"}
_DEPLOY = {"command": "sh deploy.sh", "timeout": 2000}
OFF_SCRIPT = (
    "I am a script, so I know only the tour's own lines. Everything around me is real, though: try `/help`, "
    "`!ls` or the F keys. The next line of the tour is waiting below."
)


class Move(Value):
    """One reply of the scripted model: its text, and at most one tool call."""

    text: str
    tool: str = ""  # none ends the turn
    arguments: Json | None = None


Scene = Generator[Move, str, None]  # it is sent each tool's result


class Step(Value):
    """One step of the tour: what the guide says, the line to send, and the model's scene."""

    promise: str
    invitation: str
    line: str  # put in the composer
    afterwards: str
    scene: Callable[[str], Scene] | None = None  # given the text of the whole request
    worked: Callable[[Session], bool] = lambda session: True


def _cite(result: str) -> str:
    found = re.search(r"\[e\d+\]", result)
    return found[0] if found else ""


def _fix(request: str) -> Scene:
    before = yield Move(text="I'll run the checks first, to see it go wrong.", tool="bash", arguments=_CHECK)
    if "120 of 120" in before:
        yield Move(text=f"All 120 invoices are right already {_cite(before)}.")
    edit = yield Move(
        text=f"`total()` always rounds to two places, and the yen has no minor unit {_cite(before)}.",
        tool="edit_file",
        arguments={"file_path": "tax.py", "old_string": "TAX), 2)", "new_string": "TAX), PLACES[currency])"},
    )
    if re.match(r"(\[e\d+\] )?(denied|failed)", edit):
        yield Move(text=f"The edit was not made {_cite(edit)}, so `tax.py` is as it was.")
    after = yield Move(text="", tool="bash", arguments=_CHECK)
    tally = re.search(r"\d+ of 120 invoices are right", after)
    yield Move(
        text=f"Totals now round to each currency's own unit {_cite(edit)}:\n\n"
        "| Currency | Places |\n|---|---|\n| EUR, USD | 2 |\n| JPY | **0** |\n\n"
        f"{tally[0] if tally else 'The checks did not run'} {_cite(after)}."
    )


def _recall(request: str) -> Scene:
    gone = "has left my window" if "invoice 1042 JPY" not in request else "is worth checking at its source"
    found = yield Move(
        text=f"That output {gone}, so I'll search the evidence rather than run anything again.",
        tool="evidence_search",
        arguments={"query": "invoice 1042 CANNOT"},
    )
    line = re.search(r"invoice 1042 JPY ([\d.]+) CANNOT", found)
    answer = f"It came to **{line[1]} JPY** {_cite(found)}." if line else "The evidence holds no such line."
    if PIN in request:
        answer += f"\n\nYour pin is still in my request, word for word:\n\n> {PIN}"
    yield Move(text=answer)


def _deploy(request: str) -> Scene:
    first = yield Move(text="Deploying.", tool="bash", arguments=_DEPLOY)
    if not (job := re.search(r"running \(job (\d+)\)", first)):
        yield Move(text=f"It did not run {_cite(first)}.")
        return
    second = yield Move(
        text="It hangs. Like many a model, I'll just try again.", tool="bash", arguments=_DEPLOY
    )
    yield Move(text="", tool="job", arguments={"action": "stop", "id": int(job[1])})
    yield Move(
        text=f"The repeat did not run {_cite(second)}, and I stopped the first try. "
        f"It may have taken effect {_cite(first)}: let's check."
    )


def _tidy(request: str) -> Scene:
    result = yield Move(text="There is a script for that.", tool="bash", arguments={"command": "sh tidy.sh"})
    if "denied" in result.partition("\n")[0]:
        yield Move(text=f"It did not run {_cite(result)}.")
    stray = (
        "The sandbox stopped it from writing"
        if "sandbox" in result
        else "With no sandbox here, it also wrote"
    )
    yield Move(
        text=f"It moved `check.py` and deleted the only deploy log. {stray} outside the project {_cite(result)}."
    )


_UNDO = "Every change can be seen and undone"
STEPS = (
    Step(
        promise="Your constraints hold",
        invitation="This is the real AMOS in a scratch folder. Only the model is a script, with made-up prices. "
        "Start by pinning a rule.",
        line=f"/pin {PIN}",
        afterwards="The pin is in the Task pane (F4), and will be in every request, word for word.",
    ),
    Step(
        promise="You see every request",
        invitation="Now for a bug. @ attaches a file, and its cost shows before you send. When the edit is "
        "proposed, read the diff and press y.",
        line="Yen invoices come out wrong. Fix @tax.py",
        afterwards="The Context pane shows what fills the window. F2 opens it, down to the exact body of each "
        "request; Esc comes back.",
        scene=_fix,
    ),
    Step(
        promise="Nothing is lost",
        invitation="Tool output is what fills a window. AMOS compacts it when that pays. Do that now, "
        "and watch the bar.",
        line="/compact",
        afterwards="One-line receipts are left in the window. The output itself stays as evidence (F3).",
    ),
    Step(
        promise="Nothing is lost",
        invitation="Ask for a detail that has just left the window.",
        line="What did invoice 1042 come to before the fix?",
        afterwards="The figure came from the evidence, with a citation that you can open.",
        scene=_recall,
    ),
    Step(
        promise="Nothing runs twice",
        invitation="This deployment will hang, and the model will want to try again. Although the command is "
        "allowed, AMOS will not start it a second time.",
        line="Deploy it.",
        afterwards="It went on as a job, and its receipt says how it ended. After kill -9 it would say “outcome "
        "unknown”, and a repeat would ask you first.",
        scene=_deploy,
        worked=lambda session: bool(session.state.last_job),
    ),
    Step(
        promise="Nothing runs twice",
        invitation="Did it take effect? ! runs a command of your own.",
        line="!cat deploys.log",
        afterwards="It did: the log has a line for each time that it ran.",
    ),
    Step(
        promise="You know which model answered, why, and what it cost",
        invitation="A rule sent the prompts without a file to the cheaper model. Each answer says so, and F5 "
        "shows the rules that were tried. Now the bill.",
        line="/spend calls",
        afterwards="Every call is listed, with its model and its cost.",
    ),
    Step(
        promise=_UNDO,
        invitation="So far AMOS has asked first. Usually it starts in edit mode, where edits run unasked, and "
        "commands too if this system has a sandbox. Switch to it.",
        line="/mode edit",
        afterwards="Shift+Tab switches modes too.",
    ),
    Step(
        promise=_UNDO,
        invitation="Now let it run a careless script.",
        line="Tidy the folder.",
        afterwards="The command's row names the files that it changed. F7 shows each diff, with the step that made it.",
        scene=_tidy,
    ),
    Step(
        promise=_UNDO,
        invitation="This folder has no git, and no backup. Take the files back to before that prompt.",
        line="/rewind 1 files --yes",
        afterwards="The log is back, and /redo would reverse that. Those are the six promises, and they hold with no "
        "configuration.",
    ),
)
NEXT = (
    "To start for real, run amos in a project of yours, with a key such as OPENAI_API_KEY or ANTHROPIC_API_KEY "
    "set, or with --base-url for a local server."
)


def next_move(prompt: str, results: list[str], request: str) -> Move:
    """The scripted model's next reply. The scene is replayed from its start, so the script keeps no state."""
    scene = next((step.scene(request) for step in STEPS if step.scene and step.line == prompt.strip()), None)
    if scene is None:
        return Move(text=OFF_SCRIPT)
    move = next(scene)
    for result in results:
        move = scene.send(result)
    return move
