"""The questions that set up a connector. A key is asked for here, hidden, and never on a command line."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from amos_tui.config.addresses import checked_url, is_local
from amos_tui.config.keys import checked_key, checked_variable
from amos_tui.config.sections.connectors import Connectors
from amos_tui.config.vendors import CUSTOM, Vendor, find_vendor, origin, vendor_named, vendors
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Question
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.connections import Connections

T = TypeVar("T")
PASTE, VARIABLE, COMMAND = (
    "Paste a key",
    "Read it from an environment variable",
    "Run a command that prints it",
)
OAUTH, NO_KEY, KEEP = "OAuth client credentials", "It needs no key", "Keep it as it is"
KEY_FIELDS = ("api_key_env", "api_key_command", "token_url", "client_id", "scope")
_APIS = {"Chat Completions": "chat", "OpenAI Responses": "responses", "Anthropic Messages": "messages"}

AWS_LOGIN = "My AWS profile or login"
_URL_PARTS = {
    "project": "Your Google Cloud project's id",
    "location": "Its location",
    "region": "Its AWS region, such as us-east-1, or its address",
    "resource": "Your Azure resource's name, or its address",
}


class DismissedError(Exception):
    """The user closed a question, so nothing is saved."""


@dataclass
class Draft:
    """A connector's name, settings and key, before they are saved."""

    name: str = ""
    fields: dict[str, object] = field(default_factory=dict)
    key: str | None = field(default=None, repr=False)  # empty removes a saved one


