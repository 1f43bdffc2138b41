"""Leaving a named instruction, or the tools of one source, out of this session's requests."""

from amos_tui.agent.spec import RunSpec
from amos_tui.context.inventory import ContextRow, fixed_parts
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.context import PartsSwitched
from amos_tui.schema.text import short_count
from amos_tui.store import events
from amos_tui.workbench.feature import Feature, RunRequest

ALWAYS_ON = ("instructions", "built-in")
_OFF = "Switched off for this session. It took about {} tokens."


class Switches(Feature):
    """Tracks the instructions and tool sources that are switched off, and removes them from runs."""

    off: dict[str, int]

    async def start(self) -> None:
        self.off = {}

    async def session_opened(self) -> None:
        latest = await self.bench.store.read(events.latest, self.bench.session.id, (PartsSwitched,), 1)
        self.off = next((entry.event.off for entry in latest if isinstance(entry.event, PartsSwitched)), {})

    def configure_run(self, spec: RunSpec, request: RunRequest) -> None:
        if self.off:
            spec.instructions = [part for part in spec.instructions if part.name not in self.off]
            tools = spec.toolbox.tools.values()
            spec.toolbox = spec.toolbox.without({tool.name for tool in tools if tool.source in self.off})

    def parts(self) -> list[ContextRow]:
        """The instructions and tool sources as rows: those that are on, then those that are off."""
        spec, session = self.bench.spec(), self.bench.session
        sources = {tool.name: tool.source for tool in spec.toolbox.tools.values()}
        listings = {tool.name: tool.listing for tool in spec.toolbox.tools.values() if tool.deferred}
        texts = [(part.name, part.text) for part in spec.instructions_for(session)]
        on = fixed_parts(texts, spec.prefix(session), sources, listings, spec.budget(session))
        return on + [
            ContextRow(
                id=name,
                kind="switched off",
                label=name,
                tokens=0,
                state="off",
                text=_OFF.format(short_count(size)),
            )
            for name, size in self.off.items()
        ]

    async def switch(self, name: str, *, on: bool) -> str:
        self.bench.runs.require_idle("switch a part of the context")
        parts = {part.id: part for part in self.parts() if part.id not in ALWAYS_ON}
        if not (
            part := parts.get(name) or next((p for p in parts.values() if p.id.lower() == name.lower()), None)
        ):
            known = (
                f"These can: {', '.join(parts)}." if parts else "/tool disable switches a built-in tool off."
            )
            raise UsageError(f"{name} cannot be switched. {known}")
        return await self.record(part.id, part.tokens, on=on)

    async def record(self, name: str, tokens: int, *, on: bool) -> str:
        """Record that a part is on or off.

        It is for the feature that owns the part, which need not be in the request just now.
        """
        summary = f"{name} is {'on' if on else 'off'} for this session."
        if on == (name in self.off):
            off = {other: size for other, size in self.off.items() if other != name}
            off |= {} if on else {name: tokens}
            await self.bench.session.append(PartsSwitched(off=off, summary=summary))
            self.off = off
        return summary
