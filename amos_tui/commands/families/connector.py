"""/connector."""

from collections.abc import Awaitable, Callable
from functools import wraps

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.commands.shared.connector_wizard import KEY_FIELDS, DismissedError, Draft, Wizard, key_label
from amos_tui.commands.shared.model_facts import chosen, preceded, switch
from amos_tui.config.addresses import api_of, checked_url
from amos_tui.config.keys import checked_variable
from amos_tui.config.vendors import CUSTOM, find_vendor, vendor_named, vendors
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.connections import Connections
from amos_tui.workbench.features.helpers import Helpers

_OPTIONS = {
    "--base-url": "base_url",
    "--api": "api",
    "--key-env": "api_key_env",
    "--key-command": "api_key_command",
    "--model": "models",
    "--context-window": "context_window",
    "--token-url": "token_url",
    "--client-id": "client_id",
    "--scope": "scope",
}
_SCRIPTED = (
    "A script gives arguments: /connector add NAME VENDOR [--base-url URL] [--key-env VARIABLE] [--use]."
)
_DRAFTING = (
    "Draft a connection to a model API from the user's description. `vendor` is custom for any other service "
    "or server that speaks OpenAI's API. `base_url` is empty for a vendor's usual address. `name` is short."
)


def _names(bench: Workbench) -> list[str]:
    return list(bench.connectors.all())


def _dismissable(
    handler: Callable[[Invocation], Awaitable[Result]],
) -> Callable[[Invocation], Awaitable[Result]]:
    @wraps(handler)
    async def run(call: Invocation) -> Result:
        call.bench.runs.require_idle("change a connector")
        try:
            return await handler(call)
        except DismissedError:
            return Text(text="Nothing changed.")

    return run


def _fields(call: Invocation, words: list[str]) -> dict[str, object]:
    """Parse command-line options into connector fields.

    `none` removes a field. No error message repeats a value, which might be a key.
    """
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    fields: dict[str, object] = {}
    if len(words) % 2 or not set(words[::2]) <= _OPTIONS.keys():
        raise call.misuse(
            f"The options, each with a value, are {', '.join(_OPTIONS)}. A key itself is never one, since command "
            "lines are kept in history: the wizard asks for it."
        )
    for option, given in zip(words[::2], words[1::2], strict=True):
        name = _OPTIONS[option]
        if given.lower() == "none":
            fields[name] = None
        elif name == "context_window":
            fields[name] = call.number(given, 1)
        elif name == "models":
            fields[name] = [model.strip() for model in given.split(",") if model.strip()]
        else:
            fields[name] = checked_variable(given) if name == "api_key_env" else given
    return fields


async def _added(bench: Workbench, draft: Draft, use: bool) -> Result:
    connections, before = bench.feature(Connections), chosen(bench)
    connections.checked_name(draft.name)
    await connections.save(draft.name, draft.fields, draft.key)
    saved = f"Saved the connector {draft.name}."
    if not use:
        return Text(text=f"{saved} /connector use {draft.name} switches to it." if before else saved)
    try:
        return preceded(saved, await switch(bench, draft.name))
    except ConfigError as error:
        raise ConfigError(f"{saved} {error}") from None


@command("connector", "List the connectors: each is an endpoint and its key", aliases="conn c", group="Core")
@command("connector list", "The same as /connector", aliases="ls")
async def list_connectors(call: Invocation) -> Result:
    bench, now = call.bench, chosen(call.bench)
    data = [
        {
            "current": bool(now and now.connector == name),
            "vendor": connector.vendor,
            "name": name,
            "address": connector.base_url or (vendor.usual_url if vendor else ""),
            "key": key_label(bench, name) if vendor else "its vendor is unknown",
        }
        for name, connector in sorted(bench.connectors.all().items(), key=lambda entry: entry[1].vendor)
        for vendor in [vendor_named(connector.vendor)]
    ]
    return Table(
        title="Connectors",
        columns=("", "vendor", "name", "address", "key"),
        rows=[("✓" if row["current"] else "", *list(row.values())[1:]) for row in data],
        note="" if data else "There are no connectors. /connector add makes one.",
        data=data,
    )


@command(
    "connector add",
    "Add one, by questions or arguments",
    "[NAME [VENDOR [OPTIONS] [--use]]]",
    aliases="new create",
)
@_dismissable
async def add(call: Invocation) -> Result:
    bench, words = call.bench, call.words(0, -1)
    if words:
        bench.feature(Connections).checked_name(words[0])
    if len(words) < 2:
        wizard = Wizard(bench, _SCRIPTED)
        draft = await wizard.add("".join(words))
        use = not chosen(bench) or await wizard.choose(f"Use {draft.name} now?", ("Yes", "No")) == "Yes"
        return await _added(bench, draft, use)
    name, *rest = (word for word in words if word != "--use")
    vendor = find_vendor(rest.pop(0)).id if rest and not rest[0].startswith("--") else CUSTOM
    return await _added(bench, Draft(name, {"vendor": vendor} | _fields(call, rest)), "--use" in words)


