"""The part of a request that comes before the conversation: instructions and tools."""

import json
from collections.abc import Sequence
from functools import lru_cache

from amos_tui.schema.messages import ToolSchema
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Value

TOOLS = "tools"
_estimate = lru_cache(maxsize=512)(estimate_text)


class Instruction(Value):
    """One named part of the instructions."""

    name: str  # its row on the bar, such as "instructions" or "AGENTS.md"
    text: str

    @property
    def tokens(self) -> int:
        """Its estimated size, with the blank line that parts it from the next."""
        return _estimate(self.text) + 2


class RequestPrefix(Value):
    """The instructions and tool schemas of a request, with a token estimate for each part."""

    text: str
    tools: Sequence[ToolSchema]
    estimates: dict[str, int]

    @property
    def estimate(self) -> int:
        return sum(self.estimates.values())


def build_prefix(instructions: Sequence[Instruction], tools: Sequence[ToolSchema]) -> RequestPrefix:
    estimates = {TOOLS: sum(map(estimate_tool, tools))}
    for part in instructions:
        estimates[part.name] = estimates.get(part.name, 0) + part.tokens
    return RequestPrefix(
        text="\n\n".join(part.text for part in instructions), tools=tools, estimates=estimates
    )


def estimate_tool(tool: ToolSchema) -> int:
    return 16 + _estimate(f"{tool.name} {tool.description} {json.dumps(tool.parameters)}")
