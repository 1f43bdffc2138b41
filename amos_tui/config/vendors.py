"""The vendors that we know, from `data/vendors.toml`."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal
from urllib.parse import urlsplit

from msgspec import field

from amos_tui.config.files import read_toml
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.models import Api
from amos_tui.schema.values import Value

CUSTOM = "custom"
Quirk = Literal[
    "openai_fields",  # Chat Completions takes max_completion_tokens and prompt_cache_key
    "thought_signatures",  # a step's first call must carry one
    "google_shapes",  # a tool's schema is a subset of OpenAPI 3.0, and no text may be empty
    "publisher_prefix",  # a model's id starts with its publisher
    "short_call_ids",  # nine letters or digits
    "no_user_after_tool",
    "no_stream_options",  # unknown fields are refused, and usage comes unasked
    "reasoning_required",  # every reply goes back with reasoning_content, if only a blank one
    "router_fields",  # OpenRouter's own way to ask for reasoning, caching and an uncut prompt
    "needs_output_cap",  # without one, a reply stops after a few thousand tokens
    "cache_marks_on_blocks",  # Messages without the request's own `cache_control`
    "plain_responses",  # Responses without OpenAI's fields for caching and sealed reasoning
]


class Family(Value):
    """What is known of the models whose ids start alike. None is unknown."""

    pattern: str = ""
    window: int | None = None
    max_output: int | None = None
    efforts: Sequence[str] | None = None
    features: Sequence[str] = ()


class Vendor(Value):
    """A model vendor: its address, API, key, quirks and models."""

    id: str
    label: str
    aliases: Sequence[str] = ()
    base_url: str = ""
    url_template: str = ""  # where each project has an address of its own
    url_parts: Mapping[str, str] = field(
        default_factory=dict
    )  # the template's, each with a variable that may give it
    url_envs: Sequence[
        str
    ] = ()  # variables that give the address to which the key in the environment belongs
    host_pattern: str = ""  # its hosts, besides that of base_url
    api: Api = "chat"
    key_env: str = ""
    gateway_key_env: str = ""  # counts only with one of url_envs
    key_command: str = ""
    cloud: Literal["", "azure", "bedrock", "vertex"] = ""  # for which the SDK has a client of its own
    self_hosted: bool = False
    price_id: str = ""  # its name in genai-prices
    cache_seconds: float | None = None
    max_tools: int | None = None
    max_images: int = 100  # in one request
    quirks: Sequence[Quirk] = ()
    models: Sequence[str] = ()
    families: Sequence[Family] = ()

    @property
    def default_model(self) -> str:
        return next(iter(self.models), "")

    @property
    def url_in_environment(self) -> str:
        return next(filter(None, (os.environ.get(name, "").strip() for name in self.url_envs)), "")

    @property
    def usual_url(self) -> str:
        """Its public address or, where each account has its own, the one that the environment gives."""
        parts = {part: os.environ.get(variable, "") for part, variable in self.url_parts.items()}
        return self.base_url or self.url_in_environment or (self.url_of(parts) if all(parts.values()) else "")

    def url_of(self, parts: Mapping[str, str]) -> str:
        location = parts.get("location", "global")
        google = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        return self.url_template.format(google_host=google.get(location, f"{location}-aiplatform"), **parts)

    def gets_its_key(self, url: str) -> bool:
        """Whether the key and the headers that the environment has for this vendor are meant for `url`."""
        gateway = self.url_in_environment
        return self.serves(url) or bool(gateway and origin(url) == origin(gateway))

    def serves(self, url: str) -> bool:
        """Whether `url` is on one of this vendor's own hosts."""
        if self.base_url and origin(url) == origin(self.base_url):
            return True
        return bool(self.host_pattern and re.fullmatch(f"https://(?:{self.host_pattern})", origin(url)))


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}".lower()


@cache
def vendors() -> dict[str, Vendor]:
    tables = read_toml(shipped("data", "vendors.toml"))
    found = {}
    for name, table in tables.items():
        source = tables[table.pop("models_of", name)]
        families = [Family(**family) for family in source.get("families", ())]
        found[name] = Vendor(id=name, **{"models": source.get("models", ())} | table | {"families": families})
    return found


def vendor_named(name: str) -> Vendor | None:
    """Look up a vendor by its id, label or alias, ignoring case."""
    wanted = name.strip().lower()
    named = (v for v in vendors().values() if wanted == v.label.lower() or wanted in v.aliases)
    return vendors().get(wanted) or next(named, None)


def find_vendor(name: str) -> Vendor:
    """Like `vendor_named`, but an unknown name raises ConfigError with suggestions."""
    if vendor := vendor_named(name):
        return vendor
    wanted = name.strip().lower()
    holding = [v.id for v in vendors().values() if wanted and wanted in f"{v.id} {v.label}".lower()]
    close = holding[:3] or difflib.get_close_matches(wanted, vendors(), n=3, cutoff=0.5) or vendors()
    raise ConfigError(f"There is no vendor called {name}. Try one of: {', '.join(close)}.")


@lru_cache(maxsize=64)
def vendor_at(url: str) -> Vendor:
    """The hosted vendor at this address, or else the custom one.

    Self-hosted vendors never match: a port on this machine could be anybody's.
    """
    hosted = (vendor for vendor in vendors().values() if not vendor.self_hosted and vendor.serves(url))
    return next(hosted, vendors()[CUSTOM])


def vendor_or_custom(name: str) -> Vendor:
    """The vendor with this id, or else the custom one. A stored target may name one that we don't know."""
    return vendors().get(name) or vendors()[CUSTOM]


@lru_cache(maxsize=1024)
def family_of(vendor: str, model: str) -> Family:
    families = vendor_or_custom(vendor).families
    name = re.sub(r"^google/|^(.*[./])?anthropic\.", "", model)  # Vertex and Bedrock put theirs first
    return next((f for f in families if re.match(f.pattern, name)), Family())
