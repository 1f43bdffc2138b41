"""`amos doctor --live`."""

import pytest

from tests.providers.vendor_servers import connect, imitate
from tests.support.model_server import Say

KEY = "made-up-Key-0123456789"


def verdicts(done):
    return [line.split("|")[2].strip() for line in done.stdout.splitlines() if line.startswith("| ")][1:]


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "google"])
def test_it_asks_first_and_then_tries_everything(vendor, amos, home, server):
    connect(home, {vendor: imitate(server, vendor)})
    unasked = amos("doctor", "--live")
    assert unasked.returncode == 2 and "at most $" in unasked.stderr and not server.requests
    weather = Say(calls=[("get_weather", {"city": "Paris"})], reasoning="hm")
    server.say("1, 2, 3, 4, 5, 6", weather, "It is 17.", "Red.", "Yes.", Say("Yes.", cached=4096))
    done = amos("doctor", "--live", "--yes")
    assert (done.returncode, verdicts(done)) == (0, ["passed"] * 6) and "Calls: 6. Cost: $" in done.stdout


def test_a_failure_is_reported_without_the_key_or_the_address(amos, server, monkeypatch):
    monkeypatch.setenv("AMOS_API_KEY", KEY)
    server.key = "another"
    done = amos("doctor", "--live", "--yes", *amos.endpoint)
    assert (done.returncode, verdicts(done)) == (1, ["failed"]) and "401" in done.stdout
    assert KEY not in done.stdout and "127.0.0.1" not in done.stdout