@command(
    "connector setup",
    "Start with a key or a local server",
    "key|server",
    complete=lambda _: ("key", "server"),
)
@_dismissable
async def setup(call: Invocation) -> Result:
    wizard = Wizard(call.bench, _SCRIPTED)
    if not (ask := {"key": wizard.add_key, "server": wizard.add_server}.get(call.text.lower())):
        raise call.misuse()
    return await _added(call.bench, await ask(), use=True)


@command("connector edit", "Change its address or key", "NAME [OPTIONS]", aliases="update", complete=_names)
@_dismissable
async def edit(call: Invocation) -> Result:
    name, *options = call.words(1, -1)
    vendor = call.bench.connectors.find(name).vendor
    if options:
        fields = _fields(call, options)
        if fields.get("api_key_env") or fields.get("api_key_command"):
            fields = dict.fromkeys(KEY_FIELDS[:2]) | fields
        draft = Draft(name, {"vendor": vendor} | fields)
    else:
        draft = await Wizard(call.bench, f"A script gives options: {', '.join(_OPTIONS)}.").edit(name)
    await call.bench.feature(Connections).save(name, draft.fields, draft.key)
    return Text(text=f"Saved the connector {name}.")


@command(
    "connector delete", "Delete one, with its saved key", "NAME [--yes]", aliases="rm remove", complete=_names
)
async def delete(call: Invocation) -> Result:
    bench, (name,) = call.bench, call.split_yes()[0].words(1)
    bench.connectors.find(name)
    if name not in (bench.settings.own("connectors") or {}):
        raise UsageError(
            f"{name} is not in {bench.settings.path}: it comes from a variable, an option or the project."
        )
    if not await call.confirm(f"Delete the connector {name}?", "Any key saved for it goes too."):
        return Text(text="Nothing changed.")
    await bench.feature(Connections).delete(name)
    now = chosen(bench)
    after = f"{now.connector} is in use." if now else "No model is set up now: /connector add makes another."
    return Text(text=f"Deleted {name}. {after}")


@command("connector use", "Switch to one", "NAME [MODEL]", aliases="switch", complete=_names)
async def use(call: Invocation) -> Result:
    return await switch(call.bench, *call.words(1, 2))


@command("connector info", "Show one's details", "[NAME]", aliases="show", complete=_names)
async def info(call: Invocation) -> Result:
    bench, now = call.bench, chosen(call.bench)
    name = "".join(call.words(0, 1)) or bench.connectors.selection().connector
    connector = bench.connectors.find(name)
    vendor = find_vendor(connector.vendor)
    facts = {
        "vendor": vendor.label,
        "address": (url := connector.base_url or vendor.usual_url),
        "API": api_of(name, connector) if url else vendor.api,
        "key": key_label(bench, name),
        "headers": ", ".join(connector.headers),
        "token endpoint": connector.token_url,
        "models": ", ".join(connector.models),
        "window": connector.context_window,
        "in use": "yes" if now and now.connector == name else "no",
    }
    return Table(title=name, columns=("", ""), rows=[row for row in facts.items() if row[1]], data=facts)


@command(
    "connector generate",
    "Have the model draft one from a description",
    "[DESCRIPTION] [--yes]",
    aliases="gen",
)
@_dismissable
async def generate(call: Invocation) -> Result:
    """Have a model draft a connector, and save it if the user agrees.

    The draft is model output: it can name an address, but never where a key comes from.
    """
    bench, wizard = call.bench, Wizard(call.bench, "Describe it after the command, and add --yes.")
    bench.connectors.active()
    plain, agreed = call.split_yes()
    wanted = plain.text or await wizard.text("Which service should it connect to?", "Leave the key out.")
    properties = {
        "name": {"type": "string", "pattern": "^[a-z0-9][a-z0-9-]{0,29}$"},
        "vendor": {"enum": list(vendors())},
        "base_url": {"type": "string", "maxLength": 500},
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    helpers = bench.feature(Helpers)
    drafted = await bench.runs.operate(
        "a connector's draft", lambda: helpers.ask("extractor", _DRAFTING, wanted, schema, or_main=True)
    )
    if drafted is None:
        raise DismissedError
    vendor = find_vendor(drafted["vendor"])
    url = checked_url(drafted["base_url"] or vendor.base_url, "The drafted address")
    draft = Draft(wizard.free_name(drafted["name"]), {"vendor": vendor.id})
    draft.fields["base_url"] = None if url == vendor.base_url else url
    detail = f"Vendor: {vendor.label}\nAddress: {url}\nA model wrote this: check it before you give it a key."
    if not await call.confirm(f"Save the connector {draft.name}?", detail):
        raise DismissedError
    if not agreed and not vendor.self_hosted:
        draft.key = await wizard.paste("Its key, or nothing to add one later", url, optional=True)
    return preceded(f"It is for {vendor.label}, at {url}.", await _added(bench, draft, use=False))
