"""A slow local model with an 8k window, on a small screen, with code that must stay on the machine."""

import sys
import threading
from itertools import pairwise

from tests.support.driving import ROOT
from tests.support.model_server import Say, call

WINDOW = 8192
MODELS = {"data": [{"id": name, "meta": {"n_ctx": WINDOW}} for name in ("tiny", "other")]}


def test_day(start, server, work, home):
    server.routes["/v1/models"] = lambda *_: (200, MODELS)
    (work / "AGENTS.md").write_text("Keep every function short and well named.\n" * 400)
    (work / "big.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(2000)))
    (home / "config.toml").write_text(f"""
        [mcp_servers.jobs]
        command = "{sys.executable}"
        args = ["{ROOT}/tests/extensions/wire_server.py", "many"]
        """)

    with start("--base-url", server.url, size=(80, 24)) as term:
        term.see("tiny", "other", "8.2k")
        term.enter("tiny", "· tiny ·")
        term.enter("/routing local on", "Local-only is on", "local ·")
        term.enter("/model info", "8,192", "reported")

        # Each costly part has a price and a switch.
        term.until(lambda: b"98 tools" in term.output)
        term.enter("/context switch", "AGENTS.md", "on, about 3.2k tokens", "mcp.jobs")
        assert "about 0 tokens" not in term.text
        term.enter("AGENTS", "AGENTS.md is off")
        term.enter("/mcp off jobs", "jobs is off")
        term.enter("/context budget", "1,024")

        # A model that is still loading gets one request, and all the time that it needs.
        loaded = threading.Event()
        server.say(lambda request: loaded.wait(60) and "Hello.")
        term.enter("hi", "waiting for the first token · 1 s")
        loaded.set()
        term.see("Hello.", "ready ·")
        assert len(server.requests) == 1 and len(server.requests[0].body) < 4 * 1500

        term.type("Read @big.py ")
        term.see("will not fit", "evidence id", "give a range")
        term.press("^u")

        # Nothing runs on a guess, in circles, or towards another machine.
        as_text = '<tool_call>{"name": "bash", "arguments": {"command": "touch ran"}}</tool_call>'
        server.say(Say(calls=[("bash", '{"command": "touch ran')]), as_text, as_text)
        term.turn("Touch a file", "2 of 2", "Stopped")
        assert not (work / "ran").exists()

        server.otherwise = call("read_file", file_path="big.py", limit=5)
        term.turn("Look at the start", "same result")
        server.otherwise = Say("Done.")

        # Old results leave the window without a model call, and seldom break the prefix.
        first = len(server.requests)
        for turn in range(25):
            server.say(call("read_file", file_path="big.py", offset=turn * 40 + 1, limit=40), f"Part {turn}.")
            term.turn("Next", f"Part {turn}.")
        sent = [request.messages for request in server.requests[first:]]
        broken = sum(new[: len(old)] != old for old, new in pairwise(sent))
        assert len(sent) == 50 and 1 <= broken <= 8
        term.press("f2")
        term.see("receipts")
        term.close()

        server.say(Say("Half read.", input_tokens=2048))
        term.turn("And now?", "may have cut the prompt", "2,048", "/context request")

        # The server stops, and comes back.
        with server.stopped():
            term.turn("Are you there?", f"Cannot reach 127.0.0.1:{server.server_port}", "/retry")
        server.say("Back again.")
        term.turn("/retry", "Back again.")
        assert server.requests[-1].text.count("Are you there?") == 1
