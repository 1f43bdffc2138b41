"""Diffs and tables keep their words whole, and a diff can be read in every theme."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.commands.registry import all_commands, execute
from amos_tui.config.folders import find_folders
from amos_tui.schema.discovery import shipped
from amos_tui.ui.draw.diffs import diff_lines
from amos_tui.ui.draw.lines import chop, page_starts, text_of, width_of, wrap
from amos_tui.ui.draw.pager import pages_of
from amos_tui.ui.draw.painter import Painter
from amos_tui.ui.draw.tables import table_lines
from amos_tui.ui.themes import load_theme
from amos_tui.ui.transcript.blocks import Look
from amos_tui.ui.transcript.present import result_blocks
from tests.support.model_server import call
from tests.support.screens import NARROW, running

DIFF = "@@ -1,2 +1,3 @@\n-return round(net, 2)  # tax\n+log('x')\n+return round(net, places)  # tax\n pass"
names = st.text("abc_1", min_size=1, max_size=18)


@given(st.lists(st.tuples(names, st.sampled_from([" ", ".", "(", ", ", " == ", '"']))), st.integers(30, 80))
def test_code_breaks_between_tokens_and_loses_nothing(tokens, width):
    code = "".join(name + after for name, after in tokens)
    assert "".join(map(text_of, chop([(code, "")], width))) == code
    lines = chop([(code, "")], width, indented=True)
    assert re.findall(r"\w+", "\n".join(map(text_of, lines))) == [name for name, _ in tokens]
    assert max(map(width_of, lines)) <= width


def test_a_word_in_two_styles_stays_whole():
    lines = wrap([("call it ", ""), ("total", "accent"), ("s.", "")], 14)
    assert [text_of(line).strip() for line in lines] == ["call it", "totals."]


def test_the_changed_words_are_those_of_the_line_that_took_its_place():
    assert [text for line in diff_lines(DIFF, 60, "a.py") for text, role in line if "-word" in role] == [
        "2",
        "places",
    ]


def test_every_page_of_a_diff_has_its_language():
    diff = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n" + "+return 1\n" * 2000
    last = pages_of(diff, page_starts(diff, whole_lines=True), "diff")[-1]
    assert any("secondary" in role for _, role in last(60)[-1])


def contrast(style):
    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.triplet.normalized
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    dark, light = sorted(map(luminance, (style.color, style.bgcolor)))
    return light / dark


@pytest.mark.parametrize("name", sorted(path.stem for path in shipped("themes").glob("*.toml")))
def test_a_diff_can_be_read_in_every_theme_and_without_colour(name):
    theme = load_theme(find_folders(), name)
    painter, colourless = Painter(theme), Painter(theme, colourless=True)
    for line in diff_lines(DIFF, 60, "a.py"):
        for _, role in line:
            changed = "-word" in role
            assert contrast(painter.style(role)) >= (4.5 if changed else 3.5), role
            assert (painter.style(role).bgcolor != painter.style(line[0][1]).bgcolor) == changed
            assert bool(colourless.style(role).underline) == changed


async def test_an_approval_and_the_changes_view_wrap_a_long_line_in_its_colours(launch, server):
    code = "total = " + " + ".join(f"price_of_item_{n}" for n in range(9)) + " if paid else 0\n"
    server.say(call("write_file", file_path="a.py", content=code))
    async with running(launch(interactive=True), NARROW) as screen:

        def check(widget):
            assert all(f"price_of_item_{n} " in screen.text for n in range(9))
            assert any(
                text.strip() == "else" and "secondary" in role for row in widget.rows for text, role in row
            )

        await screen.enter("go")
        await screen.see("Allow once")
        await screen.see("paid")
        check(screen.app.screen.query_one("Pager"))
        await screen.pilot.pause(0.6)
        await screen.press("enter")
        await screen.idle()
        await screen.press("f7")
        await screen.see("a.py · new")
        check(screen.app.screen.lines)


@given(
    st.lists(
        st.lists(st.lists(names, min_size=1, max_size=5), min_size=6, max_size=6), min_size=2, max_size=4
    )
)
def test_a_table_breaks_no_word(table):
    header, *rows = [[((" ".join(cell), ""),) for cell in row] for row in table]
    for width in (40, 76):
        lines = table_lines(header, rows, width)
        shown = {word for line in lines for word in text_of(line).replace("─", "").split()}
        assert shown == {word for row in table for cell in row for word in cell}
        assert max(map(width_of, lines)) <= width


@pytest.mark.parametrize("width", [72, 76])  # the conversation's, on screens of 120 and 80 columns
async def test_help_breaks_no_word(bench, width):
    for family in ("", *{path[0] for path in all_commands(bench)}):
        result = await execute(bench, f"/help {family}")
        for part in getattr(result, "parts", [result]):
            for block in result_blocks(part, 0):
                shown = {word for line in block.layout(Look(width, False)) for word in text_of(line).split()}
                assert set(block.source.split()) <= shown
