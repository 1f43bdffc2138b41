"""The tools of a run. Rarely used ones are listed in a few words, and their schemas loaded on demand."""

import difflib
from collections.abc import Callable, Collection, Iterable

from amos_tui.schema.errors import BadCallError, ToolError
from amos_tui.schema.messages import ToolCall, ToolSchema
from amos_tui.tools.habits.calls import translate
from amos_tui.tools.habits.names import advice_for, tool_name
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool

LOADER = "load_tools"


class _Load(Arguments):
    names: list[str]


class Toolbox:
    """The tools of a run by name, and which of the deferred ones have been loaded."""

    def __init__(
        self,
        tools: Iterable[Tool],
        loaded: set[str] | None = None,
        why_absent: Callable[[str], str] = lambda name: "",
    ) -> None:
        """Collect the tools; a later one replaces an earlier one of the same name.

        `loaded` can outlive this toolbox. `why_absent` explains a name that is right, though its tool is not here.
        """
        self.tools = {tool.name: tool for tool in tools}
        self.loaded = set() if loaded is None else loaded
        self.why_absent = why_absent

    def without(self, names: Collection[str]) -> "Toolbox":
        return Toolbox(
            (tool for tool in self.tools.values() if tool.name not in names), self.loaded, self.why_absent
        )

    def offered(self, model: str = "") -> list[ToolSchema]:
        """The schemas to send to `model`, with the loader tool if any deferred tool is not loaded yet."""
        listed = [t for t in self.tools.values() if not t.listed_for or t.listed_for.search(model)]
        schemas = [t.schema for t in listed if not t.deferred or t.name in self.loaded]
        if waiting := [t.listing for t in listed if t.deferred and t.name not in self.loaded]:
            description = f"Load more tools before using them: {', '.join(waiting)}"
            names = {"type": "array", "items": {"type": "string"}}
            parameters = {"type": "object", "properties": {"names": names}, "required": ["names"]}
            schemas.append(ToolSchema(name=LOADER, description=description, parameters=parameters))
        return schemas

    def understand(self, call: ToolCall) -> ToolCall:
        """Translate a model's call into the names and forms that these tools take."""
        return translate(call, self.tools)

    def label(self, name: str) -> str:
        """The name under which the user sees a called tool."""
        return name

    def find(self, name: str) -> Tool:
        """The tool of this name, or ToolError. A deferred tool works without being loaded first."""
        if name == LOADER:
            return tool(LOADER, "", _Load)(self._load)
        if name not in self.tools:
            if why := self.why_absent(name):
                raise ToolError(why)
            listed = [t.name for t in self.tools.values() if not t.listed_for]
            close = difflib.get_close_matches(name, listed, n=3, cutoff=0.6)
            usual = [name for name in listed if not self.tools[name].deferred][:20]
            advice = (
                advice_for(name, self.tools) or f"Tools include: {', '.join(dict.fromkeys(close + usual))}."
            )
            raise BadCallError(f"Unknown tool {name!r}. {advice}")
        return self.tools[name]

    async def _load(self, arguments: _Load, context: ToolContext) -> Action:
        names = [self.find(tool_name(name, self.tools)).name for name in arguments.names]

        async def run() -> ToolResult:
            self.loaded.update(names)
            return ToolResult(content=f"Loaded: {', '.join(names)}.")

        return Action(summary=", ".join(names), effect="read", run=run)
