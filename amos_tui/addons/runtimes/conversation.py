"""One conversation with a harness: its stored link, and its driver while that is open."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amos_tui.addons.runtimes.drivers.catalogue import require_installed
from amos_tui.addons.runtimes.drivers.child import small_environment
from amos_tui.config.connectors import NoModelError
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.sections.runtimes import RuntimeEntry
from amos_tui.harness.driver import Definition, Driver, HarnessLostError, Link, Setup
from amos_tui.schema.errors import AmosError, ConfigError, SessionBusyError
from amos_tui.schema.events.conversation import Noticed
from amos_tui.schema.live import Announcement
from amos_tui.schema.models import Target
from amos_tui.schema.values import Json
from amos_tui.store import runtimes
from amos_tui.store.runtimes import LinkRecord

if TYPE_CHECKING:
    from amos_tui.workbench.bench import Workbench

_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")
log = logging.getLogger(__name__)


class Conversation:
    """Owns the driver and the stored link of one conversation with a harness.

    Nothing is stored until the driver first saves something in the link.
    """

    def __init__(
        self,
        bench: "Workbench",
        name: str,
        definition: Definition,
        entry: RuntimeEntry,
        record: LinkRecord | None,
    ) -> None:
        self._bench, self._session = bench, bench.session
        self.name, self.definition, self.entry, self.record = name, definition, entry, record
        self.link = Link(record.handle if record else {}, self._store)
        self._driver: Driver | None = None

    @property
    def unfinished(self) -> bool:
        """Whether the last turn was not seen to its end. It may still be running, or may have ended."""
        return "turn" in self.link.handle

    @contextmanager
    def showing_faults(self) -> Iterator[None]:
        """Turn a driver's unexpected exception into a HarnessLostError.

        A driver may be the user's code, or meet a newer harness. Its fault is shown, and the session goes on.
        """
        try:
            yield
        except AmosError:
            raise
        except Exception as fault:
            log.exception("driver raised")
            raise HarnessLostError(
                f"The driver of {self.name} failed: {type(fault).__name__}: {fault}."
            ) from fault

    async def driver(self) -> Driver:
        """The driver, created on first use.

        Whatever it starts may run the project's scripts, so they are checked first.
        """
        bench, definition = self._bench, self.definition
        await bench.safeguard()
        if self._session.read_only:
            raise SessionBusyError(
                "This session is open in another AMOS, so only that one can use its runtime."
            )
        if bench.settings.get(RoutingSettings).local_only:
            raise ConfigError(
                f"routing.local_only is on, and AMOS cannot see where {self.name} sends its requests. "
                "Go back with /runtime use amos."
            )
        if self._driver is None:
            if self.record and self.record.driver != definition.name:
                raise ConfigError(
                    f"This conversation was held through the driver {self.record.driver}, and {self.name} now uses "
                    f"{definition.name}. /runtime new starts another."
                )
            require_installed(definition)
            with self.showing_faults():
                self._driver = await asyncio.to_thread(lambda: definition.create(self._setup()))
        return self._driver

    async def release(self) -> None:
        """Close the driver. The next use starts a new one, in the same conversation."""
        driver, self._driver = self._driver, None
        try:
            with self.showing_faults():
                if driver:
                    await driver.close()
        except HarnessLostError as error:  # it must not keep a turn from ending, or AMOS from quitting
            self._bench.channel.publish(Announcement(text=str(error), level="warning"))

    async def delete(self) -> bool:
        """Delete the conversation at the harness, then our link. False if the harness cannot delete it.

        The link goes last, so a deletion that fails can be repeated.
        """
        assert self.record
        try:
            with self.showing_faults():
                removed = await (await self.driver()).delete()
        finally:
            await self.release()
        await self._bench.store.write(runtimes.delete, self.record.id)
        return removed

    async def _store(self, handle: Json) -> None:
        session, known = self._session, self.record
        self.record = record = replace(
            known
            or LinkRecord(
                id=f"session_{token_hex(8)}",
                session=session.id,
                runtime=self.name,
                driver=self.definition.name,
            ),
            handle=handle,
        )
        if known:
            await session.store.write_durably(lambda db: runtimes.save(db, record))
            return
        text = f"New conversation with {self.name}: {record.id}."
        if session.state.turn > session.state.running:
            text += " It has not seen this session's earlier messages."
        await session.append(Noticed(text=text), also=lambda db, _: runtimes.save(db, record), durable=True)

    def _setup(self) -> Setup:
        """Build the driver's setup. It may run the user's key command, so it stays off the event loop."""
        bench, entry = self._bench, self.entry
        model = bench.launch.model or entry.model
        target = self._target(model)
        if unset := [name for name in entry.pass_env if name not in os.environ]:
            raise ConfigError(f"{unset[0]} is in the pass_env of [runtimes.{self.name}], but is not set.")
        environment = small_environment([*self.definition.variables, *entry.pass_env]) | entry.env
        for name in (*entry.pass_env, *entry.env):
            if any(word in name.upper() for word in _SECRET_WORDS):
                bench.secrets.add(name, environment[name])
        if target and target.vendor != self.definition.vendor:
            model = target.model  # the harness's own default would mean nothing there
        return Setup(
            name=self.name,
            workspace=bench.workspace.root,
            link=self.link,
            environment=environment,
            target=target,
            key=bench.connectors.key(target.connector) if target else None,
            headers=tuple(bench.connectors.headers(target.connector).items()) if target else (),
            model=model,
            effort=entry.effort,
            command=tuple(entry.command),
            network=entry.network,
            environment_id=entry.environment_id,
        )

    def _target(self, model: str | None) -> Target | None:
        bench, definition, launch = self._bench, self.definition, self._bench.launch
        given = (
            bench.connectors.chosen_connector if launch.base_url or launch.connector else self.entry.connector
        )
        if not definition.vendor:
            if given:
                raise ConfigError(
                    f"The runtime {self.name} chooses its own endpoint, so it takes no connector and no --base-url. "
                    "Set that in the agent itself, or go back with /runtime use amos."
                )
            return None
        if not given and definition.signs_in and definition.vendor not in bench.connectors.all():
            return None
        try:
            target = bench.connectors.target(given or definition.vendor, model)
        except NoModelError:
            raise ConfigError(
                f"No model is chosen. Give --model, or `model` in [runtimes.{self.name}]."
            ) from None
        if definition.api not in (None, target.api):
            raise ConfigError(
                f"The runtime {self.name} needs an endpoint with the `{definition.api}` API, "
                f"and the connector {target.connector} has `{target.api}`. Change its api, or give --api."
            )
        return target
