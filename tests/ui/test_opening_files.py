"""Paths open in the user's editor, which here only notes its arguments."""

import pytest

from amos_tui.ui.composer.external import edit_file
from amos_tui.ui.draw.links import Place, places_in
from tests.support.driving import until
from tests.support.model_server import call
from tests.support.screens import running
from tests.support.trees import put

AWKWARD = "-c 'a b'; $(touch ran) {line}.py"


@pytest.fixture
def editor(tmp_path, monkeypatch):
    noted = tmp_path / "arguments"

    class Editor:
        def call_it(self, name):
            (program := tmp_path / name).write_text(
                f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{noted}.new; mv {noted}.new {noted}"
            )
            program.chmod(0o755)
            monkeypatch.setenv("VISUAL", str(program))

        async def arguments(self):
            await until(noted.exists)
            given = noted.read_text().splitlines()
            noted.unlink()
            return given

    Editor().call_it("vim")
    return Editor()


async def test_a_path_opens_at_its_line_by_click_and_by_key(launch, server, work, editor):
    put(work, {AWKWARD: "".join(f"line {n}\n" for n in range(1, 21)), "b.py": "", "c.py": ""})
    edit = call("edit_file", file_path=AWKWARD, old_string="line 12\n", new_string="twelve\n")
    server.say(edit, "See `b.py:7`, c.py and os.path.")
    async with running(launch(interactive=True, mode="edit")) as screen:
        await screen.enter("go")
        await screen.see("os.path")
        await screen.idle()
        for text, line, name in (
            ("$(touch", 12, AWKWARD),
            ("14   line 14", 14, AWKWARD),
            ("b.py:7", 7, "b.py"),
        ):
            await screen.click_on(text)
            assert await editor.arguments() == [f"+{line}", str(work / name)]
        await screen.press("e")
        await screen.see("Open which file?")
        await screen.press("down", "enter")
        assert await editor.arguments() == [str(work / "c.py")]
        await screen.press("p", "p", "e")
        assert await editor.arguments() == ["+12", str(work / AWKWARD)]
        await screen.press("f7")
        await screen.see("1 line added")
        await screen.press("e")
        assert await editor.arguments() == ["+12", str(work / AWKWARD)]
        await screen.click_on("10   line 10")
        assert await editor.arguments() == ["+10", str(work / AWKWARD)]
        for name, expected in (("code", ["--goto", f"{work}/b.py:3"]), ("unheard-of", [f"{work}/b.py"])):
            editor.call_it(name)
            await edit_file(screen.app.front, work / "b.py", 3)
            assert await editor.arguments() == expected
    assert not (work / "ran").exists()


def test_places_are_read_as_tools_write_them():
    text = 'File "a/b.py", line 3, in f\nc.ts(4,2) d.rs:5:9 e.md#L6 and f.txt.'
    assert list(places_in(text)) == [
        *(Place("a/b.py", 3), Place("c.ts", 4), Place("d.rs", 5), Place("e.md", 6), Place("f.txt"))
    ]
