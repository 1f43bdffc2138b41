"""Finding what the model is done with: the only things that leave the window merely to save cost."""

from collections.abc import Iterator

from amos_tui.schema.window import Item
from amos_tui.state.session import SessionState

SHORT_REPLY = 12  # tokens, framing included: "yes", "go ahead with the plan"
MOST_REPLIES = 3  # in a row, that still belong to the task before them


def first_turn_of_task(state: SessionState) -> int:
    """The turn in which the task in hand was set. A retry or a short reply carries that task on.

    Between runs it is the turn to come.
    """
    if not state.running:
        return state.turn + 1
    first = state.turn
    for item in reversed(state.window.items.values()):
        if item.turn < state.turn - MOST_REPLIES:
            return state.turn
        if item.kind == "attachment" or (item.kind == "user" and item.estimate > SHORT_REPLY):
            return item.turn
        first = item.turn
    return first


def superseded_reads(state: SessionState) -> set[int]:
    """The results whose every text a later result shows again."""
    shown, found = set[tuple[str, str]](), set[int]()
    for item in map(state.window.items.__getitem__, reversed(state.window.bulky)):
        if item.reads and all(read in shown or (read[0], "") in shown for read in item.reads):
            found.add(item.id)
        shown.update(item.reads)
    return found


def spent_results(state: SessionState, task_turn: int) -> Iterator[Item]:
    """The large results that the model is done with, oldest first.

    They are the output of commands and searches, superseded reads, and the reads of other tasks.
    """
    superseded = superseded_reads(state)
    for item in map(state.window.items.__getitem__, state.window.bulky):
        if not item.reads or item.turn < task_turn or item.id in superseded:
            yield item
