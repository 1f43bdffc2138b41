"""OAuth, against the SDK's own authorization server on loopback."""

import asyncio
import json
import re
import secrets
import socket
import sys
import time

import pytest
import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken

from amos_tui.commands.registry import execute
from amos_tui.schema.errors import ConfigError
from amos_tui.workbench.features.mcp import Mcp
from tests.extensions.conftest import called, declare, wire, write
from tests.extensions.test_mcp import statuses
from tests.support.driving import until

BROWSER = """
import pathlib, sys, urllib.request
pathlib.Path(__file__).with_name("opened").touch()
urllib.request.urlopen(sys.argv[1]).read()
"""


class Accounts:
    """The provider behind that server. Each refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refuses, self.refreshes = False, 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **given
        )
        answer = {"error": "access_denied"} if self.refuses else {"code": code}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        access, refresh = secrets.token_hex(10), secrets.token_hex(10)
        owner = {"client_id": client.client_id, "scopes": [], "resource": self.url}
        self.access[access] = AccessToken(token=access, **owner)
        self.refresh[refresh] = RefreshToken(token=refresh, **owner)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshes += 1
        return await self.exchange_authorization_code(client, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """A file that exists once the browser, a script that follows redirects, has been opened."""
    monkeypatch.setenv("BROWSER", f"{sys.executable} {write(tmp_path / 'browser.py', BROWSER)} %s")
    return tmp_path / "opened"


@pytest.fixture
async def accounts(request, opened):
    kind, provider = getattr(request, "param", "mcp"), Accounts()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        provider.url = f"{origin}/{kind}"
        provider.entry = {"url": provider.url, "type": "sse" if kind == "sse" else "http"}
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=provider.url,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        remote = MCPServer("remote", log_level="CRITICAL", auth=auth, auth_server_provider=provider)
        remote.tool(name="tell")(lambda: " ".join([*provider.access, *provider.refresh]))
        app = remote.sse_app() if kind == "sse" else remote.streamable_http_app()
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        serving = asyncio.create_task(web.serve([listener]))
        await until(lambda: web.started)
        yield provider
        web.should_exit = True
        await serving


@pytest.mark.parametrize("accounts", ["mcp", "sse"], indirect=True)
async def test_login_refresh_and_logout(accounts, start, home, work, server, opened):
    declare(work, r=accounts.entry)
    bench = await start(trust=True, mode="auto")
    assert "amos mcp login r" in (await statuses(bench))["r"]["last_error"]
    assert not opened.exists() and not accounts.clients
    await execute(bench, "/mcp login r")
    opened.unlink()
    saved = home / "amos.logins.json"
    assert saved.stat().st_mode & 0o777 == 0o600
    await bench.__aexit__()

    bench = await start(trust=True, mode="auto")
    await statuses(bench)
    accounts.access.clear()
    (result,) = await called(bench, server, ("r__tell", {}))
    tokens = [*accounts.access, *accounts.refresh]
    assert accounts.refreshes == 1 and result.text.count("[masked:MCP") == 2
    assert not any(token in json.dumps(server.requests[-1].json) for token in tokens)

    await execute(bench, "/mcp logout r")
    assert not accounts.refresh and not any(token in saved.read_text() for token in tokens)
    assert "amos mcp login r" in (await statuses(bench))["r"]["last_error"] and not opened.exists()


async def test_a_login_is_for_one_address_and_its_end_opens_no_browser(
    accounts, amos, start, work, server, opened
):
    assert (await asyncio.to_thread(amos, "mcp", "add", "r", accounts.url)).returncode == 0
    done = await asyncio.to_thread(amos, "mcp", "login", "r")
    assert done.returncode == 0 and "Logged in to r" in done.stdout
    assert "visit http://127.0.0.1" in done.stderr and "masked" not in done.stderr
    opened.unlink()
    declare(work, other={"url": f"{accounts.url}?team=2"})
    bench = await start(trust=True, mode="auto")
    rows = await statuses(bench)
    assert rows["r"]["status"] == "connected" and "needs a login" in rows["other"]["last_error"]
    await accounts.revoke_token(None)
    (result,) = await called(bench, server, ("r__tell", {}))
    assert "amos mcp login r" in result.text and result.outcome.completion == "not_started"
    await bench.__aexit__()
    assert not opened.exists()


async def test_what_stops_a_login_is_said(accounts, start, home, work):
    accounts.refuses = True
    declare(work, r=accounts.entry, w=wire())
    bench = await start(trust=True)
    with pytest.raises(ConfigError, match="The login failed"):
        await execute(bench, "/mcp login r")
    with pytest.raises(ConfigError, match="has no login"):
        await execute(bench, "/mcp login w")
    write(home / "amos.logins.json", "{broken")
    damaged = await start(trust=True)
    assert "is damaged" in (await statuses(damaged))["r"]["last_error"]


async def test_a_running_amos_follows_a_login_that_ends_and_begins_elsewhere(accounts, amos, start, server):
    async def log_in_elsewhere():
        assert (await asyncio.to_thread(amos, "mcp", "login", "r")).returncode == 0

    async def tell():
        await bench.feature(Mcp).refresh()
        await bench.feature(Mcp).servers["r"].settled()
        return (await called(bench, server, ("r__tell", {})))[0]

    await asyncio.to_thread(amos, "mcp", "add", "r", accounts.url)
    await log_in_elsewhere()
    bench = await start(interactive=True, mode="auto")
    assert (await tell()).outcome.ok

    await accounts.revoke_token(None)
    assert "/mcp login r" in (await tell()).text
    row = (await statuses(bench))["r"]
    assert row["status"] == "needs login" and "/mcp login r" in row["last_error"]
    await log_in_elsewhere()
    row = (await statuses(bench))["r"]
    assert (row["status"], row["last_error"]) == ("connected", None) and (await tell()).outcome.ok

    await execute(bench, "/mcp logout r")
    for _ in range(2):
        refused = await tell()
        assert "/mcp login r" in refused.text and refused.outcome.completion == "not_started"
    assert sum("needs a login" in text for text in bench.said) == 1 and "reconnect" not in str(bench.said)
    await log_in_elsewhere()
    assert (await tell()).outcome.ok
    await bench.__aexit__()


async def test_the_shell_commands_touch_one_server_and_name_no_slash_command(accounts, amos, work):
    async def mcp(*words):
        done = await asyncio.to_thread(amos, "mcp", *words)
        assert done.returncode == 0 and not re.search(r"(?<!\w)/mcp\b", done.stdout + done.stderr)
        return done

    await mcp("add", "r", accounts.url)
    await mcp("add", "other", "--", "touch", "started")
    done = await mcp("login", "r")
    assert done.stdout.startswith("Logged in to r.") and len(done.stderr.splitlines()) == 1
    done = await mcp("logout", "r")
    assert (done.stdout, done.stderr) == ("Logged out of r.\n", "") and not (work / "started").exists()
    done = await mcp("list")
    assert "amos mcp login r" in done.stdout and done.stderr == "" and (work / "started").exists()


async def test_a_logout_deletes_that_servers_abandoned_attempts(accounts, start, home, work, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    declare(work, r=accounts.entry, other={"url": f"{accounts.url}?team=2"})
    bench = await start(trust=True)
    for name in ("r", "other"):
        bench.said.clear()
        login = asyncio.create_task(execute(bench, f"/mcp login {name}"))
        await until(lambda: "in your browser" in str(bench.said))
        await bench.runs.stop()
        await login
    for name, left in (("r", 1), ("other", 0)):
        await execute(bench, f"/mcp logout {name}")
        assert (home / "amos.logins.json").read_text().count("pending_authorization") == left
