"""A connector's address: whether it is well formed, and whether it is on this machine."""

from urllib.parse import urlsplit

from amos_tui.config.sections.connectors import Connector
from amos_tui.config.vendors import find_vendor
from amos_tui.schema.errors import ConfigError

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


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
    return url.rstrip("/")


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in _THIS_MACHINE


def address_of(name: str, connector: Connector) -> str:
    if not (url := connector.base_url or find_vendor(connector.vendor).base_url):
        raise ConfigError(f"The connector {name} has no base_url. Add one with /connector edit {name}.")
    return checked_url(url, f"The base_url of {name}")
