"""What AMOS is made of: its features in order, and the packages that declare its commands."""

from collections.abc import Callable, Sequence

from amos_tui.addons.astra.feature import Astra
from amos_tui.addons.routines.feature import Routines
from amos_tui.addons.runtimes.feature import Runtimes
from amos_tui.addons.workers.feature import Workers
from amos_tui.schema.discovery import modules_of
from amos_tui.schema.launch import Launch
from amos_tui.schema.live import Channel
from amos_tui.schema.ports import Interaction
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import Feature
from amos_tui.workbench.features.active_prompt import ActivePrompt
from amos_tui.workbench.features.assembly import Assembler
from amos_tui.workbench.features.basics import Basics
from amos_tui.workbench.features.claude_rules import ClaudeRules
from amos_tui.workbench.features.connections import Connections
from amos_tui.workbench.features.context import Context
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.custom_tools import CustomTools
from amos_tui.workbench.features.delegation import Delegation
from amos_tui.workbench.features.drafts import Drafts
from amos_tui.workbench.features.env_secrets import EnvSecrets
from amos_tui.workbench.features.evidence import Evidence
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.features.instruction_files import InstructionFiles
from amos_tui.workbench.features.jobs import Shell
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.live_tool_switch import LiveToolSwitch
from amos_tui.workbench.features.loop import Loop
from amos_tui.workbench.features.mcp import Mcp
from amos_tui.workbench.features.memory import Memory
from amos_tui.workbench.features.named_agents import NamedAgents
from amos_tui.workbench.features.neighbours import Neighbours
from amos_tui.workbench.features.own_mode import OwnMode
from amos_tui.workbench.features.own_model import OwnModel
from amos_tui.workbench.features.planning import Planning
from amos_tui.workbench.features.presets import Presets
from amos_tui.workbench.features.result_schema import ResultSchema
from amos_tui.workbench.features.routing import Routing
from amos_tui.workbench.features.situation import Situation
from amos_tui.workbench.features.skills import Skills
from amos_tui.workbench.features.switches import Switches
from amos_tui.workbench.features.task import Tasks
from amos_tui.workbench.features.trust import Trust
from amos_tui.workbench.features.undo import Undo
from amos_tui.workbench.features.user_hooks import UserHooks
from amos_tui.workbench.features.user_shell import UserShell
from amos_tui.workbench.features.web import Web
from amos_tui.workbench.shared import Shared

COMMAND_PACKAGES = (
    "amos_tui.commands.families",
    "amos_tui.addons.astra.commands",
    "amos_tui.addons.routines.commands",
    "amos_tui.addons.runtimes.commands",
    "amos_tui.addons.workers.commands",
)
VIEW_PACKAGES = ("amos_tui.addons.workers.views",)  # the add-ons' own, whose keys can be remapped too


def new_workbench(
    launch: Launch,
    interaction: Interaction,
    channel: Channel | None = None,
    shared: Shared | None = None,
    make_features: Callable[[Workbench], Sequence[Feature]] | None = None,
) -> Workbench:
    """A workbench for one session, which `async with` opens. Pass another's `shared` to work beside it."""
    shared, channel = shared or Shared(launch), channel or Channel()
    return Workbench(shared, launch, interaction, channel, make_features or features, COMMAND_PACKAGES)


def load_commands() -> None:
    """Declare every built-in command, for a caller that has no workbench."""
    for package in COMMAND_PACKAGES:
        modules_of(package)


def features(bench: Workbench) -> list[Feature]:
    """Build a workbench's features, in order.

    Every hook runs down this list, so a later feature has the last word on tools and on a run's spec.
    """
    env_secrets, trust, shell = EnvSecrets(bench), Trust(bench), Shell(bench)
    presets, limits, memory, tasks = Presets(bench), Limits(bench), Memory(bench), Tasks(bench)
    switches, schemas, helpers = Switches(bench), ResultSchema(bench), Helpers(bench, limits)
    routing, connections, agents = Routing(bench), Connections(bench), NamedAgents(bench, trust)
    return [
        # Secrets are known before anything is stored, and what follows reads only what trust has approved.
        env_secrets,
        trust,
        ClaudeRules(bench, trust),
        # A small model reaches for the first tool that it is offered, and the shell can do anything.
        shell,
        # Instructions are sent in this order, the general before the particular.
        Basics(bench),
        Situation(bench),
        ActivePrompt(bench, trust),
        InstructionFiles(bench, trust),
        Evidence(bench),
        Web(bench),
        presets,
        OwnModel(bench),
        OwnMode(bench),
        # The route is chosen before whatever depends on the model. Its gate comes before that of the caps,
        # so a request that local-only refuses reserves nothing.
        routing,
        # Its clock is the outermost hook of a run, so that it also times the others.
        limits,
        Skills(bench, trust, switches),  # the list is sized to the route's window
        memory,
        Assembler(bench, memory),  # it replaces the whiteboard's state message
        CustomCommands(bench, trust),
        agents,
        Delegation(bench, agents, shell, memory, routing, connections),  # its list is sized to the window too
        Drafts(bench),
        helpers,
        # A call is refused for being disabled or repeated before the user's hooks are troubled with it.
        LiveToolSwitch(bench),
        Loop(bench, trust),
        Planning(bench),
        schemas,
        tasks,
        Undo(bench),
        Neighbours(bench),
        UserShell(bench, shell, env_secrets),  # it closes before the shell, whose jobs it starts
        UserHooks(bench, trust),
        # A server's tools, and then the user's own, may replace built-in ones.
        Mcp(bench, trust, switches),
        CustomTools(bench, trust),
        Context(bench, presets, helpers, memory),  # it prices the cache of the chosen route
        connections,  # it asks the server of that route for its window
        switches,  # it removes from all the instructions and tools above
        # The add-ons. --runtime-resume may change the session, which needs all of the above started.
        Astra(bench),
        Routines(bench, limits, memory, tasks, trust, helpers),
        Runtimes(bench, limits, schemas),
        Workers(bench),  # in a worker's session its runner and its spec replace any other
    ]
