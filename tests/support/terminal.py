"""The real program on a pseudo-terminal, read through an emulator."""

import base64
import os
import re
import select
import subprocess
import termios
import time
from contextlib import suppress

import pyte

from amos_tui.ui.dialogs.base import SETTLE_SECONDS
from tests.support.driving import AMOS

PATIENCE_SECONDS = 60
KEYS = {
    "enter": "\r",
    "tab": "\t",
    "esc": "\x1b[27u",
    "shift+tab": "\x1b[Z",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "f1": "\x1bOP",
    "f2": "\x1bOQ",
    "f3": "\x1bOR",
    "f4": "\x1bOS",
    "f5": "\x1b[15~",
    **{f"^{pending}": chr(ord(pending) - 96) for pending in "cdfglopqrsux"},
}
_KEYBOARD_MODE = re.compile(rb"\x1b\[[<>=]\d*u")  # pyte would print part of it
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class Terminal:
    """Leaving the `with` block kills the program, as a lost connection would."""

    coloured = False  # colours take the emulator most of its time

    def __init__(self, work, *arguments, size=(120, 36), **environment):
        self.screen, self.output = pyte.Screen(*size), bytearray()
        self._stream = pyte.ByteStream(self.screen)
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        inherited = {k: v for k, v in os.environ.items() if k not in ("TMUX", "COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [*AMOS, *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            cwd=work,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            start_new_session=True,
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    @property
    def bells(self):
        return re.sub(rb"\x1b\][^\x07]*\x07", b"", self.output).count(b"\x07")

    @property
    def clipboard(self):
        copies = re.findall(rb"\x1b\]52;c;([^\x07]*)\x07", self.output)
        return base64.b64decode(copies[-1]).decode() if copies else None

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"Waited in vain for {what}:\n{self.text}"
            self._read()

    def see(self, *phrases, without=()):
        """Wait until all the phrases are on screen together, and none of those in `without`."""

        def shown():
            text = self.text
            return all(phrase in text for phrase in phrases) and not any(p in text for p in without)

        self.until(shown, f"{phrases} without {without}")

    def type(self, text):
        data = text.encode()
        while data:
            data = data[os.write(self._ours, data[:1024]) :]

    def press(self, *keys):
        self.type("".join(KEYS.get(key, key) for key in keys))

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def enter(self, line, *phrases):
        self.type(f"{line}\r")
        self.see(*phrases)

    def turn(self, line, *phrases):
        """Send a prompt, and wait until its run has ended: the bell rings then."""
        rung = self.bells
        self.enter(line)
        self.until(lambda: self.bells > rung, f"the end of {line!r}")
        self.see("ready ·", *phrases)

    def close(self):
        """Esc, back to the conversation."""
        self.see("esc close", without=["enter send"])  # the view is drawn down to its last line
        self.press("esc")
        self.see("enter send")

    def answer(self, *keys):
        """Answer the approval on screen, which takes no Enter in its first moments."""
        self.see("enter answer", "Allow once")
        self.settle()
        self.press(*keys, "enter")

    def settle(self):
        ready = time.monotonic() + SETTLE_SECONDS
        self.until(lambda: time.monotonic() > ready)

    def quit(self):
        self.press("^q")
        self.until(lambda: self.process.poll() is not None, "the program to end")
        assert self.process.returncode == 0

    def _read(self):
        data = b""
        with suppress(OSError):  # the program has ended
            while len(data) < 2**18 and select.select([self._ours], [], [], 0.002 if data else 0.02)[0]:
                data += os.read(self._ours, 2**16)
        self.output += data
        data = _KEYBOARD_MODE.sub(b"", data)
        self._stream.feed(data if self.coloured else _COLOUR.sub(b"", data))
