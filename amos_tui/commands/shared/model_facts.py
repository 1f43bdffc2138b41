"""What is known of a model, and switching to one, for /model, /vendor and /connector."""

import asyncio
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.commands.results import Choice, Option, Result, Several, Text
from amos_tui.config.addresses import address_of
from amos_tui.config.catalogue import FREE, Rates, rates_of
from amos_tui.config.connectors import LAUNCH, NoConnectorError, NoModelError, Selection
from amos_tui.config.vendors import CUSTOM, family_of, find_vendor, vendor_at
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.models import Target
from amos_tui.schema.text import short_count
from amos_tui.schema.values import Json, Value, plain
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.connections import Connections

UNKNOWN = "unknown"
_LADDER = "none low medium high xhigh max"


def rate(dollars: float) -> str:
    return f"${dollars:.2f}" if round(dollars, 2) == round(dollars, 6) != round(dollars) else f"${dollars:g}"


class Facts(Value):
    """A model's window, prices and efforts, formatted for display."""

    target: Target
    rates: Rates | None
    current: bool

    @property
    def window(self) -> str:
        return UNKNOWN if self.target.window_source == "guessed" else short_count(self.target.window)

    @property
    def price(self) -> str:
        if self.rates is None:
            return UNKNOWN
        return "free" if self.rates == FREE else f"{rate(self.rates.input)} / {rate(self.rates.output)}"

    @property
    def efforts(self) -> str:
        """The model's reasoning efforts as text. More than three consecutive ones are given as a range."""
        efforts = family_of(self.target.vendor, self.target.model).efforts
        if efforts is None:
            return UNKNOWN
        steps = " ".join(efforts)
        return f"{efforts[0]} to {efforts[-1]}" if len(efforts) > 3 and steps in _LADDER else steps or "fixed"

    @property
    def summary(self) -> str:
        price = self.price if self.rates else f"price {UNKNOWN}"
        return f"window {self.window} · {price} · effort {self.efforts}"

    @property
    def data(self) -> Json:
        target, family = self.target, family_of(self.target.vendor, self.target.model)
        return {
            "model": target.model,
            "connector": target.connector,
            "vendor": target.vendor,
            "current": self.current,
            "window": None if target.window_source == "guessed" else target.window,
            "max_output": family.max_output,
            "prices": self.rates and plain(self.rates),
            "efforts": family.efforts,
            "features": family.features,
        }


def chosen(bench: Workbench) -> Selection | None:
    """The selected connector and model, or None if no connector is set up."""
    try:
        return bench.connectors.selection()
    except NoConnectorError:
        return None


def known_models(bench: Workbench, name: str) -> list[str]:
    """A connector's model names: its own, the vendor's, and any that its server has listed."""
    connector = bench.connectors.find(name)
    vendor = find_vendor(connector.vendor)
    usual = vendor_at(address_of(name, connector)).models if vendor.id == CUSTOM else vendor.models
    return list(dict.fromkeys([*connector.models, *usual, *bench.connectors.reported_models.get(name, ())]))


async def facts_of(bench: Workbench, name: str, models: Sequence[str]) -> list[Facts]:
    """The facts of these models of a connector, and of its model in use if there is one."""
    connectors, now = bench.connectors, chosen(bench)

    def look_up() -> list[Facts]:
        try:
            in_use = connectors.target(name, now.model).model if now and now.connector == name else None
        except NoModelError:
            in_use = None
        targets = [
            connectors.target(name, model) for model in dict.fromkeys([*models, *filter(None, [in_use])])
        ]
        return [
            Facts(target=t, rates=rates_of(t, connectors.given_rates(t)), current=t.model == in_use)
            for t in targets
        ]

    return await asyncio.to_thread(look_up)


async def listed(bench: Workbench, name: str, *, ask: bool = False) -> tuple[list[Facts], str]:
    """A connector's models, and any error from asking its server.

    A hosted vendor is asked only with `ask`.
    """
    connectors = bench.connectors
    ask = ask or not find_vendor(connectors.find(name).vendor).models
    problem = await bench.feature(Connections).ask_for_models(name) if ask else ""
    return await facts_of(bench, name, known_models(bench, name)), problem


def list_title(name: str) -> str:
    return "Models of this server" if name == LAUNCH else f"Models of {name}"


def picker(name: str, models: Sequence[Facts], problem: str) -> Choice:
    options = [
        Option(
            label=facts.target.model,
            detail=facts.summary,
            command=f"/connector use {shlex.quote(name)} {shlex.quote(facts.target.model)}",
            current=facts.current,
        )
        for facts in models
    ]
    empty = f"{name} lists no models. {problem} Name one with /connector use {name} MODEL."
    note = problem or "prices are for a million tokens, in / out"
    return Choice(title=list_title(name), options=options, note=note if options else empty)


async def switch(bench: Workbench, name: str, model: str | None = None, effort: str | None = None) -> Result:
    """Switch to a connector, and optionally to a model and an effort.

    An effort that is given must suit the model. The current effort carries over only if it is known to suit.
    """
    connections, now = bench.feature(Connections), chosen(bench)
    new = Selection(connector=name, model=model, effort=effort)
    if now and now.connector == name and not model:
        new = replace(new, model=now.model)
    if effort is None and now and now.effort:
        new = replace(new, effort=await asyncio.to_thread(_carried_effort, bench, new, now))
    try:
        target = await connections.use(replace(new, effort=new.effort or None))
    except NoModelError as error:
        choice = picker(name, *await listed(bench, name))
        if not (bench.launch.interactive and choice.options):
            raise ConfigError(
                str(error).replace("--model or /model NAME", f"/connector use {name} MODEL")
            ) from None
        return choice
    facts = (await facts_of(bench, name, [target.model]))[0]
    where = f" ({name})" if name != LAUNCH else ""
    said = [f"Now on {target.model}{where}{f', at {target.effort} effort' if target.effort else ''}."]
    if now and now.effort and effort is None and not target.effort:
        said.append(f"It is not known to take the effort {now.effort}, so it uses its own default.")
    if target.model not in known_models(bench, name) and not facts.rates:
        said.append("That is a custom name, which only the server can check.")
    if target.window_source == "guessed":
        said.append(f"Its window is unknown so far, and taken as {short_count(target.window)}.")
    if name == LAUNCH:
        said.append("It lasts for this launch.")
    return Text(text=" ".join(said), data=facts.data | {"effort": target.effort})


def preceded(text: str, result: Result) -> Result:
    """`result` with `text` put before it."""
    if isinstance(result, Text):
        return replace(result, text=f"{text} {result.text}")
    return Several(parts=[Text(text=text), result])


def _carried_effort(bench: Workbench, new: Selection, now: Selection) -> str | None:
    try:
        target = bench.connectors.target(new.connector, new.model)
    except NoModelError:
        return None
    efforts = family_of(target.vendor, target.model).efforts
    same = (new.connector, new.model) == (now.connector, now.model)
    return now.effort if (same if efforts is None else now.effort in efforts) else None
