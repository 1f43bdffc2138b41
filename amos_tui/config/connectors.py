"""Which endpoints there are, which one is in use, and which key belongs to each."""

import os
from contextlib import suppress
from copy import copy
from typing import Literal

from amos_tui.config import keys
from amos_tui.config.addresses import address_of, api_of, checked_url, is_local
from amos_tui.config.catalogue import Rates, known_window
from amos_tui.config.folders import Folders
from amos_tui.config.headers import credentials_in_headers, filled_headers, key_variables_in_headers
from amos_tui.config.sections.connectors import Connector, Connectors, Price
from amos_tui.config.sections.general import General
from amos_tui.config.settings import Key, Settings
from amos_tui.config.vendors import (
    CUSTOM,
    Vendor,
    family_of,
    find_vendor,
    origin,
    vendor_at,
    vendor_named,
    vendors,
)
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.launch import Launch
from amos_tui.schema.models import Target
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value, plain

LAUNCH = "launch"  # the connector that --base-url makes
LAUNCH_KEY = "AMOS_API_KEY"
GUESSED_WINDOW = 128_000
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class NoConnectorError(ConfigError):
    """Nothing is set up yet."""


class NoModelError(ConfigError):
    """The connector names no model, so its server has to be asked."""


class Selection(Value):
    """A choice of connector, model and reasoning effort."""

    connector: str
    model: str | None = None
    effort: str | None = None


class KeySource(Value):
    """Where a connector's key comes from."""

    kind: Literal["command", "variable", "file", "none"]
    detail: str = ""  # the command or the variable, never the key


def check_effort(vendor: str, model: str, effort: str | None) -> None:
    """Refuse a reasoning effort that the model does not take.

    Where a model's efforts are unknown, any of `EFFORTS` passes and its server decides.
    """
    known = family_of(vendor, model).efforts
    if effort and effort not in (allowed := EFFORTS if known is None else known):
        takes = f"It takes {', '.join(allowed)}" if allowed else "It takes none"
        raise ConfigError(f"{model} has no reasoning effort called {effort}. {takes}. See /model effort.")


