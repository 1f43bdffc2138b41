import base64
import io
import json
import re

import pytest
from PIL import Image

from amos_tui.schema.events.tools import ToolFinished
from tests.support.documents import pdf, picture
from tests.support.driving import logged, send
from tests.support.model_server import Say, call
from tests.support.records import files_holding, typed
from tests.support.tooling import use


def module(functions):
    return "".join(f"def f_{n}(x):\n    return x + {n}\n" for n in range(functions))


def images_in(request):
    found = re.findall(r'(?:base64,|"data": ?")([\w+/=]{40,})', request.body.decode())
    return [Image.open(io.BytesIO(base64.b64decode(data))).size for data in found]


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
async def test_a_picture_is_seen_and_scaled_on_every_api(open_bench, server, work, api):
    (work / "wide.png").write_bytes(picture((5000, 1000)))
    (work / "small").write_bytes(picture((40, 30), "JPEG"))
    bench = await open_bench(api=api, base_url=server.url.removesuffix("/v1" * (api == "messages")))
    server.say(Say(calls=[("read_file", {"file_path": "wide.png"}), ("view_image", {"path": "small"})]))
    assert (await send(bench)).status == "done"
    assert images_in(server.requests[-1]) == [(2000, 400), (40, 30)]
    assert "5000×1000 pixels, scaled to 2000×400" in server.requests[-1].text


async def test_a_folded_picture_comes_back_from_evidence_and_a_purged_one_is_gone(bench, server, work, home):
    (work / "a.png").write_bytes(data := picture((40, 30)))
    await use(bench, server, "read_file", file_path="a.png")
    await typed(bench, "/compact")
    await use(bench, server, "evidence_read", id="e1")
    assert [images_in(request) for request in server.requests[-2:]] == [[], [(40, 30)]]
    await typed(bench, "/context evidence purge e1 --yes")
    await send(bench)
    assert images_in(server.requests[-1]) == [] and files_holding(home, base64.b64encode(data).decode()) == []


@pytest.mark.parametrize(
    ("status", "why"), [(500, "image input is not supported"), (400, "content must be a string")]
)
async def test_a_refused_picture_is_left_out_and_the_run_goes_on(bench, server, work, status, why):
    (work / "a.png").write_bytes(picture((40, 30)))
    server.say(call("read_file", file_path="a.png"))
    server.otherwise = lambda request: Say(why, status=status) if images_in(request) else "Done."
    assert (await send(bench)).status == "done"
    assert len(server.requests) == 3 and "The image is left out" in server.requests[-1].text


async def test_documents_are_read_as_text(bench, server, work):
    plot = {"data": {"image/png": "A" * 90_000, "text/plain": ["<Figure>"]}}
    cells = [{"cell_type": "code", "source": ["import x\n", "plot()"], "outputs": [plot, {"text": "done\n"}]}]
    (work / "a.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    (work / "a.pdf").write_bytes(pdf("Net 30"))
    (work / "broken.png").write_bytes(picture((400, 300))[:100])
    assert "Net 30" in (await use(bench, server, "read_file", file_path="a.pdf")).text
    assert "cannot be read" in (await use(bench, server, "read_file", file_path="broken.png")).text
    notebook = (await use(bench, server, "read_file", file_path="a.ipynb")).text
    assert "3\tplot()" in notebook and "done" in notebook and len(notebook) < 400


async def test_a_file_that_fits_the_free_room_is_shown_whole(open_bench, server, work):
    (work / "m.py").write_text(module(380))
    finished = await use(await open_bench(context_window=16_000), server, "read_file", file_path="m.py")
    assert "760\t    return x + 379" in finished.text and "offset" not in finished.text


async def test_pages_hold_whole_lines_join_to_the_file_and_let_it_be_replaced(open_bench, server, work):
    (work / "m.py").write_text(text := module(900))
    bench, lines, offset = await open_bench(context_window=8192, mode="edit"), [], 1
    while offset:
        refusal = await use(bench, server, "write_file", file_path="m.py", content="")
        assert "nothing was written" in refusal.text
        page = (await use(bench, server, "read_file", file_path="m.py", offset=offset)).text
        assert page in server.requests[-1].text
        lines += re.findall(r"(?m)^\d+\t(.*)$", page)
        offset = int(found[1]) if (found := re.search(r"offset=(\d+)", page)) else 0
    assert lines == text.splitlines()
    assert (await use(bench, server, "write_file", file_path="m.py", content="")).outcome.ok


async def test_the_reads_of_one_reply_share_the_room_and_each_is_seen(open_bench, server, work):
    for n in range(6):
        (work / f"{n}.py").write_text(module(900))
    bench = await open_bench(context_window=16_000)
    server.say(Say(calls=[("read_file", {"file_path": f"{n}.py", "limit": 4000}) for n in range(6)]))
    await send(bench)
    assert all(finished.text in server.requests[-1].text for finished in await logged(bench, ToolFinished))


async def test_a_long_line_is_cut_unless_it_is_read_alone(bench, server, work):
    (work / "min.js").write_text("a\n" + "b " * 4000 + "END\n")
    assert "line cut: 8,003 characters" in (await use(bench, server, "read_file", file_path="min.js")).text
    assert "END" in (await use(bench, server, "read_file", file_path="min.js", offset=2, limit=1)).text
