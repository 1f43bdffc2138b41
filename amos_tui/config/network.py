"""The one HTTP set-up: which proxy and which certificate authorities serve an address, for every client."""

import ipaddress
import os
import ssl
import urllib.request
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from amos_tui.config.addresses import is_local
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.values import Json

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def client_options(url: str) -> Json:
    """The options for an httpx or httpx2 client that will call `url`. It may block, and raises ConfigError."""
    return {"proxy": proxy_for(url), "verify": authorities(url), "trust_env": False}


def proxy_for(url: str) -> str | None:
    """The proxy that the environment or the system names for this address. This machine never has one."""
    if is_local(url):
        return None
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    name = parts.scheme if proxies.get(parts.scheme) else "all"
    if not (proxy := proxies.get(name, "").strip()) or _is_exempt(parts.netloc, proxies.get("no", "")):
        return None
    scheme, _, place = proxy.rpartition("://")
    scheme = {"": "http", "socks": "socks5"}.get(scheme.lower(), scheme.lower())  # GNOME writes socks://
    with suppress(ValueError):
        if scheme in _PROXY_SCHEMES and (found := urlsplit(f"//{place}")).hostname and found.port != 0:
            return f"{scheme}://{place}"
    raise ConfigError(  # without its value, which may hold a password
        f"{name.upper()}_PROXY must be an http, https or socks5 address, as in http://proxy.example.com:3128."
    )


def proxy_name(url: str) -> str:
    """That proxy's host and port, without its password. Empty if there is none."""
    return urlsplit(proxy_for(url) or "").netloc.rpartition("@")[2]


def authorities(url: str) -> ssl.SSLContext:
    """Whom to trust at this address. Loading them is slow and plain HTTP never needs them, so it trusts nobody."""
    if not url.startswith("https"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return _authorities(*map(os.environ.get, _AUTHORITY_VARIABLES))


def is_certificate_error(error: BaseException) -> bool:
    return isinstance(error, ssl.SSLCertVerificationError) or "CERTIFICATE_VERIFY_FAILED" in str(error)


def advice_on(error: BaseException, url: str) -> str:
    """What to do about a failure to connect, if a certificate or a proxy may be the cause."""
    if is_certificate_error(error):
        return (
            "If your network or this server has a certificate authority of its own, "
            "set SSL_CERT_FILE to a PEM file that includes it."
        )
    if through := proxy_name(url):
        return (
            f"It went through the proxy {through}. Check that, or add {urlsplit(url).hostname} to NO_PROXY."
        )
    return ""


def _is_exempt(netloc: str, no_proxy: str) -> bool:
    host, entries = urlsplit(f"//{netloc}").hostname or "", no_proxy.replace(",", " ").split()
    for entry in entries:
        with suppress(ValueError):  # the standard library knows neither ranges nor stars
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
        if entry.startswith("*") and host.endswith(entry[1:].lower()):
            return True
    return bool(urllib.request.proxy_bypass(netloc))


@lru_cache(maxsize=4)
def _authorities(file: str | None, folder: str | None) -> ssl.SSLContext:
    import httpx2

    try:
        return httpx2.create_ssl_context()  # the system's, unless one of those variables is set
    except OSError as error:
        raise ConfigError(
            f"SSL_CERT_FILE names {file or folder}, which holds no certificates: {error}"
        ) from None
