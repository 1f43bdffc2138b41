"""The default compaction: lossless, and without a model call.

What leaves, in order: steps of finished tasks; superseded reads and old command output; older answers;
the files read for the task in hand; and last the user's own words. It stops at its aim.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from amos_tui.context.index import extend_index
from amos_tui.context.revision import Revision, pinned
from amos_tui.context.spent import MOST_REPLIES, SHORT_REPLY, first_turn_of_task, spent_results
from amos_tui.context.stubs import drop_stale_state_messages, mask, replace_with_receipts
from amos_tui.context.timing import KEPT_STEPS
from amos_tui.evidence.capture import leading
from amos_tui.schema.window import Item
from amos_tui.state.session import SessionState

AIM = 0.65  # of the capacity, so that one fold makes room for many steps
TASK_AIM = 0.78  # what the task in hand needs leaves only down to this
RECEIPTS_SHARE = 0.2
FRESH_STEPS = 3  # a command's output is not old before this many more
WORDS_SHARE = 0.5  # of the room for the conversation: what the user's earlier words may fill
LONG_MESSAGE = 200  # tokens; a standing rule is shorter, and a paste longer
SHORTEST_PREVIEW = 60  # tokens of a new result
_MARKER_TOKENS = 30


def fold(revision: Revision, state: SessionState, *, thorough: bool = False) -> None:
    """Compact the revision in place.

    `thorough` leaves only the last step whole, however much room there is.
    """
    folding, budget = _Fold(revision, state), revision.budget
    drop_stale_state_messages(revision)
    folding.spent(state.step - (1 if thorough else KEPT_STEPS))
    if thorough:
        folding.results(aim=0)
    if budget.total > budget.threshold:
        folding.make_room()


class _Fold:
    def __init__(self, revision: Revision, state: SessionState) -> None:
        self._revision, self._state = revision, state
        self._task_turn = first_turn_of_task(state)
        self._spent = list(spent_results(state, self._task_turn))
        # The results of a reply are unseen until the next one comes.
        self._seen_through = state.step - 1

    def make_room(self) -> None:
        revision, budget, state = self._revision, self._revision.budget, self._state
        aim, task_aim = budget.capacity * AIM, budget.capacity * TASK_AIM
        self._finished_steps(self._seen_through, aim)
        self._mask((item for item in self._spent if item.step <= state.step - FRESH_STEPS), aim)
        self._bound_receipts()
        self._move(self._older_talk(), aim)
        self._bound_words(aim)
        self._mask((item for item in self._spent if item.reads and item.step <= self._seen_through), task_aim)
        self._move(self._idle_steps(), task_aim)
        self.results(task_aim)
        for groups in (self._steps_of_task, self._latest_answers):
            self._move(groups(), task_aim if revision.total > budget.threshold else budget.threshold)
        self._cut_latest()
        self._move(([item] for item in self._words_in_order()), budget.threshold)
        self._cut_latest(to_the_bone=True)
        self._move(([item] for item in self._words() if item.turn < state.turn), budget.capacity)

    def spent(self, through_step: int) -> None:
        """Fold all that the model is done with, up to a step. The cache breaks anyway, so none is spared."""
        self._finished_steps(through_step, aim=0)
        self._mask((item for item in self._spent if item.step <= through_step), aim=0)

    def results(self, aim: float) -> None:
        """Mask the results that the model has seen, oldest first, down to `aim`.

        The last read stays unless it is in the way.
        """
        revision, threshold = self._revision, self._revision.budget.threshold
        seen = [i for i in revision.ordered() if i.kind == "result" and i.step <= self._seen_through]
        last = [item for item in seen if item.reads and not item.folded][-1:] if aim else []
        self._mask((item for item in seen if item not in last), aim)
        self._mask(last, threshold)

    def _mask(self, items: Iterable[Item], aim: float) -> None:
        for item in items:
            if self._revision.total > aim and (current := self._revision.items.get(item.id)):
                mask(self._revision, current)

    def _move(self, groups: Iterable[Sequence[Item]], aim: float) -> None:
        """Move groups to evidence until the total is down to `aim`, leaving only a line in the index."""
        revision, moved = self._revision, list[Item]()
        for group in groups:
            if revision.total > aim and not pinned(group):
                moved += group
                for item in group:
                    revision.archive(item)
        if moved:
            extend_index(revision, moved)

    def _finished_steps(self, through_step: int, aim: float) -> None:
        """Replace the steps of finished tasks with receipts. Adjacent steps share one list."""
        revision = self._revision

        def finished(group: list[Item]) -> bool:
            first = group[0]
            return (
                first.kind == "step"
                and first.step <= through_step
                and first.turn < self._task_turn
                and not pinned(group)
            )

        for leaves, groups in groupby(revision.groups(), finished):
            leaving, total = list[Item](), revision.total
            for group in groups if leaves else ():
                if total > aim:
                    leaving += group
                    total -= sum(map(revision.size, group))
            replace_with_receipts(revision, leaving)

    def _bound_receipts(self) -> None:
        """Move the oldest receipts to evidence once they exceed their share.

        Left to grow, they would crowd the work out of a small window.
        """
        revision = self._revision
        groups = sorted([*self._receipt_lists(), *self._idle_steps()], key=lambda group: group[0].id)
        tokens = sum(revision.size(item) for group in groups for item in group)
        if tokens > (most := revision.budget.capacity * RECEIPTS_SHARE):
            self._move(groups, revision.total - tokens + most / 2)

    def _receipt_lists(self) -> list[list[Item]]:
        """The lists of receipts that may leave.

        None may beside a summary, since they are the check on what it claims.
        """
        items = self._revision.ordered()
        summarised = any(item.kind == "summary" for item in items)
        return [[item] for item in items if item.kind == "receipts" and not summarised]

    def _steps_of_task(self) -> list[list[Item]]:
        groups = self._revision.groups()
        return [g for g in groups if g[0].kind in ("step", "feedback") and g[0].step <= self._seen_through]

    def _idle_steps(self) -> list[list[Item]]:
        """Older steps of which little but the call is left."""
        return [
            group
            for group in self._steps_of_task()
            if group[0].step <= self._state.step - FRESH_STEPS
            and not any(i.reads and not i.folded for i in group)
        ]

    def _older_talk(self) -> list[list[Item]]:
        """All that is left of earlier tasks, but for the user's words and the answer that they last read."""
        spared = {item.id for group in self._latest_answers() for item in group}
        return [
            [item]
            for item in self._revision.ordered()
            if item.kind in ("answer", "attachment", "feedback", "receipts", "summary")
            and item.turn < self._task_turn
            and item.id not in spared
        ]

    def _latest_answers(self) -> list[list[Item]]:
        """The latest answers and summaries, which the user may be replying to, such as a plan."""
        kept = (i for i in self._revision.ordered() if i.turn >= self._task_turn - 1)
        answers = [[item] for item in kept if item.kind in ("answer", "summary")]
        # Providers refuse a request that ends on nothing, or on the model's own words.
        return [group for group in answers if group[0].id != max(self._revision.items)]

    def _words(self) -> list[Item]:
        return [item for item in self._revision.ordered() if item.kind == "user"]

    def _words_in_order(self) -> list[Item]:
        """The user's earlier messages, long ones first. The latest few and the task's statement stay."""
        words = self._words()
        statement = [item for item in words if item.estimate > SHORT_REPLY][-1:]
        earlier = [i for i in words[:-MOST_REPLIES] if i.turn < self._state.turn and i not in statement]
        return sorted(earlier, key=lambda item: item.estimate < LONG_MESSAGE)

    def _bound_words(self, aim: float) -> None:
        """Move the user's earlier messages to evidence once they exceed their share.

        Without a bound they would in time leave a small window no room to work in.
        """
        revision, earlier = self._revision, self._words_in_order()
        fixed = revision.total - sum(revision.size(i) for i in revision.ordered() if i.kind != "briefing")
        tokens, most = sum(map(revision.size, earlier)), (revision.budget.threshold - fixed) * WORDS_SHARE
        if tokens > most:
            self._move(([item] for item in earlier), max(aim, revision.total - tokens + most * 2 / 3))

    def _cut_latest(self, *, to_the_bone: bool = False) -> None:
        """Shorten what the model has yet to see, largest first. It sees at least the start of each result."""
        revision, budget, state = self._revision, self._revision.budget, self._state
        limit = budget.threshold
        for item in revision.ordered():
            if item.kind == "attachment" and item.step <= self._seen_through and revision.total > limit:
                mask(revision, item)
        latest = [i for i in revision.ordered() if i.kind in ("result", "attachment") and not i.folded]
        latest.sort(key=revision.size)
        room = limit - revision.total + sum(map(revision.size, latest))
        least = SHORTEST_PREVIEW if to_the_bone else budget.window // 10 // max(len(latest), 1)
        for number, item in enumerate(latest):
            if revision.total > limit:
                self._shorten(item, max(room // (len(latest) - number), least, SHORTEST_PREVIEW))
            room -= revision.size(item)
        for group in revision.groups() if to_the_bone else ():
            first = group[0]
            heavy = (
                first.kind == "step"
                and first.step == state.step
                and revision.size(first) > budget.window // 10
            )
            if heavy and revision.total > limit and not first.pinned:
                self._shorten_reply(first)

    def _shorten(self, item: Item, tokens: int) -> None:
        revision = self._revision
        if revision.size(item) <= tokens + _MARKER_TOKENS or item.pinned:
            return
        keep = (tokens - _MARKER_TOKENS) * item.estimate // revision.size(item)
        if not item.evidence:
            revision.archive(item)
        marker = f"[… cut to fit the window. The whole is in e{item.evidence or revision.archive_number} …]"
        text = f"{leading(item.message.text, max(keep - _MARKER_TOKENS, SHORTEST_PREVIEW // 2))}\n{marker}"
        if item.kind != "result":
            text += "\n</amos-attachment>"
        revision.rewrite(item, replace(item.message, text=text, images=()))
        revision.put(replace(revision.items[item.id], folded=False))  # it can still shrink to a receipt

    def _shorten_reply(self, item: Item) -> None:
        """Archive the model's own long reply and leave a stub, so that its calls' results can stay."""
        revision, message = self._revision, item.message
        revision.archive(item)
        calls = tuple(
            replace(call, arguments="{}") if len(call.arguments) > 400 else call for call in message.calls
        )
        text = f"[folded] This reply and its arguments are in e{revision.archive_number}."
        revision.rewrite(item, replace(message, text=text, calls=calls, native=None))