class Wizard:
    """Asks the questions that fill in a `Draft`. Closing one raises DismissedError."""

    def __init__(self, bench: Workbench, headless_hint: str) -> None:
        self._bench, self._hint = bench, headless_hint

    async def add(self, name: str = "") -> Draft:
        vendor = await self._vendor(list(vendors().values()), "Which vendor?")
        draft = Draft(fields={"vendor": vendor.id})
        url = await self._address(draft, vendor)
        await self._key_source(draft, vendor, url)
        check = self._bench.feature(Connections).checked_name
        draft.name = name or await self._ask(
            "A name for this connector", check, default=self.free_name(vendor.id)
        )
        return draft

    async def add_key(self) -> Draft:
        """Draft a connector for a hosted model, asking only for the vendor and the key."""
        vendor = await self._vendor(
            [v for v in vendors().values() if v.key_env and v.base_url], "Whose key is it?"
        )
        draft = Draft(self.free_name(vendor.id), {"vendor": vendor.id})
        draft.key = await self.paste(f"Your {vendor.label} key", vendor.base_url)
        return draft

    async def add_server(self) -> Draft:
        """Draft a connector for a self-hosted server.

        It asks about a key only if the address is not local.
        """
        vendor = await self._vendor(
            [v for v in vendors().values() if v.self_hosted or v.id == CUSTOM], "Which server?"
        )
        draft = Draft(self.free_name(vendor.id), {"vendor": vendor.id})
        if not is_local(url := await self._address(draft, vendor)):
            await self._key_source(draft, vendor, url)
        return draft

    async def edit(self, name: str) -> Draft:
        connectors = self._bench.connectors
        connector = connectors.find(name)
        vendor, source = find_vendor(connector.vendor), connectors.key_source(name)
        draft, old = Draft(name, {"vendor": vendor.id}), connector.base_url or vendor.usual_url

        def address(typed: str) -> str:
            return checked_url(vendor.base_url if typed.lower() == "none" else typed)

        url = await self._ask(
            "Its address", address, default=old, detail="“none” goes back to the vendor's own."
        )
        draft.fields["base_url"] = None if url == vendor.base_url else url
        moved = source.kind != "none" and origin(url) != origin(old)
        now = (
            f"Its key was for {origin(old)}, and stays there."
            if moved
            else f"Now: {key_label(self._bench, name)}."
        )
        await self._key_source(draft, vendor, url, now, keep=not moved)
        return draft

    async def paste(self, what: str, url: str, *, optional: bool = False) -> str:
        def key(typed: str) -> str:
            return checked_key("this connector", typed if optional else _required(typed))

        where = (
            f"It is sent only to {origin(url)}, and kept in {self._bench.folders.key_file}, for you alone."
        )
        return await self._ask(what, key, detail=where, secret=True)

    async def choose(self, text: str, options: tuple[str, ...], detail: str = "") -> str:
        return await self._ask(text, str, options=options, detail=detail, free_text=False)

    async def text(self, text: str, detail: str = "", default: str = "") -> str:
        return await self._ask(text, _required, detail=detail, default=default)

    def free_name(self, wanted: str) -> str:
        """`wanted`, with a number added if a connector or a saved key has that name."""
        taken = {*self._bench.settings.get(Connectors).entries, *self._bench.connectors.stored_keys()}
        return next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in taken)

    async def _vendor(self, offered: list[Vendor], text: str) -> Vendor:
        labels = {f"{n:>2}  {vendor.label}": vendor for n, vendor in enumerate(offered, 1)}
        answers = {label.strip(): v for label, v in labels.items()} | {
            str(n): v for n, v in enumerate(offered, 1)
        }

        def chosen(typed: str) -> Vendor:
            if (vendor := answers.get(typed) or vendor_named(typed)) not in offered:
                raise UsageError("That is not on the list. Choose one, or type its name or number.")
            assert vendor
            return vendor

        return await self._ask(text, chosen, options=tuple(labels))

    async def _address(self, draft: Draft, vendor: Vendor) -> str:
        if vendor.url_template:
            parts = {
                part: await self.text(
                    _URL_PARTS[part], default=os.environ.get(variable) or "global" * (part == "location")
                )
                for part, variable in vendor.url_parts.items()
            }
            whole = next((typed for typed in parts.values() if "://" in typed), "")
            url = checked_url(whole or vendor.url_of(parts))
        else:
            detail = "The usual one is filled in." if vendor.base_url else "Such as http://127.0.0.1:1234/v1"
            url = await self._ask("Its address", checked_url, default=vendor.base_url, detail=detail)
        if url != vendor.base_url:
            draft.fields["base_url"] = url
        if vendor.cloud == "azure":
            draft.fields["models"] = [await self.text("Your deployment's name", default=vendor.default_model)]
        if vendor.id == CUSTOM:
            draft.fields["api"] = _APIS[await self.choose("Which API does it speak?", tuple(_APIS))]
        return url

    async def _key_source(
        self, draft: Draft, vendor: Vendor, url: str, detail: str = "", keep: bool = False
    ) -> None:
        ways = [PASTE, VARIABLE, COMMAND, OAUTH, NO_KEY]
        if keep:
            usual = KEEP
        elif vendor.self_hosted:
            usual = NO_KEY
        elif vendor.cloud == "bedrock":
            usual, ways = AWS_LOGIN, ways[:-1]
        else:
            usual = COMMAND if vendor.key_command else PASTE
        way = await self.choose("Where does its key come from?", tuple(dict.fromkeys([usual, *ways])), detail)
        if way == KEEP:
            return
        draft.fields |= dict.fromkeys(KEY_FIELDS)
        draft.key = ""
        if way == PASTE:
            draft.key = await self.paste("The key", url)
        elif way == VARIABLE:
            usual = vendor.key_env if vendor.serves(url) else ""
            draft.fields["api_key_env"] = await self._ask(
                "The variable's name", checked_variable, default=usual
            )
        elif way == COMMAND:
            draft.fields["api_key_command"] = await self.text("The command", default=vendor.key_command)
        elif way == OAUTH:
            draft.fields["token_url"] = token_url = await self._ask(
                "The token endpoint's address", checked_url
            )
            draft.fields["client_id"] = await self.text("The client's id")
            draft.fields["scope"] = await self._ask("The scope, if it needs one", str) or None
            draft.key = await self.paste("The client's secret", token_url)

    async def _ask(
        self,
        text: str,
        read: Callable[[str], T],
        *,
        detail: str = "",
        default: str = "",
        options: tuple[str, ...] = (),
        secret: bool = False,
        free_text: bool = True,
    ) -> T:
        """Ask until `read` accepts the answer, saying why each time it does not.

        A blank answer means the default.
        """
        while True:
            question = Question(
                text=text,
                options=options,
                free_text=free_text,
                detail=detail,
                default=default,
                secret=secret,
                headless_hint=self._hint,
            )
            if (answer := await self._bench.interaction.ask(question)) is None:
                raise DismissedError
            try:
                return read(answer.strip() or default)
            except UsageError as error:
                detail = str(error)


def _required(typed: str) -> str:
    if not typed:
        raise UsageError("This one cannot be left empty.")
    return typed


def key_label(bench: Workbench, name: str) -> str:
    """A label for where a connector's key comes from.

    It shows the end of a saved key, if that leaves most of the key hidden.
    """
    connectors = bench.connectors
    connector = connectors.find(name)
    if not (connector.base_url or find_vendor(connector.vendor).usual_url):
        return "no address yet"
    source = connectors.key_source(name)
    keyless = "AWS credentials" if find_vendor(connector.vendor).cloud == "bedrock" else "no key"
    label = {"none": keyless, "variable": f"${source.detail}", "command": f"from `{source.detail}`"}.get(
        source.kind
    )
    if label is None:
        key = connectors.stored_keys()[name].key
        label = f"saved, ending {key[-4:]}" if len(key) >= 16 else "saved"
    return bench.secrets.mask(f"OAuth, secret {label}" if connector.token_url else label)
