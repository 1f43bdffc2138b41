import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from amos_tui.commands.registry import execute
from amos_tui.tools.web.fetching import is_public
from tests.support.tooling import use

ARTICLE = "<title>A &amp; B</title><script>x</script><h1>Café</h1><p>" + "Durable writes use fsync. " * 20


class Site(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        self.server.hits.append(self.path)
        self.send_response(status)
        for name, text in ({"Content-Type": "text/html; charset=latin-1"} | headers).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body.encode("latin-1"))

    def do_GET(self):
        path, query = urlsplit(self.path).path, parse_qs(urlsplit(self.path).query)
        if path == "/go":
            self.answer(302, "", Location=query["to"][0])
        elif path == "/zenrows":
            assert (query["apikey"], query["js_render"], query["response_type"]) == (
                ["zen-CANARY"],
                ["true"],
                ["markdown"],
            )
            self.answer(200, "# Rendered ![](data:image/png;base64,AAAA)")
        else:
            self.answer(
                *{
                    "/echo": (200, query.get("page", [""])[0]),
                    "/article": (200, ARTICLE),
                    "/app": (200, "<script></script>"),
                }.get(path, (403, "No robots"))
            )

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        organic = [{"title": asked["q"], "link": "https://example.com/a", "snippet": "about it"}]
        allowed = self.headers["X-API-KEY"] == "serper-CANARY"
        self.answer(200 if allowed else 403, json.dumps({"organic": organic}))


@pytest.fixture
def site(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as running:
        running.hits, running.url = [], f"http://127.0.0.1:{running.server_port}"
        settings = f'serper_url = "{running.url}/serper"\nzenrows_url = "{running.url}/zenrows"\n'
        (home / "config.toml").write_text(f'[web]\nallow_private = ["127.0.0.1"]\n{settings}')
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


async def test_a_page_becomes_markdown_after_one_approval_for_its_host(site, open_bench, server, user):
    bench = await open_bench()
    user.decisions.append("session")
    page = await use(bench, server, "web_fetch", url=f"{site.url}/go?to=/article")
    assert f"URL: {site.url}/article\nTitle: A & B" in page.text and "# Café" in page.text
    assert (
        await use(bench, server, "web_fetch", url=f"{site.url}/x")
    ).outcome.label == "failed (blocked, HTTP 403)"
    assert [approval.grants for approval in user.approvals] == [("host:127.0.0.1",)]


async def test_a_private_address_is_refused_directly_and_after_a_redirect(site, open_bench, server):
    bench, other = await open_bench(mode="auto"), site.url.replace("127.0.0.1", "localhost")
    assert "private address" in (await use(bench, server, "web_fetch", url=f"{other}/article")).text
    assert (
        "another host"
        in (await use(bench, server, "web_fetch", url=f"{site.url}/go?to={other}/article")).text
    )
    assert "must start with http" in (await use(bench, server, "web_fetch", url="file:///nothing")).text
    assert "/article" not in site.hits


def test_which_addresses_are_public():
    assert is_public("93.184.216.34") and is_public("2606:4700::1")
    assert not any(
        map(
            is_public,
            ["10.0.0.1", "100.64.0.1", "0.0.0.0", "::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "fe80::1%lo"],
        )
    )


async def test_search_exists_only_with_a_key(site, open_bench, server, user):
    bench = await open_bench(mode="auto")
    assert "web_search" not in bench.all_tools()
    user.answers.append("serper-CANARY")
    await execute(bench, "/external setup search")
    found = await use(bench, server, "web_search", query="wal mode")
    assert "1. wal mode\n   https://example.com/a" in found.text and found.outcome.detail == "1 snippet"
    await execute(bench, "/external disable web_search")
    assert "web_search" not in bench.spec().toolbox.tools


async def test_scraping_pays_only_when_a_plain_fetch_falls_short(site, open_bench, server, monkeypatch):
    monkeypatch.setenv("ZENROWS_API_KEY", "zen-CANARY")
    bench = await open_bench(mode="auto")
    assert "fsync" in (await use(bench, server, "web_scrape", url=f"{site.url}/article")).text
    assert site.hits == ["/article"]
    rendered = await use(bench, server, "web_scrape", url=f"{site.url}/app")
    assert "# Rendered" in rendered.text and "AAAA" not in rendered.text


MENU = "<nav>" + "Home Products Pricing About us Contact " * 10 + "</nav>"


@pytest.mark.parametrize(
    ("page", "told"),
    [
        ("<script src=a.js></script>Loading", True),
        (f"{MENU}<div id='root'></div><script src=a.js></script>", True),
        (f"{MENU}<noscript>You need to enable JavaScript to run this app.</noscript><script></script>", True),
        (f"{MENU}<script src=analytics.js></script>", False),
        ("<p>A short note.</p><script type='application/ld+json'>{}</script>", False),
        (f"{ARTICLE * 5}<noscript>Comments require JavaScript.</noscript>", False),
    ],
)
async def test_the_model_is_told_when_a_page_needs_javascript(
    site, open_bench, server, monkeypatch, page, told
):
    monkeypatch.setenv("ZENROWS_API_KEY", "zen-CANARY")
    url = f"{site.url}/echo?page={quote(page)}"
    await use(await open_bench(mode="auto"), server, "web_fetch", url=url)
    result = server.requests[-1].messages[-1]["content"]
    assert ("need JavaScript" in result, "Use web_scrape" in result) == (told, told)
