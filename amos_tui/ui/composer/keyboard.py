"""Reading the terminal so that a paste is one event, even where the terminal does not mark it."""

import os
import re
import select
import sys
import time
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from textual import events
from textual.message import Message

from amos_tui.ui.composer import kitty_keys
from amos_tui.ui.textual_internals import TerminalDriver, XTermParser

BURST_SECONDS = 0.008  # nobody types two keys this close together
ESCAPE_SECONDS = 0.03  # an Esc that nothing follows by then is the Esc key, not an escape sequence
PASTE_SECONDS = 0.04  # a longer pause ends a paste that is not marked
MARKED_PASTE_SECONDS = 5  # a longer pause ends a marked paste whose closing mark was lost
_TEXT = re.compile(r"(?:[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]++|\x1b\[[0-9;]*m)*+")  # no key sends a colour code
_MORE_AFTER_BREAK = re.compile(r"[\r\n][^\r\n]|\r\n")
_OPEN, _CLOSE = "\x1b[200~", "\x1b[201~"
_UNFINISHED = re.compile(r"\x1b(\[[\d:;]*+)?\Z")
# Textual is slow to read these Alt keys in their classic form, reads Alt+Enter as Enter, and Alt+1 as ¡.
_CLASSIC_ALT = re.compile(r"\x1b([\rcdnsz1-9,.])")


def is_paste(burst: str) -> bool:
    """Whether a burst of input is a paste: text that goes on after a line break.

    Lines joined by Ctrl+J and ended by Enter count as typed.
    """
    return bool(_MORE_AFTER_BREAK.search(burst)) and not (burst.endswith("\r") and burst.count("\r") == 1)


class Keyboard:
    """Turns raw terminal input into key and paste events."""

    def __init__(self, read: Callable[[float], str]) -> None:
        """`read(seconds)` gives what arrives within that time."""
        self._read = read
        self._parser = XTermParser()
        self._typed_at = float("-inf")

    def next_events(self) -> list[Message]:
        """Read the next input, and return its events. A key on its own, Enter too, is never held back."""
        data = self._read(0.1)
        if not data:
            return list(self._parser.tick())
        found: list[Message] = []
        if end := _text_end(data):
            if end > 1 or time.monotonic() - self._typed_at < BURST_SECONDS:
                data = self._rest_of_burst(data)
            self._typed_at = time.monotonic()
            if is_paste(burst := data[: _text_end(data)]):
                found, data = [events.Paste(burst)], data[len(burst) :]
        while data:
            while _UNFINISHED.match(data, data.rfind("\x1b")) and (more := self._read(ESCAPE_SECONDS)):
                data += more
            keys, opened, data = data.partition(_OPEN)
            found += self._keys(keys)
            if opened:
                text, _, data = self._rest_of_paste(data).partition(_CLOSE)
                found.append(events.Paste(text.replace("\0", "")))
        return found

    def _keys(self, data: str) -> list[Message]:
        if not data.strip("\x1b"):
            return [events.Key("escape", "\x1b") for _ in data]
        data = kitty_keys.simplified(_CLASSIC_ALT.sub(lambda key: f"\x1b[{ord(key[1])};3u", data))
        return list(self._parser.feed(data)) if data else []  # no data would mean the end of the input

    def _rest_of_burst(self, data: str) -> str:
        chunks, pasting = [data], is_paste(data)
        while _text_end(chunks[-1]) == len(chunks[-1]) and (
            more := self._read(PASTE_SECONDS if pasting else BURST_SECONDS)
        ):
            pasting = pasting or is_paste(chunks[-1] + more)
            chunks.append(more)
        return "".join(chunks)

    def _rest_of_paste(self, data: str) -> str:
        """Read to the end of a marked paste, in whole chunks.

        Textual's parser takes a character at a time.
        """
        chunks, latest = [data], data
        while _CLOSE not in latest and (more := self._read(MARKED_PASTE_SECONDS)):
            chunks.append(more)
            latest = latest[-len(_CLOSE) :] + more
        return "".join(chunks)


def _text_end(data: str) -> int:
    found = _TEXT.match(data)
    return found.end() if found else 0


class _Output:
    """A wrapper for the terminal's output that ignores write errors.

    A failed write would end Textual's output thread, and the app would then hang on its full queue.
    """

    def __init__(self, file: TextIO) -> None:
        self._file, self.fileno = file, file.fileno

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class KeyboardDriver(TerminalDriver):
    """The terminal driver that reads input through `Keyboard`.

    Only here, before keys become events, is it certain which of them arrived together.
    """

    _started = False

    def start_application_mode(self) -> None:
        # A hang-up brings a SIGCONT, on which Textual would start a second pair of threads and never exit.
        if self._started:
            return
        self._started = True
        self.write_to(_Output(sys.__stderr__ or sys.stderr))
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        super().write(kitty_keys.REQUEST if kitty_keys.is_request(data) else data)

    def stop_application_mode(self) -> None:
        super().stop_application_mode()
        self._started = False

    def run_input_thread(self) -> None:
        decode = getincrementaldecoder("utf-8")("replace").decode

        def read(seconds: float) -> str:
            while select.select([self.fileno], [], [], seconds)[0]:
                data = b""
                with suppress(OSError):
                    data = os.read(self.fileno, 2**16)
                if not data:  # the terminal is gone, and SIGHUP does not always come
                    self.exit_app_from_thread()
                    self.exit_event.wait()
                    break
                if text := decode(data):
                    return text
            return ""

        keyboard = Keyboard(read)
        while not self.exit_event.is_set():
            for event in keyboard.next_events():
                self.process_message(event)
