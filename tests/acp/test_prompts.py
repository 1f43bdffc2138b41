"""What a prompt may hold: text, images, files and slash commands."""

import base64
import io

import PIL.Image
import pytest
from acp import RequestError, embedded_text_resource, image_block, resource_block, resource_link_block

from tests.extensions.conftest import write


async def test_images_and_files_reach_the_model(editor, server, work):
    write(work / "my notes.txt", "first line\nsecond line\n")
    PIL.Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    await editor.send(
        await editor.new(),
        "Compare",
        resource_link_block("notes", (work / "my notes.txt").as_uri() + "#L2:2"),
        " with ",
        resource_block(embedded_text_resource((work / "draft.py").as_uri(), "unsaved = True")),
        resource_block(embedded_text_resource((work / ".env").as_uri(), "DB_PASSWORD=hunter2-horse-staple")),
        resource_link_block("page", "https://example.com/page"),
        image_block(base64.b64encode(png.getvalue()).decode(), "image/png"),
    )
    sent = server.requests[0].text
    assert "Compare @my notes.txt with @draft.py @.env https://example.com/page [image]" in sent
    assert "second line" in sent and "unsaved = True" in sent and "data:image/png;base64," in sent
    assert "first line" not in sent and "hunter2" not in sent


async def test_what_cannot_be_attached_is_refused(editor, server, work, home):
    session = await editor.new()
    write(home / "private.txt", "ours")
    for block, why in [
        (resource_link_block("gone", (work / "gone.txt").as_uri()), "There is no file gone.txt"),
        (resource_link_block("ours", (home / "private.txt").as_uri()), "AMOS's own"),
        (resource_block(embedded_text_resource((home / "private.txt").as_uri(), "ours")), "AMOS's own"),
        (image_block("abc", "image/png"), "not valid base64"),
        (image_block("abcd", "image/png"), "The image"),
        (" ", "The prompt is empty"),
    ]:
        with pytest.raises(RequestError, match=why):
            await editor.send(session, block)
    assert server.requests == []


async def test_an_exclamation_mark_runs_no_shell(start, server, work):
    editor = await start("--mode", "auto")
    await editor.send(await editor.new(), "!touch made")
    assert not (work / "made").exists() and "!touch made" in server.requests[0].text


async def test_slash_commands_are_advertised_and_run(editor, server, home):
    write(home / "commands/greet.md", "Greet $ARGUMENTS warmly.")
    session = await editor.new()
    await editor.send(session, "/mode plan")
    assert "Mode: plan" in editor.text() and editor.got("current_mode_update")[-1].current_mode_id == "plan"
    names = {command.name for command in editor.got("available_commands_update")[-1].available_commands}
    assert {"mode", "compact", "greet"} <= names and not names & {"new", "theme"}

    await editor.send(session, "/greet Ada")
    assert "Greet Ada warmly." in server.requests[0].text and editor.text().count("Done.") == 1
    for line, why in [("/nonsense", "There is no command"), ("/new", "another thread")]:
        with pytest.raises(RequestError, match=why):
            await editor.send(session, line)
