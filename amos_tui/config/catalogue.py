"""Context windows and prices, from genai-prices. It is slow to import, so only a priced vendor loads it."""

from functools import lru_cache
from typing import TYPE_CHECKING

from amos_tui.config.vendors import family_of, vendor_or_custom
from amos_tui.schema.models import Target, Usage
from amos_tui.schema.values import Value

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_SAMPLE = 1000  # tokens: few enough to be in any model's base tier


class Rates(Value):
    """A model's prices, in USD for a million tokens, at the base tier."""

    input: float
    output: float
    cache_read: float
    cache_write: float


FREE = Rates(input=0, output=0, cache_read=0, cache_write=0)


def _calculate(vendor: str, model: str, usage: Usage) -> "PriceCalculation | None":
    if not (price_id := vendor_or_custom(vendor).price_id):
        return None
    import genai_prices

    counted = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    name = model.removeprefix("google/") if price_id == "google" else model
    try:
        return genai_prices.calc_price(counted, name, provider_id=price_id)
    except (LookupError, ValueError):  # an unknown model, or figures that contradict each other
        return None


@lru_cache(maxsize=1024)
def known_window(vendor: str, model: str) -> int | None:
    """A model's context window, if known.

    Our own figure comes first: for some models the catalogue's is that of input and output together.
    """
    if window := family_of(vendor, model).window:
        return window
    found = _calculate(vendor, model, Usage(input=0, output=0))
    return found.model.context_window if found else None


@lru_cache(maxsize=1024)
def rates(vendor: str, model: str) -> Rates | None:
    """A model's list prices, found by pricing a small sample of each kind of token. None if unknown."""
    samples = (
        Usage(input=_SAMPLE, output=0),
        Usage(input=0, output=_SAMPLE),
        Usage(input=_SAMPLE, output=0, cache_read=_SAMPLE),
        Usage(input=_SAMPLE, output=0, cache_write=_SAMPLE),
    )
    found = [priced for usage in samples if (priced := _calculate(vendor, model, usage))]
    if len(found) < len(samples):
        return None
    fresh, output, read, written = (
        float((p.input_price + p.output_price) * 1_000_000 / _SAMPLE) for p in found
    )
    return Rates(input=fresh, output=output, cache_read=read, cache_write=written)


def rates_of(target: Target, given: Rates | None = None) -> Rates | None:
    """The rates that apply to a target, if known.

    `given` are the user's own for this model, and come first. Otherwise a self-hosted server on this machine
    costs nothing.
    """
    if not given and target.local and vendor_or_custom(target.vendor).self_hosted:
        return FREE
    return given or rates(target.vendor, target.model)


def cache_prices(target: Target, given: Rates | None = None) -> tuple[float, float] | None:
    """What a cached and a freshly written input token cost, as shares of the list price."""
    known = rates_of(target, given)
    return (
        (known.cache_read / known.input, known.cache_write / known.input) if known and known.input else None
    )


def price(target: Target, usage: Usage, given: Rates | None = None) -> float | None:
    """The cost of a call in USD: as the vendor reported it, or else from the rates. None if unknown."""
    if usage.cost is not None:
        return usage.cost
    if rates_of(target, given) == FREE:
        return 0.0
    if usage.input is None or usage.output is None:
        return None
    if given:
        read, written = usage.cache_read or 0, usage.cache_write or 0
        cached = read * given.cache_read + written * given.cache_write
        return (
            max(0, usage.input - read - written) * given.input + cached + usage.output * given.output
        ) / 1e6
    found = _calculate(target.vendor, target.model, usage)
    listed_without_price = (
        found and not found.total_price and usage.output and not target.model.endswith(":free")
    )
    return float(found.total_price) if found and not listed_without_price else None
