"""Everything that the next request holds, one row for each thing."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from amos_tui.context.budget import COMPONENTS, Budget
from amos_tui.context.prefix import TOOLS, RequestPrefix, estimate_tool
from amos_tui.context.revision import full_text
from amos_tui.schema.messages import ToolCall
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Value
from amos_tui.schema.window import Item
from amos_tui.state.window import Window, counted_as

# The stored names, where the screen has plainer ones.
KINDS = {
    "briefing": "reminder",
    "user": "prompt",
    "step": "tool call",
    "feedback": "from AMOS",
    "index": "receipts",
}
_STATES = {"pinned": "kept", "folded": "shortened"}


class ContextRow(Value):
    """One part of the next request: a window item, an instruction, or the tools of one source."""

    id: str  # an item's number, or the name of an instruction or a tool source
    kind: str
    label: str
    tokens: int
    text: str
    state: Literal["", "pinned", "folded", "off"] = ""
    component: str = ""  # its row on the bar
    item: Item | None = None

    @property
    def kind_in_words(self) -> str:
        return KINDS.get(self.kind, self.kind)

    @property
    def state_in_words(self) -> str:
        return _STATES.get(self.state, self.state)


def _call_label(call: ToolCall) -> str:
    """Label a call by its name and first argument, which is the path or the command.

    JSON would fill the row with argument names.
    """
    first = next(iter((call.parsed() or {}).values()), call.arguments)
    return f"{call.name} {str(first)[:200]}"


def label_of(item: Item) -> str:
    if item.kind == "step":
        return one_line("; ".join(map(_call_label, item.message.calls[:5])))
    if item.kind == "receipts":
        return f"{plural(item.message.text.count(chr(10)) - 2, 'receipt')}, turn {item.turn}"
    if item.kind == "index":
        return "what moved to evidence"
    return one_line(item.label or item.message.text)


def context_row(item: Item, tokens: int) -> ContextRow:
    return ContextRow(
        id=str(item.id),
        kind=item.kind,
        label=label_of(item),
        tokens=tokens,
        text=full_text(item),
        state="pinned" if item.pinned else "folded" if item.folded else "",
        component=COMPONENTS[counted_as(item)],
        item=item,
    )


def window_items(window: Window, budget: Budget) -> list[ContextRow]:
    return [context_row(item, round(window.sizes[item.id] * budget.scale)) for item in window.items.values()]


def fixed_parts(
    instructions: Sequence[tuple[str, str]],
    prefix: RequestPrefix,
    sources: Mapping[str, str],
    listings: Mapping[str, str],
    budget: Budget,
) -> list[ContextRow]:
    """The rows of the request prefix: one for each instruction and each tool source.

    `instructions` are names and texts, `sources` gives each tool's source, and `listings` each deferred
    tool's short description.
    """
    parts = [
        ContextRow(
            id=name,
            kind="instruction",
            label=name,
            tokens=budget.rows.get(name, 0),
            text="\n\n".join(text for other, text in instructions if other == name),
            component=name,
        )
        for name in dict(instructions)
    ]
    tokens, estimate = budget.rows.get(TOOLS, 0), prefix.estimates[TOOLS]
    whole = {tool.name for tool in prefix.tools}
    listed = Counter[str]()  # what a name takes in the built-in loader's description goes to its own source
    for name, source in sources.items():
        if name in listings and name not in whole:
            listed[source] += (size := estimate_text(f"{listings[name]},"))
            listed["built-in"] -= size
    for source in dict.fromkeys(["built-in", *sources.values()]):
        offered = [tool for tool in prefix.tools if sources.get(tool.name, "built-in") == source]
        own = max(0, min(estimate, sum(map(estimate_tool, offered)) + listed[source]))
        size = own * tokens // estimate if own else 0
        tokens, estimate = tokens - size, estimate - own
        schemas = (f"{tool.name}: {tool.description}\n{json.dumps(tool.parameters)}" for tool in offered)
        text = "\n\n".join(schemas) or "Only a few words on each are sent, until the model loads one."
        label = f"{source}: {plural(len(offered), 'schema')}"
        parts.append(
            ContextRow(id=source, kind="tools", label=label, tokens=size, text=text, component=TOOLS)
        )
    return parts
