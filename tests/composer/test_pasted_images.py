import os
import shlex
import sys

import pytest

from amos_tui.schema.drafts import typed
from amos_tui.ui.composer.dropped_images import image_mentions
from amos_tui.workbench.attachments import mentions
from tests.support.documents import picture

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the clipboard is read through xclip")


@pytest.fixture
def clipboard(tmp_path, monkeypatch):
    """Installs an `xclip` that runs the given line."""

    def install(line):
        program = tmp_path / "bin" / "xclip"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{line}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
        monkeypatch.setenv("DISPLAY", ":0")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)

    return install


@pytest.mark.parametrize("name", ["a.png", "Shot at 9.41\u202fAM.PNG", "it's (1), 图.jpg", 'a "b".png'])
async def test_each_way_of_writing_a_dragged_path_names_the_image(bench, work, name):
    (path := work / name).write_bytes(picture((8, 8)))
    escaped = "".join(f"\\{each}" if each in " '\"()" else each for each in str(path))
    forms = [shlex.quote(str(path)) + " ", escaped, path.as_uri(), str(path), name]
    for text in [*forms, f"{escaped} {escaped}", f"{path.as_uri()}\r\n{path.as_uri()}\r\n"]:
        assert [each.path for each in mentions(bench.workspace, typed(image_mentions(text, work)))] == [path]


@pytest.mark.parametrize("text", ["see a.png", "a.png b.txt", "gone.png", "a.png\0.png", "file://host/a.png"])
def test_any_other_paste_stays_text(work, text):
    (work / "a.png").write_bytes(picture((8, 8)))
    (work / "b.txt").write_text("b")
    assert image_mentions(text, work) == ""


async def test_a_dragged_image_reaches_the_model_but_is_only_a_path_in_a_command(opened, server, tmp_path):
    (path := tmp_path / "my shot.png").write_bytes(picture((8, 8)))
    async with opened() as screen:
        await screen.write("describe")
        await screen.paste(f"'{path}'")
        await screen.press("enter")
        await screen.see("Done.")
        await screen.write("!file ")
        await screen.paste(f"'{path}'")
        assert screen.composer.text == f"!file '{path}'"
    assert "data:image/png" in str(server.requests[0].messages)


@on_linux
async def test_ctrl_v_attaches_the_clipboards_image_before_enter_sends(opened, server, clipboard, tmp_path):
    (path := tmp_path / "copied.png").write_bytes(picture((8, 8)))
    clipboard(f"sleep 0.3; cat '{path}'")
    async with opened() as screen:
        await screen.press("ctrl+v")
        await screen.see("clipboard image (8×8 pixels)")
        await screen.press("ctrl+x", "x", "ctrl+v", "enter")
        await screen.see("Done.")
    assert str(server.requests[0].messages).count("data:image/png") == 1


@on_linux
@pytest.mark.parametrize(
    ("line", "told"), [("echo words", "There is no image"), ("echo broken >&2; exit 1", "cannot be read")]
)
async def test_ctrl_v_says_why_it_attached_nothing(opened, clipboard, line, told):
    clipboard(line)
    async with opened() as screen:
        await screen.press("ctrl+v")
        await screen.see(told)
        assert not screen.bench.runs.held
