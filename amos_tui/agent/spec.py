"""Everything that a run depends on. Chat turns, sub-runs, workers and routines differ only here."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from msgspec import Struct, field
from msgspec.structs import replace

from amos_tui.agent.caller import Caller
from amos_tui.context.budget import Budget, measure
from amos_tui.context.prefix import Instruction, RequestPrefix, build_prefix
from amos_tui.context.state_messages import due_state_messages
from amos_tui.context.timing import CachePrices, Folding, Trigger, next_fold
from amos_tui.schema.errors import RunStatus
from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.messages import Prompt, ToolCall, ToolSchema
from amos_tui.schema.models import Route
from amos_tui.schema.ports import Interaction
from amos_tui.schema.tokens import MESSAGE_OVERHEAD, estimate_text
from amos_tui.schema.values import Value
from amos_tui.session.journal import Session
from amos_tui.tasks.view import task_view
from amos_tui.tools.permissions import Permissions
from amos_tui.tools.tool import Action
from amos_tui.tools.toolbox import Toolbox
from amos_tui.tools.workspace import Workspace


class RunResult(Value):
    """How a run ended."""

    status: RunStatus
    text: str = ""  # the last thing that the model said
    reason: str = ""  # why it is not `done`
    footnotes: str = ""  # for plain output, where a citation cannot be opened


class Hooks:
    """Points at which a feature can steer a run. Raising an AmosError ends the run with its status."""

    refusal_advice = ""  # given if a script must be told when `before_tool` refuses a call

    def around_run(self, session: Session) -> AbstractAsyncContextManager[None]:
        """Held around all the steps of a run: for state that lasts one run, or a deadline."""
        return nullcontext()

    async def before_tool(self, session: Session, call: ToolCall, action: Action) -> str | None:
        """Return a reason to refuse the call, if there is one. A hook cannot approve a call."""

    async def after_tool(
        self, session: Session, call: ToolCall, finished: ToolFinished, content: bytes
    ) -> None:
        """Called after a tool call, once its outcome is committed."""

    async def after_step(self, session: Session) -> str | None:
        """Feedback for the model, once every call of a reply has its result."""

    async def review_answer(self, session: Session, text: str) -> str | None:
        """Return feedback that sends the model back to work, or None to accept its answer."""

    def final_text(self, text: str) -> str:
        """The answer of a run that is done, as its caller gets it."""
        return text

    async def before_compaction(self, session: Session) -> None: ...

    async def after_run(self, session: Session, result: RunResult) -> None:
        """Called after a run, once its end is committed."""


Compactor = Callable[[Session, "RunSpec", Budget, Trigger], Awaitable[object]]


class RunSpec(Struct, kw_only=True):
    """The configuration of one run: its model, instructions, tools, permissions and hooks."""

    route: Route
    instructions: list[Instruction]
    toolbox: Toolbox
    permissions: Permissions
    workspace: Workspace
    interaction: Interaction
    caller: Caller
    compactor: Compactor
    max_steps: int
    cache_prices: Callable[[], CachePrices] = CachePrices
    folding: Folding = "eager"
    token_ratios: dict[str, float] = field(default_factory=dict)  # by model, from earlier sessions
    hooks: list[Hooks] = field(default_factory=list)
    state_messages: dict[str, Callable[[Session], str | None]] = field(
        default_factory=dict
    )  # topic to current view
    situation: Callable[[], dict[str, str]] = dict  # by topic, a line on how things stand now
    take_steering: Callable[[], list[Prompt]] = list
    write_turn: asyncio.Lock | None = None  # held from the preparing of a write to its receipt
    unattended: bool = False  # nobody is watching, so a call that a rule refuses makes the run "blocked"
    runner: str = "amos"

    def instructions_for(self, session: Session) -> list[Instruction]:
        """The instructions as they are sent: masked, and with the opening situation."""
        instructions = [Instruction(name=i.name, text=session.clean_text(i.text)) for i in self.instructions]
        if opening := self.opening_situation(session):
            instructions.insert(1, Instruction(name="instructions", text="\n".join(opening.values())))
        return instructions

    def prefix(self, session: Session) -> RequestPrefix:
        offered = self.toolbox.offered(self.route.target.model)
        tools: list[ToolSchema] = [session.clean(schema)[0] for schema in offered]
        return build_prefix(self.instructions_for(session), tools)

    def due_state_messages(self, session: Session) -> list[ContextAdded]:
        """The state messages to append before the next request."""
        opening, announced = self.opening_situation(session), session.state.window.state_messages
        views: dict[str, str | None] = {
            topic: line
            for topic, line in self.situation().items()
            if topic in announced or session.clean_text(line) != opening.get(topic)
        }
        views["task"] = task_view(session.task)
        views |= {topic: view(session) for topic, view in self.state_messages.items()}
        return due_state_messages(session.state.window, views, session.clean_text)

    def opening_situation(self, session: Session) -> dict[str, str]:
        """The situation that the instructions give: the first run's, so that the cached prefix holds.

        Changes come as state messages. So does plan mode, which is meant to end, and must not linger in the
        instructions.
        """
        if session.state.situation:
            return session.state.situation
        passing = "mode" if self.permissions.mode == "plan" else None
        return {
            topic: session.clean_text(line) for topic, line in self.situation().items() if topic != passing
        }

    def forecast(self, session: Session, pending: dict[str, int] | None = None) -> Budget:
        """The budget, with the size at which the next fold is expected."""
        budget, target = self.budget(session, pending), self.route.target
        expected = next_fold(session.state, budget, target, self.cache_prices(), time.time(), self.folding)
        return replace(budget, next_fold=expected)

    def budget(self, session: Session, pending: dict[str, int] | None = None) -> Budget:
        """The size of the next request, if it were sent now. It changes nothing."""
        due = sum(
            estimate_text(state_message.text) + MESSAGE_OVERHEAD
            for state_message in self.due_state_messages(session)
        )
        waiting = {"task and notes": due} | (pending or {})
        return measure(
            session.state.window, self.prefix(session), self.route.target, waiting, self.token_ratios
        )
