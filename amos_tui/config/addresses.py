"""A connector's address: whether it is well formed, and whether it is on this machine."""

import re
from urllib.parse import parse_qsl, urlsplit

from amos_tui.config.sections.connectors import Connector
from amos_tui.config.vendors import find_vendor
from amos_tui.masking.names import is_secret_name
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.models import Api

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_ENDPOINTS: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/v1/messages": "messages",
}
_ENDPOINT = re.compile(f"({'|'.join(_ENDPOINTS)})$")


def checked_url(url: str, what: str = "The address") -> str:
    """Validate an HTTP(S) address and strip trailing slashes.

    Error messages leave the address out, since it may hold a password.
    """
    try:
        parts = urlsplit(url)
        valid = url.startswith(("http://", "https://")) and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise ConfigError(f"{what} must start with http:// or https://, as in http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc:
        raise ConfigError(
            f"{what} must not hold a user or password, since it is shown and stored. Use a key."
        )
    if any(name in ("key", "code") or is_secret_name(name) for name in split_query(url)[1]):
        raise ConfigError(f"{what} must not hold a key, since it is shown and stored. Use a key or a header.")
    path, mark, query = url.partition("?")
    return f"{path.rstrip('/')}{mark * bool(query)}{query}"


def split_query(url: str) -> tuple[str, dict[str, str]]:
    path, _, query = url.partition("?")
    return path, dict(parse_qsl(query, keep_blank_values=True))


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in _THIS_MACHINE


def address_of(name: str, connector: Connector) -> str:
    """The address to which an API's own paths are added, also if the user has pasted a whole endpoint's."""
    path, mark, query = _given(name, connector).partition("?")
    path = _ENDPOINT.sub("", path)
    if find_vendor(connector.vendor).cloud == "azure" and not urlsplit(path).path:
        path += "/openai" if "api-version" in query else "/openai/v1"
    return f"{path}{mark}{query}"


def api_of(name: str, connector: Connector) -> Api:
    path = split_query(_given(name, connector))[0]
    pasted = next((api for ending, api in _ENDPOINTS.items() if path.endswith(ending)), None)
    deployed: Api | None = (
        "chat" if "/openai/deployments/" in path else None
    )  # Azure's older form has no other
    return connector.api or pasted or deployed or find_vendor(connector.vendor).api


def _given(name: str, connector: Connector) -> str:
    if not (url := connector.base_url or find_vendor(connector.vendor).usual_url):
        raise ConfigError(f"The connector {name} has no base_url. Add one with /connector edit {name}.")
    return checked_url(url, f"The base_url of {name}")
