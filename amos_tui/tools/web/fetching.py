"""One HTTP request on the model's behalf: bounded, and never to a private address unless the user allows it."""

import asyncio
import ipaddress
import socket
from collections.abc import Callable, Collection, Mapping

import httpx

from amos_tui import __version__
from amos_tui.config.network import advice_on, client_options
from amos_tui.schema.errors import ConfigError, ToolError
from amos_tui.schema.text import short_size
from amos_tui.schema.values import Value

MAX_BYTES = 20_000_000
MAX_REDIRECTS = 5
USER_AGENT = f"Mozilla/5.0 (compatible; AMOS/{__version__})"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class PrivateAddressError(ToolError):
    pass


class UnansweredError(ToolError):
    """A request got no usable answer, though it may have reached the server."""


class Page(Value):
    """An HTTP response, with its whole body."""

    url: str  # after redirects
    status: int
    headers: Mapping[str, str]  # names in lower case
    body: bytes
    encoding: str

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def text(self) -> str:
        return self.body.decode(self.encoding, "replace")


def parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except (httpx.InvalidURL, ValueError) as error:
        raise ToolError(f"That is not a valid URL: {error}") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise ToolError("The URL must start with http:// or https://, and hold no user name.")
    return parsed


def host_of(url: str) -> str:
    """The URL's host as approvals and grants name it: in ASCII, so that no look-alike passes for another."""
    return parse_url(url).raw_host.decode().lower()


async def fetch(
    url: str,
    *,
    allow_private: Collection[str] = (),
    seconds: float = 30,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    max_bytes: int = MAX_BYTES,
    follow_redirects: bool = True,
    may_visit: Callable[[str], bool] = lambda host: False,
) -> Page:
    """Make an HTTP request, within limits of time and size.

    Raises ToolError, but not for an HTTP error status. Only a GET follows redirects, and to another host only
    if `may_visit` says so. `allow_private` names the hosts that may have private addresses.
    """
    first = parse_url(url)
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MAX_REDIRECTS + 1):
                same_origin = (parse_url(url).scheme, parse_url(url).netloc) == (first.scheme, first.netloc)
                page = await _request(
                    method, url, (headers or {}) if same_origin else {}, content, allow_private, max_bytes
                )
                redirected = 300 <= page.status < 400 and "location" in page.headers
                if not (redirected and follow_redirects and method == "GET"):
                    return page
                url = str(parse_url(url).join(page.headers["location"]))
                host = host_of(url)
                if host.removeprefix("www.") != host_of(str(first)).removeprefix("www.") and not may_visit(
                    host
                ):
                    raise ToolError(f"It redirects to another host: {url}. Fetch that if you want it.")
    except TimeoutError:
        raise UnansweredError(f"{first.host} did not answer within {seconds:g} s.") from None
    except ConfigError as error:
        raise ToolError(str(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        sent = isinstance(error, httpx.HTTPError) and not isinstance(error, httpx.ConnectError)
        advice = advice_on(error, url) if isinstance(error, httpx.ConnectError | httpx.ProxyError) else ""
        raise (UnansweredError if sent else ToolError)(
            f"Cannot fetch from {first.host}: {error or type(error).__name__} {advice}".rstrip()
        ) from None
    raise ToolError(f"It redirects more than {MAX_REDIRECTS} times.")


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address):
        embedded = ipaddress.IPv4Address(int(parsed) & 0xFFFFFFFF) if parsed in _NAT64 else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or embedded or parsed
    return parsed.is_global and not parsed.is_multicast


async def checked_addresses(host: str, allow_private: Collection[str]) -> list[str]:
    """A host's addresses, IPv4 first. Raises PrivateAddressError, or OSError if the name does not resolve."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = sorted((str(entry[4][0]) for entry in found), key=lambda address: ":" in address)
    if host not in allow_private and not all(map(is_public, addresses)):
        raise PrivateAddressError(
            f"{host} has a private address, so it is refused. The user can add it to web.allow_private."
        )
    return addresses


async def _request(
    method: str,
    url: str,
    headers: Mapping[str, str],
    content: bytes | None,
    allow_private: Collection[str],
    max_bytes: int,
) -> Page:
    parsed, host = parse_url(url), host_of(url)
    addresses = await checked_addresses(host, allow_private)
    options = await asyncio.to_thread(client_options, url)
    options["proxy"] = proxy = options["proxy"] if is_public(addresses[0]) else None
    async with httpx.AsyncClient(**options, timeout=None) as client:
        request = client.build_request(
            method, parsed, headers={"User-Agent": USER_AGENT, **headers}, content=content
        )
        if not proxy:  # connect to the address that was checked, so that a second look-up cannot differ
            request.url, request.extensions["sni_hostname"] = parsed.copy_with(host=addresses[0]), host
        response = await client.send(request, stream=True)
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > max_bytes:
                raise UnansweredError(f"The page is over {short_size(max_bytes)}.")
    return Page(
        url=url,
        status=response.status_code,
        headers=dict(response.headers),
        body=bytes(body),
        encoding=response.encoding or "utf-8",
    )
