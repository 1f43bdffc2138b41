"""Who runs the loop: our own agent, or an external harness."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.agent.spec import RunResult
from amos_tui.config.sections.runtimes import OWN, RuntimeChoice, RuntimeEntries, RuntimeEntry
from amos_tui.schema.errors import ConfigError, SessionBusyError, UsageError
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.text import short_count
from amos_tui.session.opening import open_session
from amos_tui.store import runtimes, sessions
from amos_tui.store.runtimes import LinkRecord
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.feature import ExternalAgent, Feature, Runner
from amos_tui.workbench.features.limits import Limits
from amos_tui.workbench.features.result_schema import ResultSchema

if TYPE_CHECKING:
    from amos_tui.addons.runtimes.base import Runtime
    from amos_tui.addons.runtimes.conversation import Conversation
    from amos_tui.addons.runtimes.external import External
    from amos_tui.harness.driver import Definition

__all__ = ["LinkRecord", "Runtimes"]


class Runtimes(Feature):
    """The feature that selects the runtime, and manages the stored conversations with external ones."""

    def __init__(self, bench: Workbench, limits: Limits, schemas: ResultSchema) -> None:
        super().__init__(bench)
        self._limits, self._schemas = limits, schemas
        self._chosen = OWN if bench.launch.own_agent else None  # overrides the settings for this launch
        self._hosted: str | None = None  # the one from --runtime-host
        self._external: External | None = None

    @cached_property
    def drivers(self) -> "dict[str, Definition]":
        from amos_tui.addons.runtimes.drivers.catalogue import DRIVERS

        return dict(DRIVERS)

    @property
    def name(self) -> str:
        return self._chosen or self.bench.settings.get(RuntimeChoice).use

    @property
    def harness(self) -> str | None:
        """The runtime's name, unless it is our own agent."""
        return None if self.name == OWN else self.name

    @property
    def model(self) -> str | None:
        """The model that the harness reported, if any."""
        return self._external.gauge.model if self._external and self._external.name == self.name else None

    @property
    def context_label(self) -> str:
        external = self._external
        if not (external and external.name == self.name and (tokens := external.gauge.tokens)):
            return "context not reported"
        window = external.gauge.window
        return f"context {short_count(tokens)}" + (f" of {short_count(window)}" if window else "")

    def names(self) -> list[str]:
        ready = (name for name in self.drivers if name != "acp")  # it needs a command
        return list(dict.fromkeys([OWN, *ready, *self.bench.settings.get(RuntimeEntries).entries]))

    def definition(self, name: str) -> "tuple[Definition, RuntimeEntry]":
        if name not in self.names():
            raise ConfigError(
                f"There is no runtime called {name}. Choose one of {', '.join(self.names())} with /runtime use, "
                f"or describe it in [runtimes.{name}]."
            )
        entry = self.bench.settings.get(RuntimeEntries).entries.get(name) or RuntimeEntry.model_construct()
        driver = entry.driver or (name if name in self.drivers else "acp")
        if driver not in self.drivers:
            raise ConfigError(
                f"runtimes.{name}.driver: there is no driver {driver}. They are: {', '.join(self.drivers)}."
            )
        return self.drivers[driver], entry

    async def workspace_found(self, root: Path) -> None:
        if path := self.bench.launch.runtime_host:
            from amos_tui.addons.runtimes.host import load_host

            definition = load_host(path, self.bench.folders.data, taken=[OWN, *self.drivers])
            self.drivers[definition.name] = definition
            self._hosted = definition.name
            self._chosen = self._chosen or definition.name

    async def start(self) -> None:
        if reference := self.bench.launch.runtime_resume:
            await self.attach(await self.find(reference))  # `first_session` has opened its session

    async def first_session(self) -> str | None:
        reference = self.bench.launch.runtime_resume
        owner = await self._owner(await self.find(reference)) if reference else None
        return owner.id if owner else None

    async def session_opened(self) -> None:
        bench = self.bench
        await self.close()
        links = await bench.store.read(runtimes.current, bench.session.id) if bench.session.state.seq else {}
        for link in links.values():
            if "turn" in link.handle and not bench.session.read_only:
                text = f"A turn of {link.runtime} was not seen to its end. To follow it: /runtime resume {link.id}"
                bench.channel.publish(Announcement(text=text, level="warning"))

    def runner(self) -> Runner | None:
        return self._run if self.harness or self._external else None  # the usual launch loads no driver

    def hidden_commands(self) -> list[str]:
        return [] if self.external_agent() or self.bench.settings.is_set("runtimes") else ["runtime"]

    def external_agent(self) -> ExternalAgent | None:
        if not (name := self.harness):
            return None
        return ExternalAgent(name=name, model=self.model, context=self.context_label, missing=self._missing)

    def _missing(self) -> str | None:
        from amos_tui.addons.runtimes.drivers.catalogue import missing_extra

        return missing_extra(self.definition(self.name)[0])

    async def close(self) -> None:
        external, self._external = self._external, None
        if external:
            await external.conversation.release()

    async def runtime(self) -> "Runtime":
        """The runtime in use. Creating it starts no process and contacts no service."""
        from amos_tui.addons.runtimes.base import OwnAgent

        bench, name, old = self.bench, self.name, self._external
        if old and old.turn_run:
            return old
        if name == OWN:
            await self.close()
            return OwnAgent(bench)
        if old and (old.name, old.conversation.entry) == (name, self.definition(name)[1]):
            return old
        from amos_tui.addons.runtimes.external import External

        await self.close()
        record = (await bench.store.read(runtimes.current, bench.session.id)).get(name)
        self._external = External(bench, self._conversation(name, record), self._limits, self._schemas)
        return self._external

    async def choose(self, name: str) -> None:
        self.bench.runs.require_idle("change the runtime")
        if name != self._hosted:  # that one is gone at the next launch
            self.bench.settings.save({"runtime.use": name})
        await self._switch(name)

    async def find(self, reference: str) -> LinkRecord:
        """Find a stored conversation by its JSON reference, or by its id alone."""
        from amos_tui.addons.runtimes.arguments import Reference, parse

        link_id = (
            reference if reference.isascii() and reference.isidentifier() else parse(Reference, reference).id
        )
        if record := await self.bench.store.read(runtimes.find, link_id):
            return record
        raise UsageError(f"{link_id} is no conversation of this store's. /runtime references lists them.")

    async def links(self) -> list[LinkRecord]:
        """Every conversation with an external agent that this store knows, newest first."""
        return await self.bench.store.read(runtimes.newest_first)

    async def save_link(self, record: LinkRecord) -> None:
        await self.bench.store.write(runtimes.save, record)

    async def attach(self, record: LinkRecord) -> None:
        """Go to the session that holds this conversation, or bring it here if that session is gone."""
        bench = self.bench
        bench.runs.require_idle("change conversations")
        self.definition(record.runtime)
        if (owner := await self._owner(record)) and owner.id != bench.session.id:
            await bench.switch_session(owner)
        if bench.session.read_only:
            raise _open_elsewhere(record)
        await bench.store.write(runtimes.save, replace(record, session=bench.session.id, current=True))
        await self._switch(record.runtime)

    async def set_aside(self, record: LinkRecord) -> None:
        """Stop using a conversation without deleting it, so that the next prompt starts a new one."""
        self.bench.runs.require_idle("change conversations")
        if self.bench.session.read_only:
            raise _open_elsewhere(record)
        await self.bench.store.write(runtimes.save, replace(record, current=False))
        await self._switch(self._chosen)

    async def delete(self, record: LinkRecord) -> bool:
        """Delete a conversation. False if only our link is gone, as the harness cannot delete its copy."""
        bench, owner = self.bench, await self._owner(record)
        other = (
            await open_session(bench.store, owner, bench.secrets)
            if owner and owner.id != bench.session.id
            else None
        )
        try:
            if other and other.read_only:
                raise _open_elsewhere(record)
            await self._switch(self._chosen)
            return await self._conversation(record.runtime, record).delete()
        finally:
            if other:
                other.lock.release()

    async def _run(self, prompt: Prompt) -> RunResult:
        from amos_tui.addons.runtimes.base import Request

        return await (await self.runtime()).run(Request(prompt=prompt))

    async def _switch(self, name: str | None) -> None:
        self._chosen = name
        await self.close()
        self.bench.channel.publish(Changed(topic="runner"))

    async def _owner(self, record: LinkRecord) -> sessions.SessionInfo | None:
        return next(iter(await self.bench.store.read(sessions.starting_with, record.session)), None)

    def _conversation(self, name: str, record: LinkRecord | None) -> "Conversation":
        from amos_tui.addons.runtimes.conversation import Conversation

        return Conversation(self.bench, name, *self.definition(name), record)


def _open_elsewhere(record: LinkRecord) -> SessionBusyError:
    return SessionBusyError(f"{record.id} is open in another AMOS. Close that one first.")
