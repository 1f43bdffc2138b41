"""The delegate tool: a sub-run with a window of its own, and the parent's model and permissions."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import Field

from amos_tui.agent.recovery import call_report
from amos_tui.agent.run import Run
from amos_tui.agent.spec import RunSpec
from amos_tui.context.prefix import Instruction
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import BlockedError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import ToolOutput
from amos_tui.schema.messages import Prompt
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, plural
from amos_tui.session.journal import Session
from amos_tui.session.opening import sub_run
from amos_tui.tools.builtin.stores import store_tools
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool
from amos_tui.tools.toolbox import Toolbox
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.jobs import Shell
from amos_tui.workbench.features.memory import DelegateStores, Memory

NAME = "delegate"
_DESCRIPTION = (
    "Give a self-contained task to a sub-agent with a fresh context, and get its answer. Use it for searches and "
    "reading whose details you don't need. It sees only the task and the pinned notes. Its evidence is yours to read."
)
_ROLE = (
    "You are a delegate: another agent gave you this one task, and the user does not read your words. That agent "
    "gets only your last answer, so make it a complete report: what you found or changed, with paths, and what is left."
)


class Delegate(Arguments):
    task: str = Field(min_length=1)


class Delegation(Feature):
    """Offers the `delegate` tool, and runs its sub-runs."""

    def __init__(self, bench: Workbench, shell: Shell, memory: Memory) -> None:
        super().__init__(bench)
        self._shell = shell
        self._memory = memory

    def tools(self) -> Iterable[Tool]:
        return (self._tool,)

    @cached_property
    def _tool(self) -> Tool:
        return tool(NAME, _DESCRIPTION, Delegate, deferred="hand a task to a sub-agent")(self._prepare)

    async def _prepare(self, arguments: Delegate, context: ToolContext) -> Action:
        child, calls = sub_run(context.session, one_line(arguments.task, 60)), list[ToolFinished]()

        def show_progress(signal: object) -> None:
            if isinstance(signal, Logged) and isinstance(signal.event, ToolFinished):
                calls.append(signal.event)
                tail = "\n".join(call.receipt for call in calls[-6:])
                context.session.channel.publish(ToolOutput(call_id=context.call_id, tail=tail))

        async def run() -> ToolResult:
            child.channel.subscribe(show_progress)
            try:
                result = await Run(
                    child, self._spec_for(child, context.session), Prompt(text=arguments.task)
                ).execute()
            finally:  # nobody would hear of its jobs any more
                await to_completion(self._shell.jobs.end_those_of(child, "stopped as the delegate ended"))
            report = "\n\n".join(
                filter(None, [result.text, result.reason, call_report(calls) if calls else ""])
            )
            if result.status == "blocked":
                raise BlockedError(f"The sub-run is blocked. {report}", result.reason.partition("\n")[2])
            changed = tuple(dict.fromkeys(name for call in calls for name in call.changed))
            detail = f"{plural(len(calls), 'call')}, {child.state.spend.label}"
            outcome = Outcome(status="succeeded" if result.status == "done" else "failed", detail=detail)
            return ToolResult(content=report, outcome=outcome, requested_range=True, changed=changed)

        def so_far() -> ToolResult:
            return ToolResult(content=f"The delegate was stopped before it answered.\n{call_report(calls)}")

        # It changes nothing itself: each of the sub-run's calls is judged, and gets a receipt, on its own.
        return Action(
            summary=arguments.task, effect="read", alone=True, run=run, partial=so_far, sub_run=child.id
        )

    def _spec_for(self, child: Session, parent: Session) -> RunSpec:
        spec, stores = self.bench.spec(), DelegateStores(child, self._memory.memory_store)
        own = {each.name: each for each in store_tools(stores)}
        tools = (own.get(t.name, t) if t.source == "built-in" else t for t in spec.toolbox.tools.values())
        spec.route = parent.state.route or spec.route
        spec.toolbox = Toolbox(tools, set(spec.toolbox.loaded)).without({NAME})
        spec.instructions.append(Instruction(name="instructions", text=_ROLE))
        spec.state_messages.pop("data", None)  # selected from the parent's whiteboard
        stores.add_state_messages(spec)
        situation = (
            spec.situation
        )  # the user talks to the parent, and git may have moved on since it was asked
        spec.situation = lambda: {topic: line for topic, line in situation().items() if topic == "mode"}
        return spec
