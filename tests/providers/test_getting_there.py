"""Gateways, clouds, proxies and certificates."""

import datetime
import ipaddress
import select
import socket
import socketserver
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from amos_tui.commands.registry import execute
from amos_tui.config import addresses
from amos_tui.config.network import proxy_for
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.events.calls import CallEnded
from tests.providers.vendor_servers import connect, imitate
from tests.support.driving import logged, send
from tests.support.model_server import ModelServer, Say

KEY = "made-up-Key-0123456789"


@pytest.mark.parametrize(
    ("key", "address"),
    [
        ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    ],
)
async def test_a_gateways_key_goes_to_the_gateway(key, address, open_bench, server, monkeypatch):
    monkeypatch.setenv(key, KEY)
    monkeypatch.setenv(address, f"{server.url}/")
    server.key = KEY
    bench = await open_bench(base_url=None, model=None)
    assert bench.connectors.active().base_url == server.url  # before anything is sent
    assert (await send(bench)).status == "done"


async def test_a_connector_with_its_own_key_is_not_moved_to_the_gateway(
    open_bench, home, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    (home / "config.toml").write_text('[connectors.own]\nvendor = "openai"\napi_key_env = "OWN_KEY"')
    assert (await open_bench(base_url=None)).connectors.active().base_url == "https://api.openai.com/v1"


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_headers_and_a_query_are_sent_and_a_key_among_them_is_masked(
    api, open_bench, home, server, monkeypatch
):
    monkeypatch.setenv("GATE", KEY)
    headers = '{ X-Team = "search", authorization = "Basic ${GATE}" }'
    (home / "config.toml").write_text(
        f'[connectors.c]\napi="{api}"\nbase_url="{server.url}/?a=b"\nheaders={headers}'
    )
    await send(bench := await open_bench(base_url=None), f"Is it {KEY}?")
    (request,) = server.requests
    assert (request.headers["x-team"], request.headers["authorization"]) == ("search", f"Basic {KEY}")
    assert (
        request.path.endswith("?a=b")
        and KEY not in request.text
        and "GATE" not in bench.secrets.child_environment()
    )


def test_an_address_may_not_hold_a_key():
    with pytest.raises(ConfigError, match="must not hold a key"):
        addresses.checked_url(f"https://example.com/v1?api-key={KEY}")


@pytest.mark.parametrize(
    ("path", "key", "header", "asked"),
    [
        ("/", KEY, "api-key", "/openai/v1/responses?api-version=v1"),
        ("/openai/deployments/d/chat/completions?api-version=2025-04-01", f"eyJ{KEY}", "authorization", None),
    ],
)
async def test_azure_is_ready_with_its_two_variables(
    path, key, header, asked, open_bench, server, monkeypatch
):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", imitate(server, "azure").url + path)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", key)
    server.checks.clear()
    assert (await send(bench := await open_bench(base_url=None, model=None))).status == "done"
    (request,) = server.requests
    assert request.path == (asked or path) and request.headers.keys() & {"api-key", "authorization"} == {
        header
    }
    assert request.headers[header].endswith(key) and (await logged(bench, CallEnded))[0].cost


@pytest.mark.parametrize("vendor", ["bedrock", "claude-vertex"])
async def test_claude_on_a_cloud_is_cached_priced_and_waited_for(vendor, on, server, aws_login):
    server.say(Say("Ha", stream_error=True), Say(calls=[("list_directory", {})], reasoning="hm"))
    assert (await send(bench := await on(vendor))).status == "done"
    assert (
        server.requests[2].messages[-1]["content"][-1]["cache_control"] and "\nhm" in server.requests[2].text
    )
    assert (await logged(bench, CallEnded))[-1].cost and bench.connectors.active().window == 1_000_000


async def test_bedrock_says_how_to_log_in_and_keeps_its_key_from_other_addresses(on, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-north-1")  # the SDK keeps a region's credentials for good
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    assert "aws sso login" in (await send(await on("bedrock"))).reason and not server.requests


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"HTTPS_PROXY": "p:1", "ALL_PROXY": "socks4://q"}, "https://a.example", "http://p:1"),
        ({"all_proxy": "socks://p:1/"}, "https://a.example", "socks5://p:1/"),
        ({"ALL_PROXY": "socks4://q"}, "http://localhost:1", None),
        ({"HTTP_PROXY": "p:1", "NO_PROXY": "x, 10.0.0.0/8"}, "http://10.1.2.3:80", None),
        ({"HTTP_PROXY": "p:1", "NO_PROXY": "*.example"}, "http://a.example", None),
        ({"HTTP_PROXY": "p:1", "NO_PROXY": "b.example"}, "http://ab.example", "http://p:1"),
    ],
)
def test_which_proxy_serves_an_address(variables, url, proxy, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(url) == proxy


@pytest.mark.parametrize("api", ["chat", "messages"])
async def test_a_socks_proxy_carries_the_request_and_a_bad_one_is_named(api, open_bench, server, monkeypatch):
    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            near = self.request
            near.recv(257)
            near.sendall(b"\5\0")
            carried.append(near.recv(262))
            with socket.create_connection(server.server_address) as far:
                near.sendall(b"\5\0\0\1" + bytes(6))
                while (ready := select.select([near, far], [], [], 5)[0]) and (data := ready[0].recv(65536)):
                    (far if ready[0] is near else near).sendall(data)

    carried = []
    monkeypatch.setattr(addresses, "_THIS_MACHINE", ())
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        status = (await send(await open_bench(api=api, context_window=9000))).status
        proxy.shutdown()
    assert status == "done" and len(carried) == 1
    assert "through the proxy" in (await send(await open_bench(api=api, context_window=9000))).reason
    monkeypatch.setenv("ALL_PROXY", "socks4://user:hidden@127.0.0.1:1")
    assert "ALL_PROXY must be" in (await send(await open_bench(api=api, context_window=9000))).reason


async def test_a_certificate_error_names_the_fix_and_the_fix_works(open_bench, tmp_path, monkeypatch):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=lab"),
        datetime.datetime.now(datetime.UTC),
    )
    day, here = datetime.timedelta(1), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = certificate.add_extension(x509.SubjectAlternativeName([here]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "lab.pem").write_bytes(certificate.public_bytes(pem) + private)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    secure = ModelServer()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        url = secure.url.replace("http", "https")
        bench = await open_bench(base_url=url)
        assert "set SSL_CERT_FILE" in (await send(bench)).reason
        assert len(await logged(bench, CallEnded)) == 1
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert (await send(await open_bench(base_url=url))).status == "done"


@pytest.mark.parametrize(("answers", "cost"), [(["cheap", "$2 / $10"], 0.00202), (["It is free"], 0)])
async def test_a_price_is_asked_for_under_a_money_cap_and_kept(answers, cost, open_bench, home, server, user):
    server.otherwise, user.answers = Say("Done.", input_tokens=1000), list(answers)
    connect(home, {"custom": server})
    for _ in range(2):
        bench = await open_bench(base_url=None, max_cost=5)
        assert (await send(bench)).status == "done"
        assert (await logged(bench, CallEnded))[0].cost == pytest.approx(cost)
    assert len(user.questions) == len(answers)
    await execute(bench, "/model price 1 1")
    assert bench.connectors.given_rates(bench.connectors.active()).output == 1
