"""The real program on a pseudo-terminal."""

import sqlite3
from contextlib import closing

from tests.support.terminal import Terminal


def terminal(amos, *arguments, **environment):
    return Terminal(amos.work, *amos.endpoint, *arguments, size=(100, 30), **environment)


def test_an_unmarked_paste_runs_nothing_and_survives_a_kill_and_the_editor(amos, server, home, work):
    def saved():
        with closing(sqlite3.connect(home / "amos.db")) as db:
            return db.execute("SELECT 1 FROM unsent_drafts WHERE text LIKE '%decorator'").fetchone()

    with terminal(amos) as term:
        term.see("test-model")
        term.type("\x1b[200~marked\x1b[201~\r")
        term.see("Done.")
        term.type("!touch marker\r\n/exit\r\n@decorator")
        term.until(saved)
    with terminal(amos, "-c", VISUAL="sed -i.old s/exit/quit/") as term:
        term.see("@decorator")
        term.type("\x07")
        term.see("/quit")
        term.type("\r")
        term.until(lambda: len(server.requests) == 2)
    assert [r.messages[-1]["content"] for r in server.requests] == [
        "marked",
        "!touch marker\n/quit\n@decorator",
    ]
    assert not (work / "marker").exists()


def test_no_color_leaves_the_terminal_its_own_ink_and_paper(amos):
    with terminal(amos, NO_COLOR="1", COLORTERM="truecolor") as term:
        term.coloured = True
        term.see("test-model")
        term.type("/mod")
        term.see("Choose what runs")
        cells = [cell for row in term.screen.buffer.values() for cell in row.values()]
    assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}
    assert "/mode" in "".join(cell.data for cell in cells if cell.reverse)


def test_another_layout_types_edits_clears_and_quits(amos, server):
    with terminal(amos) as term:
        term.see("test-model")
        assert b"\x1b[>5u" in term.output
        term.type("черновик\x1b[1089::99;5u")
        term.see("Cleared the draft")
        term.turn("привет \x1b[0;;35831:26816:26597:36825:20010:20989:25968u")
        term.type("\x1b[1074::100;5u")
        term.until(lambda: term.process.poll() == 0, "the program to end")
    assert server.requests[0].messages[-1]["content"] == "привет 请检查这个函数"
