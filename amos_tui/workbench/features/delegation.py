"""The delegate tool: sub-agents with windows of their own, which run together within their parent's permissions."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace
from pydantic import Field

from amos_tui.agent.recovery import call_report
from amos_tui.agent.run import Run
from amos_tui.agent.spec import RunSpec
from amos_tui.context.prefix import Instruction
from amos_tui.project.agents import MAX_DESCRIPTION, NamedAgent
from amos_tui.schema.cancellation import to_completion
from amos_tui.schema.errors import BlockedError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Changed, ToolOutput
from amos_tui.schema.messages import Prompt
from amos_tui.schema.models import Route
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.tokens import estimate_text
from amos_tui.session.journal import Session
from amos_tui.session.opening import sub_run
from amos_tui.tools.builtin.stores import store_tools
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, Unlisted, tool
from amos_tui.tools.toolbox import Toolbox
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature, RunRequest
from amos_tui.workbench.features.connections import Connections
from amos_tui.workbench.features.jobs import Shell
from amos_tui.workbench.features.memory import DelegateStores, Memory
from amos_tui.workbench.features.named_agents import NamedAgents
from amos_tui.workbench.features.routing import Routing
from amos_tui.workbench.sub_agents.definition import route_for, tools_left_out
from amos_tui.workbench.sub_agents.progress import progress_of
from amos_tui.workbench.sub_agents.shared_files import SharedFiles

NAME = "delegate"
ROOMY_WINDOW = 64_000  # from this size the tool is offered whole, and below it listed in a few words
LIST_SHARE = 0.01  # of the window, beyond which the agents' descriptions are shortened
_DESCRIPTION = (
    "Give a self-contained task to a sub-agent with a fresh context, and get its answer. Use it for searches and "
    "reading whose details you don't need. It sees only the task and the pinned notes. Its evidence is yours to read. "
    "Up to 8 calls of one reply run together. `agent` is optional:"
)
_ROLE = (
    "You are a delegate: another agent gave you this one task, and the user does not read your words. That agent "
    "gets only your last answer, so make it a complete report: what you found or changed, with paths, and what is left."
)
_READ_ONLY = "You can only read: an edit, or a command that changes something, is refused."


class Delegate(Arguments):
    task: str = Field(min_length=1)
    agent: str = ""
    description: Unlisted[str] = ""


class Delegation(Feature):
    """Offers the `delegate` tool, and runs its sub-agents."""

    def __init__(
        self,
        bench: Workbench,
        agents: NamedAgents,
        shell: Shell,
        memory: Memory,
        routing: Routing,
        connections: Connections,
    ) -> None:
        super().__init__(bench)
        self._agents, self._shell, self._memory = agents, shell, memory
        self._routing, self._connections = routing, connections
        self.running: dict[str, Session] = {}  # the sub-agents at work, by their id
        self._offered = lru_cache(maxsize=2)(self._with_agents)

    def tools(self) -> Iterable[Tool]:
        return (self._tool,)

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if spec.toolbox.tools.get(NAME) is self._tool:
            agents = tuple(self._agents.agents.values())
            spec.toolbox.tools[NAME] = self._offered(agents, spec.route.target.window)

    @cached_property
    def _tool(self) -> Tool:
        return tool(NAME, _DESCRIPTION, Delegate, deferred="hand a task to a sub-agent")(self._prepare)

    @cached_property
    def _files(self) -> SharedFiles:
        return SharedFiles(self.bench.workspace)

    def _with_agents(self, agents: tuple[NamedAgent, ...], window: int) -> Tool:
        lists = (
            "".join(f"\n- {agent.name}: {one_line(agent.description, length)}" for agent in agents)
            for length in (MAX_DESCRIPTION, 250, 80)
        )
        names = " " + ", ".join(agent.name for agent in agents)
        listed = next((text for text in lists if estimate_text(text) <= window * LIST_SHARE), names)
        return replace(self._tool, description=_DESCRIPTION + listed, deferred=window < ROOMY_WINDOW)

    async def _prepare(self, arguments: Delegate, context: ToolContext) -> Action:
        parent, agent = context.session, await self._agents.chosen(arguments.agent)
        summary = (f"{agent.name}: " if agent else "") + (arguments.description or arguments.task)
        child, calls = sub_run(parent, one_line(parent.clean_text(summary), 80)), list[ToolFinished]()

        def show_progress(signal: object) -> None:
            if isinstance(signal, Logged) and isinstance(signal.event, ToolFinished):
                calls.append(signal.event)
                if signal.event.diff:
                    parent.channel.publish(Changed(topic="files"))
            if line := progress_of(child, signal, len(calls)):
                parent.channel.publish(ToolOutput(call_id=context.call_id, tail=line))

        async def run() -> ToolResult:
            route, why_not = await self._route(agent, parent)
            child.channel.subscribe(show_progress)
            self.running[child.id] = child
            try:
                result = await Run(
                    child, self._spec(child, route, agent), Prompt(text=arguments.task)
                ).execute()
            finally:
                del self.running[child.id]
                # Nobody would hear of its jobs any more.
                await to_completion(self._shell.jobs.end_those_of(child, "stopped as the delegate ended"))
            report = "\n\n".join(
                filter(None, [result.text, result.reason, call_report(calls) if calls else ""])
            )
            if result.status == "blocked":
                raise BlockedError(f"The sub-agent is blocked. {report}", result.reason.partition("\n")[2])
            edited = (context.workspace.show(Path(path)) for call in calls if call.diff for path in call.seen)
            changed = tuple(dict.fromkeys([*edited, *(name for call in calls for name in call.changed)]))
            detail = f"{plural(len(calls), 'call')}, {child.state.spend.label}"
            return ToolResult(
                content=report,
                outcome=Outcome(status="succeeded" if result.status == "done" else "failed", detail=detail),
                notice=why_not and f"It ran on {route.target.model}. {why_not}",
                requested_range=True,
                changed=changed,
            )

        def so_far() -> ToolResult:
            return ToolResult(content=f"The delegate was stopped before it answered.\n{call_report(calls)}")

        # It changes nothing itself: each of the sub-agent's calls is judged, and gets a receipt, on its own.
        return Action(summary=summary, effect="read", run=run, partial=so_far, sub_run=child.id)

    async def _route(self, agent: NamedAgent | None, parent: Session) -> tuple[Route, str]:
        parents = parent.state.route or self.bench.spec().route
        if not agent:
            return parents, ""

        def choose() -> tuple[Route, str]:
            return route_for(agent, parents, self._routing.router())

        await self._connections.learn_window(choose()[0].target, load=True)
        return choose()

    def _spec(self, child: Session, route: Route, agent: NamedAgent | None) -> RunSpec:
        spec, stores = (
            self.bench.spec(RunRequest(route=route)),
            DelegateStores(child, self._memory.memory_store),
        )
        own = {each.name: each for each in store_tools(stores)}
        tools = (own.get(t.name, t) if t.source == "built-in" else t for t in spec.toolbox.tools.values())
        left_out = tools_left_out(agent, spec.toolbox.tools) if agent else set()
        spec.toolbox = Toolbox(tools, set(spec.toolbox.loaded), spec.toolbox.why_absent).without(
            {NAME, *left_out}
        )
        spec.instructions.append(Instruction(name="instructions", text=_ROLE))
        spec.state_messages.pop("data", None)  # selected from the parent's whiteboard
        stores.add_state_messages(spec)
        spec.hooks.append(self._files)
        spec.write_turn = self._files.turn
        # The user talks to the parent, and git may have moved on since it was asked.
        situation = spec.situation
        spec.situation = lambda: {topic: line for topic, line in situation().items() if topic == "mode"}
        if agent:
            spec.instructions.append(Instruction(name=f"agent {agent.name}", text=agent.prompt))
        if agent and agent.read_only:
            spec.permissions, spec.situation = spec.permissions.read_only(), lambda: {"mode": _READ_ONLY}
        return spec
