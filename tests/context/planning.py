"""The planner alone: events are folded straight into a state, with no store and no model."""

from amos_tui.context.algorithmic import fold
from amos_tui.context.budget import measure
from amos_tui.context.prefix import Instruction, build_prefix
from amos_tui.context.revision import Revision
from amos_tui.context.state_messages import due_state_messages
from amos_tui.context.timing import CachePrices, fold_trigger, next_fold
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.conversation import ModelReplied, RunEnded, RunStarted, UserSaid
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Message, ToolCall
from amos_tui.schema.models import Target
from amos_tui.schema.outcomes import Outcome
from amos_tui.state.session import SessionState


class Planner:
    def __init__(self, window, strategy=fold):
        self.state, self.strategy = SessionState(), strategy
        self.prefix = build_prefix([Instruction(name="instructions", text="rule " * 1200)], [])
        self.target = Target(
            connector="c",
            vendor="custom",
            api="chat",
            base_url="",
            model="m",
            window=window,
            window_source="configured",
        )
        self.evidence = self.folds = 0
        self.archives = []
        self.pins = ""

    @property
    def budget(self):
        return measure(self.state.window, self.prefix, self.target)

    @property
    def items(self):
        return list(self.state.window.items.values())

    def apply(self, *events):
        for event in events:
            self.state.apply(Logged(seq=self.state.seq + 1, at=0, event=event))

    def begin(self, text):
        self.apply(RunStarted(route=None, mode="auto"), UserSaid(text=text))

    def answer(self, text):
        self.apply(ModelReplied(message=Message(role="assistant", text=text)), RunEnded(status="done"))

    def step(self, *sizes, said="", recorded=True, file=None):
        calls = tuple(
            ToolCall(id=f"c{self.state.seq}_{n}", name="bash", arguments="{}") for n in range(len(sizes))
        )
        self.apply(ModelReplied(message=Message(role="assistant", text=said, calls=calls)))
        for call, size in zip(calls, sizes, strict=True):
            self.evidence += recorded
            self.apply(
                ToolFinished(
                    call_id=call.id,
                    tool="bash",
                    summary="make test",
                    effect="read",
                    outcome=Outcome(),
                    text=f"{call.id} " + "word " * size,
                    evidence=self.evidence if recorded else None,
                    seen={file: "version"} if file else {},
                )
            )

    def plan(self):
        """What the loop does before each request."""
        self.apply(*due_state_messages(self.state.window, {"task": self.pins}))
        if trigger := fold_trigger(self.state, self.budget, self.target, CachePrices(), 0):
            self.fold()
        return trigger

    @property
    def next_fold(self):
        return next_fold(self.state, self.budget, self.target, CachePrices(), 0, "eager")

    def fold(self, **options):
        revision = Revision(self.state.window, self.budget, self.evidence + 1)
        self.strategy(revision, self.state, **options)
        if revision.total < revision.before:
            self.evidence, self.folds = self.evidence + 1, self.folds + 1
            self.archives.append(revision.archive_text())
            self.apply(revision.edit("test", ""))
            assert self.budget.total == revision.total
