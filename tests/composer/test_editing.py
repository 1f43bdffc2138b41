from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from amos_tui.schema.drafts import joined, pasted, revised, typed
from amos_tui.ui.composer.buffer import Buffer
from amos_tui.ui.composer.layout import Layout
from amos_tui.ui.draw.lines import cells

FAMILY, FLAG, ACCENT = "👨\u200d👩\u200d👧", "🇯🇵", "e\u0301"
PIECES = [
    "a",
    "word",
    " ",
    "\n",
    "\t",
    "日本語",
    FAMILY,
    FLAG,
    ACCENT,
    "\x1b",
    "\u200d",
    "\u0301",
    "x\n" * 20,
]
drafts = st.lists(
    st.builds(lambda make, text: make(text), st.sampled_from([typed, pasted]), st.sampled_from(PIECES))
)


@given(drafts.map(joined), st.integers(4, 40))
def test_rows_cover_the_draft_and_the_cursor_can_cross_it_both_ways(draft, width):
    (buffer := Buffer()).load(draft)
    assert buffer.draft == draft
    layout = Layout(buffer.content.text, buffer.labels, width)
    rows = layout.window(0, 0, 10_000)
    assert [row.start for row in rows] == [0] + [row.end for row in rows[:-1]]
    assert rows[-1].end == len(buffer.content) + 1
    assert all(sum(cell.width for cell in row.cells) <= width or len(row.cells) == 1 for row in rows)
    stops = [offset for row in rows for offset, _, _ in row.placed()]
    for here, following in pairwise(stops):
        assert (layout.target("right", here), layout.target("left", following)) == (following, here)


def test_an_outside_edit_leaves_pasted_lines_pasted():
    draft = typed("see @a.py ") + pasted("@one\n\n@two")
    assert revised(draft, "new @b.py\n" + draft.text) == typed("new @b.py\n") + draft


async def test_shell_keys(opened):
    async with opened() as screen:
        await screen.write("one two/three four")
        for keys, text in [
            (["ctrl+w", "ctrl+w"], "one "),
            (["ctrl+a", "ctrl+y"], "two/three fourone "),
            (["alt+b", "ctrl+k", "ctrl+t"], "two/thre e"),
            (["ctrl+z", "ctrl+z"], "two/three fourone "),
            (["home", "alt+d", "ctrl+d", "ctrl+e", "ctrl+j", "x", "up", "ctrl+u"], "hree fourone \nx"),
            (["shift+right", "shift+right", "ctrl+c", "shift+end", "y"], "hry\nx"),
        ]:
            await screen.press(*keys)
            assert screen.composer.text == text
        assert screen.app.clipboard == "hr"


async def test_wide_and_joined_characters_are_whole_and_borders_line_up(opened):
    async with opened(size=(60, 24)) as screen:
        await screen.paste("日本語のエラー" * 20 + FAMILY + FLAG + ACCENT)
        await screen.see(FAMILY + FLAG + ACCENT)
        assert {cells(line) for line in screen.text.split("\n")} == {60}
        end = screen.app.cursor_position.x
        await screen.press("left", "left", "backspace")
        assert screen.composer.text.endswith("エラー" + FLAG + ACCENT)
        assert screen.app.cursor_position.x == end - 5


async def test_a_key_causes_no_layout(opened, monkeypatch):
    async with opened() as screen:
        await screen.press("a")
        await screen.idle()
        layouts = []
        monkeypatch.setattr(screen.app.front.main, "_refresh_layout", lambda *a, **k: layouts.append(a))
        await screen.press(*"bcd", "backspace", "left")
        await screen.idle()
        assert "› abc" in screen.text
        assert layouts == []
