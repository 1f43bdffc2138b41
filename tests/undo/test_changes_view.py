import pytest

from amos_tui.ui.draw.diffs import diff_lines
from tests.support.driving import until
from tests.support.model_server import call
from tests.support.screens import NARROW, WIDE, running
from tests.support.trees import put

LINES = "".join(f"value_{n} = {n}\n" for n in range(40))


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_a_hunk_shows_its_origin_and_is_reverted_or_commented_on(launch, server, work, size):
    put(work, {"values.py": LINES})
    async with running(launch(interactive=True, mode="auto"), size) as screen:
        for prompt, command in (
            ("the late one", "sed -i 's/= 30/= 99/' values.py"),
            ("the early one", "sed -i '2a x = 1' values.py"),
        ):
            server.say(call("bash", command=command), "Done.")
            await screen.enter(prompt)
            await screen.idle()
        await screen.see("changed values.py")
        await screen.press("f7")
        await screen.see("prompt the early one")
        assert "request 3 · bash sed -i '2a" in screen.text and "+2 −1" in screen.text
        await screen.press("n")
        await screen.see("prompt the late one")
        await screen.press("r")
        await screen.see("Revert the hunk at line 32 of values.py?")
        await screen.press("enter")
        await until(lambda: "99" not in (work / "values.py").read_text())
        assert (work / "values.py").read_text().replace("x = 1\n", "") == LINES
        await screen.see("+1 −0")
        await screen.press("enter", "home", "down", "down", "c")
        await screen.see("about values.py, line 3?")
        await screen.press(*"name it", "enter")
        await until(lambda: len(server.requests) == 5)
    assert "In values.py, line 3:\n> x = 1\n\nname it" in server.requests[-1].text
    assert "The user reverted the hunk" in server.requests[-1].text


def test_a_diff_has_the_colours_of_its_language_and_marks_the_words_that_changed():
    removed, added = diff_lines(
        "@@ -1 +1 @@\n-return round(net, 2)\n+return round(net, places)", 60, "tax.py"
    )
    assert [text for text, role in (*removed, *added) if "-word" in role] == ["2", "places"]
    assert any(text.strip() == "return" and "secondary" in role for text, role in added)
