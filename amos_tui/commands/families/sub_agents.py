"""/subagents."""

from amos_tui.commands.intents import OpenSubAgents
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table
from amos_tui.config.other_agents import shown
from amos_tui.project.agents import SHIPPED, NamedAgent
from amos_tui.schema.text import one_line
from amos_tui.workbench.features.named_agents import NamedAgents
from amos_tui.workbench.sub_agents.listing import sub_agents


@command(
    "subagents", "List the named agents that the model can delegate to", aliases="sub-agents", group="Tools"
)
async def agents(call: Invocation) -> Result:
    await (named := call.bench.feature(NamedAgents)).refresh()

    def row(agent: NamedAgent) -> tuple[str, ...]:
        source = "AMOS" if agent.path.parent == SHIPPED else shown(agent.path, call.bench.workspace.root)
        return agent.name, one_line(agent.description, 120), agent.route or agent.model, source

    how = "A Markdown file in .amos/agents adds one. /subagents runs shows those that have run."
    return Table(
        title="Agents",
        columns=("agent", "what it does", "route or model", "from"),
        rows=list(map(row, named.agents.values())),
        note="\n".join([*named.problems, how]),
    )


@command("subagents runs", "Look into each sub-agent's conversation, window and cost")
async def runs(call: Invocation) -> Result:
    rows = [
        (each.info.id, each.status, each.cost, each.info.title)
        for each in await sub_agents(call.bench.session)
    ]
    note = "" if rows else "No sub-agent has run in this session."
    return OpenSubAgents(
        headless=Table(title="Sub-agents", columns=("id", "state", "cost", "task"), rows=rows, note=note)
    )