class ConnectorBook:
    """The available connectors and the user's choice among them, resolved to targets and keys."""

    def __init__(self, settings: Settings, folders: Folders, launch: Launch, secrets: Secrets) -> None:
        self._settings, self._folders, self._launch, self._secrets = settings, folders, launch, secrets
        self.chosen_connector = LAUNCH if launch.base_url else launch.connector  # these outrank the settings
        self.chosen_model = launch.model
        self.chosen_effort: str | None = None  # empty for the model's own default
        self.reported_windows: dict[tuple[str, str], int] = {}
        self.reported_models: dict[str, list[str]] = {}
        self.listing_problems: dict[str, str] = {}
        self._launch_prices: dict[str, Price] = {}
        if launch.base_url:
            checked_url(launch.base_url, "--base-url")
        self.learn_secrets()

    def for_session(self) -> "ConnectorBook":
        """A copy whose choice is its own. What servers have reported stays shared."""
        return copy(self)

    def hold(self) -> None:
        """Keep the present choice, whatever another session saves as the usual one."""
        with suppress(NoConnectorError):
            now = self.selection()
            self.chosen_connector, self.chosen_model = now.connector, now.model
            self.chosen_effort = now.effort or ""
            with suppress(ConfigError):  # or a default model would give way to the saved one
                self.chosen_model = self.active().model

    def all(self) -> dict[str, Connector]:
        """Every connector by name.

        The saved ones come first, then one for each vendor whose key is in the environment, then the one from
        --base-url.
        """
        found = dict(self._settings.get(Connectors).entries)
        for vendor in vendors().values():
            if (os.environ.get(vendor.key_env) and vendor.usual_url) or _gateway_key(vendor):
                found.setdefault(vendor.id, Connector.model_construct(vendor=vendor.id))
        found = {name: self._through_gateway(name, connector) for name, connector in found.items()}
        if self._launch.base_url:
            key = LAUNCH_KEY if os.environ.get(LAUNCH_KEY) else None
            found[LAUNCH] = Connector.model_construct(
                base_url=self._launch.base_url, api=self._launch.api, api_key_env=key
            )
        return found

    def find(self, name: str) -> Connector:
        known = self.all()
        if name in known:
            return known[name]
        if (vendor := vendor_named(name)) and vendor.usual_url:
            return self._through_gateway(name, Connector.model_construct(vendor=vendor.id))
        raise ConfigError(
            f"There is no connector called {name}. /connector lists them; /connector add makes one."
        )

    def selection(self) -> Selection:
        """The connector, model and effort that the user has chosen. They may not resolve to a target."""
        general = self._settings.get(General)
        usual = general.connector or next(iter(self.all()), None)
        name = self.chosen_connector or usual
        if name is None:
            raise NoConnectorError(
                "No model is set up. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or another vendor's key, "
                "give a server with --base-url, or run /connector add."
            )
        model = self.chosen_model or (general.model if name == usual else None)
        effort = general.effort if self.chosen_effort is None else self.chosen_effort or None
        return Selection(connector=name, model=model, effort=effort)

    def active(self) -> Target:
        chosen = self.selection()
        return self.target(chosen.connector, chosen.model, chosen.effort)

    def select(self, new: Selection) -> None:
        """Save the choice, unless its endpoint lasts only for this launch. A failure changes nothing."""
        if new.connector != LAUNCH:
            choice: dict[Key, object] = {(field,): given for field, given in plain(new).items()}
            self._settings.save(self._model_to_keep(new) | choice)
        self.chosen_connector = self.chosen_model = self.chosen_effort = None
        if new.connector == LAUNCH or self.selection() != new:  # a project's settings may say otherwise
            self.chosen_connector, self.chosen_model = new.connector, new.model
            self.chosen_effort = new.effort or ""

    def _model_to_keep(self, new: Selection) -> dict[Key, object]:
        """The settings change that saves the current model on the connector being left.

        It is made only if that connector names no model, so that the user can switch back to it.
        """
        old = self._settings.get(General)
        name = old.connector or next(iter(self.all()), "")
        if name == new.connector or not old.model or name not in (self._settings.own("connectors") or {}):
            return {}
        connector = self.find(name)
        known = connector.models or find_vendor(connector.vendor).default_model
        return {} if known else {("connectors", name, "models"): [old.model]}

    def target(self, name: str, model: str | None = None, effort: str | None = None) -> Target:
        connector = self.find(name)
        declared, base_url = find_vendor(connector.vendor), address_of(name, connector)
        vendor = vendor_at(base_url) if declared.id == CUSTOM else declared
        model = (
            model or next(iter(connector.models), vendor.default_model) or self._only_model(name, base_url)
        )
        check_effort(vendor.id, model, effort)
        if window := self._launch.context_window or connector.context_window:
            source = "configured"
        elif window := self.reported_windows.get((name, model)):
            source = "reported"
        elif window := known_window(vendor.id, model):
            source = "catalogue"
        else:
            window, source = GUESSED_WINDOW, "guessed"
        cap, most = self._settings.get(General).max_output_tokens, family_of(vendor.id, model).max_output
        return Target(
            connector=name,
            vendor=vendor.id,
            api=api_of(name, connector),
            base_url=base_url,
            model=model,
            window=window,
            window_source=source,  # type: ignore[arg-type]
            output_cap=min(cap, most) if cap and most else cap,
            effort=effort,
            local=is_local(base_url) and not model.endswith((":cloud", "-cloud")),  # Ollama passes those on
            cache_seconds=vendor.cache_seconds,
        )

    def given_rates(self, target: Target) -> Rates | None:
        """The prices that the user has configured for the target's model, if any."""
        connector = self._settings.get(Connectors).entries.get(target.connector)
        prices = self._launch_prices if target.connector == LAUNCH else connector.prices if connector else {}
        if not (price := prices.get(target.model)):
            return None
        read, written = (
            price.input if rate is None else rate for rate in (price.cache_read, price.cache_write)
        )
        return Rates(input=price.input, output=price.output, cache_read=read, cache_write=written)

    def give_price(self, target: Target, price: Price) -> None:
        """Save the price of the target's model, or keep it for this launch if its endpoint lasts no longer."""
        if (name := target.connector) == LAUNCH:
            self._launch_prices[target.model] = price
            return
        edits: dict[Key, object] = {
            ("connectors", name, "prices", target.model): price.model_dump(exclude_none=True)
        }
        if (
            name not in self._settings.get(Connectors).entries
        ):  # it comes from a variable, and is named for its vendor
            edits["connectors", name, "vendor"] = name
            if not self._settings.is_set("connector"):
                edits["connector",] = next(iter(self.all()), name)  # or the saved one would take its place
        self._settings.save(edits)

    def require_current(self, target: Target) -> None:
        """Refuse a target whose connector has moved to another address.

        A stored target may name the old address, and the connector's key now belongs to the new one.
        """
        if origin(target.base_url) != origin(address_of(target.connector, self.find(target.connector))):
            raise ConfigError(
                f"The connector {target.connector} is no longer at {target.base_url}. Try again."
            )

    def key_source(self, name: str) -> KeySource:
        connector = self.find(name)
        vendor = find_vendor(connector.vendor)
        if connector.api_key_command:
            return KeySource(kind="command", detail=connector.api_key_command)
        if connector.api_key_env:
            return KeySource(kind="variable", detail=connector.api_key_env)
        if name != LAUNCH and name in self.stored_keys():
            return KeySource(kind="file")
        # A vendor's key goes only to that vendor's own address, unless the user names the variable.
        if connector.token_url or not vendor.gets_its_key(address_of(name, connector)):
            return KeySource(kind="none")
        if vendor.key_command:
            return KeySource(kind="command", detail=vendor.key_command)
        if vendor.cloud == "bedrock" and not os.environ.get(vendor.key_env):
            return KeySource(kind="none")  # its client signs with AWS's own credentials
        return KeySource(kind="variable" if vendor.key_env else "none", detail=vendor.key_env)

    def key(self, name: str) -> str | None:
        """The connector's key or OAuth token, if it has one.

        This may run the user's key command or fetch a token, so call it off the event loop.
        """
        connector, source = self.find(name), self.key_source(name)
        if source.kind == "none":
            return None
        if source.kind == "command":
            key = keys.run_key_command(name, source.detail)
        elif source.kind == "file":
            key = self._stored_key(name, connector)
        elif not (key := os.environ.get(source.detail, "").strip()):
            raise ConfigError(
                f"The connector {name} has no key. Set {source.detail}, or run /connector edit {name}."
            )
        self._secrets.add(f"{name} key", key)
        if connector.token_url:
            self._secrets.add(f"{name} token", key := keys.fetch_token(name, connector, key))
        return keys.checked_key(name, key)

    def headers(self, name: str) -> dict[str, str]:
        return filled_headers(name, self.find(name))

    def save_key(self, name: str, key: str | None) -> None:
        """Save a connector's key, tied to the address that it has now. None removes the key."""
        self._secrets.add(f"{name} key", key or "")
        connector = self.all().get(name)
        address = _recipients(name, connector) if key and connector else ""
        keys.write_key(
            self._folders.key_file, name, keys.StoredKey(key=key, address=address) if key else None
        )

    def stored_keys(self) -> dict[str, keys.StoredKey]:
        return keys.read_keys(self._folders.key_file)

    def key_variables(self) -> set[str]:
        saved = self._settings.get(Connectors).entries.values()
        named = (name for each in saved for name in (each.api_key_env, *key_variables_in_headers(each)))
        usual = (name for vendor in vendors().values() for name in (vendor.key_env, vendor.gateway_key_env))
        return set(filter(None, [LAUNCH_KEY, *named, *usual]))

    def learn_secrets(self) -> None:
        """Mask every key that we can see, in use or not. Call it again when the connectors change."""
        for variable in self.key_variables():
            self._secrets.add_variable(variable)
        for name, stored in self.stored_keys().items():
            self._secrets.add(f"{name} key", stored.key)
        for connector in self._settings.get(Connectors).entries.values():
            for header, credential in credentials_in_headers(connector):
                self._secrets.add(header, credential)

    def _through_gateway(self, name: str, connector: Connector) -> Connector:
        """A connector that uses its vendor's key variable, moved to the address that the environment gives with it."""
        vendor = vendor_named(connector.vendor)
        if not (vendor and vendor.base_url and vendor.url_in_environment) or connector.base_url:
            return connector
        if connector.api_key_command or connector.api_key_env not in (None, vendor.key_env):
            return connector
        if not connector.api_key_env and name in self.stored_keys():
            return connector
        url = checked_url(vendor.url_in_environment, vendor.url_envs[0])
        moved: dict[str, object] = {"base_url": url, "api_key_env": _gateway_key(vendor) or vendor.key_env}
        if (other := vendor_at(url)).id != CUSTOM:
            moved |= {"vendor": other.id, "api": "messages" if vendor.api == "messages" else connector.api}
        return connector.model_copy(update=moved)

    def _only_model(self, name: str, base_url: str) -> str:
        listed = self.reported_models.get(name, [])
        if len(listed) == 1:
            return listed[0]
        has = f" It has: {one_line(', '.join(listed), 600)}." if listed else ""
        problem = self.listing_problems.get(name, "")
        raise NoModelError(
            f"No model is chosen for {base_url}.{has}{problem and ' '}{problem} "
            "Give one with --model or /model NAME."
        )

    def _stored_key(self, name: str, connector: Connector) -> str:
        """The connector's key from the key file, refused if it was saved for another address.

        A key written by hand goes only to the address in the user's own config file, whatever a project's
        says.
        """
        stored = self.stored_keys()[name]
        own = (self._settings.own("connectors") or {}).get(name) or {"vendor": name}
        given_for = stored.address or _recipients(name, Connector.model_construct(**own))
        if given_for != _recipients(name, connector):
            raise ConfigError(
                f"The saved key of {name} is for {given_for}, so it is not sent to "
                f"{_recipients(name, connector)}. Give that address its key with /connector edit {name}."
            )
        return stored.key


def _gateway_key(vendor: Vendor) -> str:
    return (
        vendor.gateway_key_env if vendor.url_in_environment and os.environ.get(vendor.gateway_key_env) else ""
    )


def _recipients(name: str, connector: Connector) -> str:
    return " and ".join(origin(url) for url in (address_of(name, connector), connector.token_url) if url)
