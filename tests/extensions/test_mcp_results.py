import io
import json
import sys
from base64 import b64decode
from pathlib import Path

import PIL.Image

from tests.extensions.conftest import called, declare, wire, write

HOTEL = {
    "command": sys.executable,
    "args": [str(Path(__file__).with_name("sdk_server.py"))],
    "startup_timeout_sec": 100,
}


async def test_structured_content_is_seen_once_and_images_arrive(start, work, server):
    declare(work, h=HOTEL)
    bench = await start(trust=True, mode="auto")
    rooms, prices, names, one, many = await called(
        bench,
        server,
        ("h__rooms", {}),
        ("h__prices", {}),
        ("h__names", {}),
        ("h__photos", {"colours": ["red"]}),
        ("h__photos", {"colours": ["red", "", "blue", "red", "red", "red"]}),
    )
    assert "Two rooms" in rooms.text and "Birch" in rooms.text
    assert prices.text.count("Alder") == names.text.count("Alder") == 1
    sent = json.dumps(server.requests[-1].json)
    assert one.image.data in sent and many.image.data in sent
    sheet = PIL.Image.open(io.BytesIO(b64decode(many.image.data)))
    assert (sheet.getpixel((0, 0)), sheet.getpixel((0, 20))) == ((255, 0, 0), (0, 0, 255))
    assert "cannot be read" in many.text and "4 images at most" in many.text


async def test_a_bare_map_of_servers_waits_for_trust_and_then_works(start, work, server):
    write(work / ".mcp.json", json.dumps({"$schema": "x", "servers": wire(), "w": wire()}))
    untrusted = await start(mode="auto")
    assert "not trusted" in str(untrusted.said)
    bench = await start(trust=True, mode="auto")
    results = await called(bench, server, ("w__search", {}), ("servers__search", {}))
    assert all(result.outcome.ok for result in results)
