"""What a workbench has loaded of the user's and the project's set-up, and what it found but does not use."""

from collections.abc import Iterator

from amos_tui.schema.text import plural, short_count
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.extension import Extension
from amos_tui.workbench.features.claude_rules import ClaudeRules
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.instruction_files import InstructionFiles
from amos_tui.workbench.features.mcp import Mcp
from amos_tui.workbench.features.named_agents import NamedAgents
from amos_tui.workbench.features.skills import Skills

EXTENSIONS: tuple[type[Extension], ...] = (ClaudeRules, InstructionFiles, Skills, CustomCommands, NamedAgents)


def loaded(bench: Workbench) -> Iterator[str]:
    for name in (files := bench.feature(InstructionFiles)).texts:
        yield f"{name}: {short_count(files.tokens(name))} tokens"
    if (skills := bench.feature(Skills)).skills:
        yield f"{plural(len(skills.skills), 'skill')}: up to {short_count(skills.tokens)} tokens"
    if commands := bench.feature(CustomCommands).commands:
        yield f"{plural(len(commands), 'command')}: no tokens until one is used"
    if agents := bench.feature(NamedAgents).own:
        yield f"{plural(len(agents), 'agent')}: a line each, in the delegate tool"
    if (imported := bench.feature(Mcp).imported).answer and imported.servers:
        yield f"{plural(len(imported.servers), 'MCP server')} of Claude Code or Codex: /mcp shows their tokens"
    for name, count in bench.feature(ClaudeRules).counts.items():
        yield f"{name}: {plural(count, 'permission rule')}"


async def unused(bench: Workbench) -> list[str]:
    await (imported := bench.feature(Mcp).imported).look()
    servers = f"other agents' MCP servers ({', '.join(imported.servers)}), until /mcp import"
    return [*bench.feature(ClaudeRules).unused, *[servers] * bool(imported.servers and not imported.answer)]
