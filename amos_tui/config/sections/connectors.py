from pydantic import Field, NonNegativeFloat, PositiveInt

from amos_tui.config.section import Section, Table
from amos_tui.schema.models import Api

_URL = r"^https?://\S+$"


class Price(Table):
    input: NonNegativeFloat = Field(description="USD for a million tokens.")
    output: NonNegativeFloat = Field(description="USD for a million tokens.")
    cache_read: NonNegativeFloat | None = Field(None, description="Unset: as input.")
    cache_write: NonNegativeFloat | None = Field(None, description="Unset: as input.")


class Connector(Table):
    vendor: str = Field("custom", description="A vendor's id, as listed by /vendor.")
    base_url: str | None = Field(None, pattern=_URL, description="Unset: the vendor's address.")
    api: Api | None = Field(None, description="Unset: the vendor's usual API.")
    api_key_env: str | None = Field(
        None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="The name of the variable that holds the key."
    )
    api_key_command: str | None = Field(None, description="A shell command that prints the key.")
    headers: dict[str, str] = Field(
        {}, description="Sent with each request. `${NAME}` is that variable's value."
    )
    token_url: str | None = Field(
        None, pattern=_URL, description="For OAuth client credentials. The key is then the client's secret."
    )
    client_id: str | None = Field(None, description="The OAuth client.")
    scope: str | None = Field(None, description="The OAuth scope to ask for.")
    models: list[str] = Field([], description="Model ids to offer. The first is the default.")
    context_window: PositiveInt | None = Field(None, description="The window of its models, in tokens.")
    prices: dict[str, Price] = Field({}, description="By model id. Unset: the vendor's list price, if known.")


class Connectors(Section):
    KEY = "connectors"
    NAMED = True
    entries: dict[str, Connector] = Field({})
