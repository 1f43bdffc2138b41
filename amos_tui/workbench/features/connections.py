"""Changing connectors and the model in use, and asking servers what they have."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Final, TypeVar

from msgspec.structs import replace

from amos_tui.agent import retries
from amos_tui.config.addresses import address_of, api_of, checked_url, is_local
from amos_tui.config.connectors import LAUNCH, NoModelError, Selection
from amos_tui.config.import_order import import_httpx
from amos_tui.config.keys import checked_key
from amos_tui.config.sections.connectors import Connector, Connectors
from amos_tui.config.sections.general import General
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.config.settings import Key
from amos_tui.config.vendors import CUSTOM, family_of, find_vendor, vendor_or_custom
from amos_tui.providers.offers import Offer
from amos_tui.providers.transport import key_header, overridden
from amos_tui.schema.errors import AmosError, ConfigError, ProviderError, UsageError
from amos_tui.schema.events.model_choice import ModelChosen
from amos_tui.schema.live import Announcement, Changed
from amos_tui.schema.models import Target
from amos_tui.schema.values import Json
from amos_tui.workbench.feature import Feature, RunRequest

if TYPE_CHECKING:
    from amos_tui.providers.listing import Server
    from amos_tui.workbench.bench import Workbench

T = TypeVar("T")
MODEL: Final = "model"  # the topic of a change of connector, model or effort


class Connections(Feature):
    """The feature that edits connectors, switches models and asks servers for models and windows."""

    def __init__(self, bench: "Workbench") -> None:
        super().__init__(bench)
        self.offers: dict[str, dict[str, Offer]] = {}  # by connector, then model
        self._asked: set[tuple[str, str, str]] = set()
        self._first_look: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if self.bench.launch.interactive:
            with suppress(
                ConfigError
            ):  # a window may come from the price list, which the gauge must not wait for
                await asyncio.to_thread(self.bench.connectors.active)
            self._first_look = asyncio.create_task(self._look_at_launch())
        elif not self.bench.launch.model:
            await self.find_model()  # there is no screen to keep waiting, and nothing works without a model

    async def session_opened(self) -> None:
        """Load the price list if there is a history, since its prices time the next compaction."""
        with suppress(ConfigError):
            if self.bench.session.state.seq:
                await self.bench.providers.load_prices(await asyncio.to_thread(self.bench.connectors.active))

    async def settled(self) -> None:
        """Wait until the server in use at launch has been asked, if it had to be."""
        if self._first_look:
            await asyncio.wait([self._first_look])

    async def before_run(self, request: RunRequest) -> None:
        await self.settled()
        # A spec takes a while to build, and only a route can lead to another model than the chosen one.
        routed = request.route or self.bench.settings.get(RoutingSettings).routes
        target = self.bench.spec(request).route.target if routed else self.bench.connectors.active()
        await self.learn_window(target, load=True)

    async def close(self) -> None:
        if self._first_look:
            self._first_look.cancel()
        await self.settled()

    async def find_model(self) -> None:
        """If the connector in use names no model, ask its server, which may have only one."""
        with suppress(ConfigError):  # whoever needs the model reports it
            now = self.bench.connectors.selection()
            connector = self.bench.connectors.find(now.connector)
            if not (now.model or connector.models or find_vendor(connector.vendor).models):
                await self.ask_for_models(now.connector)

    async def ask_for_models(self, name: str) -> str:
        """Fetch a connector's list of models. Returns what went wrong, or an empty string."""
        connectors = self.bench.connectors
        try:
            async with await self._server(name) as server:
                self.offers[name] = {
                    offer.id: offer for offer in await self._once_loaded(name, server.models)
                }
        except AmosError as error:
            connectors.listing_problems[name] = f"It gave no list of models: {str(error).rstrip('.')}."
            return connectors.listing_problems[name]
        connectors.listing_problems.pop(name, None)
        connectors.reported_models[name] = list(self.offers[name])
        vendor = find_vendor(connectors.find(name).vendor).id
        for offer in self.offers[name].values():
            if offer.window and not family_of(vendor, offer.id).window:  # ours leaves out the output's share
                connectors.reported_windows[name, offer.id] = offer.window
        return ""

    async def learn_window(self, target: Target, *, load: bool = False) -> None:
        """Ask a self-hosted or custom server, once, for the model's context window.

        With `load`, Ollama loads the model in order to answer.
        """
        vendor, asked = vendor_or_custom(target.vendor), (target.connector, target.base_url, target.model)
        own = vendor.self_hosted or vendor.id == CUSTOM
        if target.window_source != "guessed" or not own or asked in self._asked:
            return
        connectors, place = self.bench.connectors, (target.connector, target.model)
        try:
            if vendor.self_hosted or is_local(target.base_url):
                async with await self._server(target.connector) as server:
                    ask = partial(server.running_window, target.model, load=load)
                    if window := await (self._once_loaded(target.connector, ask) if load else ask()):
                        connectors.reported_windows[place] = window
            if place not in connectors.reported_windows and target.connector not in self.offers:
                await self.ask_for_models(target.connector)
        except ProviderError as error:
            load &= error.failure != "outage"  # it may be up by the next run, whose request reports it
        if load:
            self._asked.add(asked)
        if place in connectors.reported_windows:
            self.bench.channel.publish(Changed(topic="window"))

    async def use(self, new: Selection) -> Target:
        """Switch to the selected model. A refusal or a failure leaves the earlier one in use."""
        bench, connectors = self.bench, self.bench.connectors
        bench.runs.require_idle("change the model")
        try:
            target = await asyncio.to_thread(connectors.target, new.connector, new.model, new.effort)
        except NoModelError:
            await self.ask_for_models(new.connector)
            target = connectors.target(new.connector, new.model, new.effort)
        await bench.providers.key(new.connector)
        bench.runs.require_idle("change the model")
        for other in bench.neighbours:
            other.connectors.hold()
        connectors.select(replace(new, model=target.model))
        if bench.session.state.seq and not bench.session.read_only:
            await bench.session.append(
                ModelChosen(connector=new.connector, model=target.model, effort=target.effort)
            )
        await self.learn_window(target)
        self._announce()
        return connectors.active()

    async def save(self, name: str, changes: Mapping[str, object], key: str | None = None) -> None:
        """Add or change a connector. None removes a field. `key` replaces the saved one; empty removes it."""
        bench, connectors = self.bench, self.bench.connectors
        bench.runs.require_idle("change a connector")
        if name == LAUNCH:
            raise UsageError("That connector comes from --base-url. To keep one like it, use /connector add.")
        before = (bench.settings.own("connectors") or {}).get(name)
        table: Json = (before or {}) | dict(changes)
        _check(
            name,
            Connector.model_construct(**{f: given for f, given in table.items() if given is not None}),
            key,
        )
        edits: dict[Key, object] = {("connectors", name, field): given for field, given in changes.items()}
        first, saved = next(iter(connectors.all()), LAUNCH), bench.settings.get(Connectors).entries
        if first not in (LAUNCH, name) and not saved and not bench.settings.is_set("connector"):
            edits["connector",] = first  # it comes from a variable, and a saved one would take its place
        bench.settings.save(edits)
        try:
            if key or (key == "" and name in connectors.stored_keys()):
                connectors.save_key(name, key or None)
        except ConfigError:
            undo: dict[Key, object] = {("connectors", name): before}
            bench.settings.save(undo)
            raise
        await self._forget(name)

    async def delete(self, name: str) -> None:
        bench, connectors = self.bench, self.bench.connectors
        bench.runs.require_idle("delete a connector")
        if any(other.connectors.selection().connector == name for other in bench.neighbours):
            raise UsageError(f"Another open session uses {name}. Close it, or change its model, first.")
        changes: dict[Key, object] = {("connectors", name): None}
        if bench.settings.get(General).connector == name or connectors.selection().connector == name:
            changes |= dict.fromkeys([("connector",), ("model",), ("effort",)])
        bench.settings.save(changes)
        if connectors.chosen_connector == name:
            connectors.chosen_connector = connectors.chosen_model = connectors.chosen_effort = None
        if name in connectors.stored_keys():
            connectors.save_key(name, None)
        await self._forget(name)

    def checked_name(self, name: str) -> str:
        """Validate the name of a new connector."""
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
            raise UsageError("A connector's name is up to 40 letters, digits, - and _.")
        if name == LAUNCH or name in self.bench.settings.get(Connectors).entries:
            raise UsageError(f"The name {name} is taken. Choose another, or use /connector edit {name}.")
        if (stored := self.bench.connectors.stored_keys().get(name)) and not stored.address:
            raise UsageError(f"keys.toml holds a key called {name} for something else. Choose another name.")
        return name

    async def _look_at_launch(self) -> None:
        await self.find_model()
        with suppress(ConfigError):  # the greeting reports it
            await self.learn_window(self.bench.connectors.active())
        self.bench.channel.publish(Changed(topic="window"))

    async def _once_loaded(self, name: str, ask: Callable[[], Awaitable[T]]) -> T:
        """The answer of a server, which on this machine is waited for while it loads its model."""
        local = is_local(address_of(name, self.bench.connectors.find(name)))
        deadline, told = time.monotonic() + retries.PATIENCE_SECONDS * local, False
        while True:
            try:
                return await ask()
            except ProviderError as error:
                if not error.busy or time.monotonic() > deadline:
                    raise
            if not told:
                told = True
                self.bench.channel.publish(
                    Announcement(text="The server is still loading its model. Waiting for it.")
                )
            await asyncio.sleep(retries.FIRST_BACKOFF_SECONDS)

    async def _server(self, name: str) -> "Server":
        connector = self.bench.connectors.find(name)
        url, api = address_of(name, connector), api_of(name, connector)
        if self.bench.settings.get(RoutingSettings).local_only and not is_local(url):
            raise ProviderError("local-only is on, so it was not asked", "outage")
        key, on_azure = await self.bench.providers.key(name), find_vendor(connector.vendor).cloud == "azure"
        headers = overridden(key_header(key, on_azure=on_azure), self.bench.connectors.headers(name))

        def connect() -> "Server":
            from amos_tui.providers.listing import Server

            return Server(url, api, headers)

        import_httpx()
        return await asyncio.to_thread(connect)

    async def _forget(self, name: str) -> None:
        connectors = self.bench.connectors
        for known in (self.offers, connectors.reported_models, connectors.listing_problems):
            known.pop(name, None)
        for place in [place for place in connectors.reported_windows if place[0] == name]:
            del connectors.reported_windows[place]
        self._asked.clear()
        connectors.learn_secrets()
        self.bench.providers.reconnect()
        self._announce()

    def _announce(self) -> None:
        self.bench.channel.publish(Changed(topic=MODEL))
        self.bench.shared.channel.publish(Changed(topic="settings"))


def _check(name: str, connector: Connector, key: str | None) -> None:
    if not (connector.base_url or find_vendor(connector.vendor).usual_url):
        raise UsageError(f"A connector for {connector.vendor} needs an address. Give one with --base-url.")
    address_of(name, connector)
    if connector.token_url:
        checked_url(connector.token_url, "token_url")
        if not connector.client_id:
            raise UsageError("OAuth needs a client as well. Give one with --client-id.")
    checked_key(name, key or "")
