import pytest
from textual import events

from amos_tui.ui.composer.keyboard import Keyboard

LINES = ["!touch marker", "/exit", "@decorator"]


def read_all(*chunks):
    """The events that these reads give, and how long each read was willing to wait. "" is a pause."""
    pending, waits, seen = list(chunks), [], []

    def read(seconds):
        waits.append(seconds)
        return pending.pop(0) if pending else ""

    keyboard = Keyboard(read)
    while pending:
        seen += keyboard.next_events()
    return [("paste", e.text) if isinstance(e, events.Paste) else e.key for e in seen], waits


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n"])
@pytest.mark.parametrize("final", [True, False])
def test_lines_that_arrive_together_are_one_paste_however_they_are_read(ending, final):
    text = ending.join(LINES) + ending * final
    for chunks in ([text], text.splitlines(keepends=True), [text[:2], *text[2:]]):
        assert read_all(*chunks)[0] == [("paste", text)]


def test_a_line_and_its_enter_are_keys():
    assert read_all("/st\r")[0] == ["slash", "s", "t", "enter"]
    assert read_all("a\nb\r")[0] == ["a", "ctrl+j", "b", "enter"]


def test_enter_after_a_marked_paste_sends_and_waits_for_nothing():
    seen, waits = read_all("\x1b[2", "00~a\r", "b\rc", "\x1b[201~", "\r")
    assert seen == [("paste", "a\rb\rc"), "enter"]
    assert len(waits) == 5


def test_alt_enter_is_not_enter():
    assert read_all("\x1b\r")[0] == ["alt+enter"]
    assert read_all("\x1b", "", "\r", "\x1b", "[A")[0] == ["escape", "enter", "up"]


@pytest.mark.parametrize("phrase", ["请检查这个函数" * 9, "안녕하세요", "é", "👩‍💻"])
def test_a_phrase_from_an_input_method_is_typed_however_it_is_read(phrase):
    coded = f"\x1b[0;;{':'.join(str(ord(character)) for character in phrase)}u"
    for chunks in ([coded], list(coded)):
        assert read_all(*chunks)[0] == read_all(phrase)[0]


@pytest.mark.parametrize(
    ("codes", "keys"),
    [
        ("1075::117;5", ["ctrl+u"]),  # Russian
        ("1075;5", ["ctrl+u"]),  # from a terminal that does not give the key's place
        ("968;5", ["ctrl+c"]),  # Greek
        ("1489::99;197", ["ctrl+c"]),  # Hebrew, with Caps Lock and Num Lock
        ("1103:1071:122;6", ["ctrl+shift+z"]),
        ("1080::98;3", ["alt+b"]),
        ("106::99;5", ["ctrl+j"]),  # Dvorak keeps its own letters
        ("45:95;6", ["ctrl+underscore"]),
        ("13;2", ["shift+enter"]),
        ("27;129", ["escape"]),
        ("57414", ["enter"]),
        ("57400;129", ["1"]),
        ("0;;13:27:55296:9999999", []),
        ("9999999;5", []),
    ],
)
def test_a_shortcut_is_the_same_in_every_layout(codes, keys):
    assert read_all(f"\x1b[{codes}u", "x")[0] == [*keys, "x"]
