"""Logging in to a server with OAuth, through the SDK. Slow to import."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Callable

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    UserAuth,
    authorize_in_browser,
)

from amos_tui.config.addresses import is_local
from amos_tui.config.network import advice_on, client_options
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.text import one_line
from amos_tui.tools.mcp.logins import Logins


def auth_for(url: str, logins: Logins) -> UserAuth:
    """What sends and refreshes the saved token. It has no handler, so no server can open a browser."""
    app = OAuthApp(
        "AMOS",
        store=logins.of(url),
        http_client_factory=lambda: httpx2.AsyncClient(transport=_ByAddress(logins), trust_env=False),
    )
    return app.auth(url, user_id="local")


async def log_in(
    url: str,
    logins: Logins,
    challenge: Challenge | None,
    environment: dict[str, str],
    show: Callable[[str], None],
) -> None:
    """Have the user log in, in a browser. `show` gets the page's address, in case none opens."""

    async def open_url(page: str) -> None:
        show(page)
        threading.Thread(target=_open_browser, args=(page, environment), daemon=True).start()

    try:
        await authorize_in_browser(auth_for(url, logins), challenge, open_url=open_url)
    except PreRegistrationRequiredError:
        raise ConfigError(
            "This server takes only clients that were registered beforehand. Give it a token in its headers."
        ) from None
    except OAuthError as error:
        raise ConfigError(f"The login failed. {_reason(error)}") from None


async def log_out(url: str, logins: Logins) -> bool:
    """Delete the tokens, and revoke them if the server can. Returns whether there were any."""
    auth = auth_for(url, logins)
    try:
        had_tokens = await auth.get_tokens() is not None
        await auth.delete_tokens()
    except OAuthError as error:
        raise ConfigError(f"The logout failed. {_reason(error)}") from None
    await logins.of(url).forget_attempts()
    return had_tokens


async def access_token(url: str, logins: Logins) -> str | None:
    """The saved token, by which a new login can be told from the old. None also if the file is damaged."""
    try:
        tokens = await auth_for(url, logins).get_tokens()
    except OAuthError:
        return None
    return tokens.access_token if tokens else None


def explain(error: OAuthError, login_command: str) -> str:
    if not isinstance(error, AuthorizationRequiredError):
        return f"Its login cannot be used. {_reason(error)}"
    status = f" (HTTP {error.response.status_code})" if error.response is not None else ""
    wants = "a login with more permissions" if error.reason == "insufficient_scope" else "a login"
    return f"It needs {wants}{status}: {login_command}"


def _reason(error: OAuthError) -> str:
    said = (str(part).rstrip(".") for part in (error, error.description, error.__cause__) if part)
    return one_line(": ".join(filter(None, said)), 500) + "."


def _open_browser(page: str, environment: dict[str, str]) -> None:
    """Open a page from a child process without a terminal, so that no browser writes on our screen."""
    subprocess.run(
        [sys.executable, "-I", "-m", "webbrowser", "-t", page],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={name: setting for name, setting in environment.items() if name != "TERM"},
        start_new_session=True,
    )


class _ByAddress(httpx2.AsyncBaseTransport):
    """Sends each request with the proxy and authorities for its own address, which the server chooses."""

    def __init__(self, logins: Logins) -> None:
        self._logins = logins
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = str(request.url)
        if self._logins.local_only() and not is_local(url):
            raise httpx2.ConnectError("It is on another machine, and local-only is on.")
        try:
            transport = httpx2.AsyncHTTPTransport(**await asyncio.to_thread(client_options, url))
            self._opened.append(transport)
            return await transport.handle_async_request(request)
        except ConfigError as error:  # any other kind of error would end the MCP connection
            raise httpx2.ConnectError(str(error)) from None
        except (httpx2.ConnectError, httpx2.ProxyError) as error:
            raise httpx2.ConnectError(f"{error} {advice_on(error, url)}".strip()) from None

    async def aclose(self) -> None:
        for transport in self._opened:
            await transport.aclose()
