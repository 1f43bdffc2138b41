"""What a prompt may hold: text, images, files and slash commands."""

import base64
import io

import PIL.Image
import pytest
from acp import RequestError, schema

from tests.extensions.conftest import write
from tests.support.model_server import call


def link(name, uri):
    return schema.ResourceContentBlock(name=name, uri=uri)


def embedded(uri, text):
    return schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text))


def image(data):
    return schema.ImageContentBlock(data=data, mime_type="image/png")


async def test_images_and_files_reach_the_model(editor, server, work):
    write(work / "my notes.txt", "first line\nsecond line\n")
    PIL.Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    await editor.send(
        await editor.new(),
        "Compare",
        link("notes", (work / "my notes.txt").as_uri() + "#L2:2"),
        " with ",
        embedded((work / "draft.py").as_uri(), "unsaved = True"),
        embedded((work / ".env").as_uri(), "DB_PASSWORD=hunter2-horse-staple"),
        link("page", "https://example.com/page"),
        image(base64.b64encode(png.getvalue()).decode()),
    )
    sent = server.requests[0].text
    assert "Compare @my notes.txt with @draft.py @.env https://example.com/page [image]" in sent
    assert "second line" in sent and "unsaved = True" in sent and "data:image/png;base64," in sent
    assert "first line" not in sent and "hunter2" not in sent


async def test_what_cannot_be_attached_is_refused(editor, server, work, home):
    session = await editor.new()
    write(home / "private.txt", "ours")
    for block, why in [
        (link("gone", (work / "gone.txt").as_uri()), "There is no file gone.txt"),
        (link("ours", (home / "private.txt").as_uri()), "AMOS's own"),
        (embedded((home / "private.txt").as_uri(), "ours"), "AMOS's own"),
        (image("abc"), "not valid base64"),
        (image("abcd"), "The image"),
        (" ", "The prompt is empty"),
    ]:
        with pytest.raises(RequestError, match=why):
            await editor.send(session, block)
    assert server.requests == []


async def test_a_denied_file_is_refused_as_a_link_and_as_a_buffer(editor, server, work):
    write(work / ".claude/settings.json", '{"permissions": {"deny": ["Read(./plans.txt)"]}}')
    uri = write(work / "plans.txt", "the merger").as_uri()
    session = await editor.new()
    for block in (link("plans", uri), embedded(uri, "the merger")):
        with pytest.raises(RequestError, match=r"plans\.txt is not attached"):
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
    assert {"mode", "compact", "greet"} <= names and not names & {"new", "theme", "beside", "switch", "close"}

    await editor.send(session, "/greet Ada")
    assert "Greet Ada warmly." in server.requests[0].text and editor.text().count("Done.") == 1
    for line, why in [
        ("/nonsense", "There is no command"),
        ("/new", "another thread"),
        ("/beside Go", "another thread"),
        ("/worktree fix", "acp --worktree NAME"),
    ]:
        with pytest.raises(RequestError, match=why):
            await editor.send(session, line)


async def test_a_command_that_opens_a_view_prints_it(start, server):
    editor = await start("--mode", "edit")
    server.say(call("write_file", file_path="made.txt", content="b"))
    await editor.send(session := await editor.new(), "Go.")
    for line, shown in [
        ("/changes", "made.txt"),
        ("/evidence", "made.txt"),
        ("/session list", session),
        ("/subagents runs", "No sub-agent"),
        ("/permissions", "/tool allowlist add"),
    ]:
        editor.updates.clear()
        await editor.send(session, line)
        assert shown in editor.text()
