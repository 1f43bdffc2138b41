"""Reading piped input.

A slow command earlier in the pipeline is waited for; a parent that only left our stdin open is not.
"""

import asyncio
import os
import select
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

from amos_tui.schema.errors import UsageError
from amos_tui.schema.evidence import MAX_RECORD_BYTES
from amos_tui.schema.live import Announcement, Channel
from amos_tui.schema.text import short_size
from amos_tui.tools.editing.text import HOW_TO_CONVERT

SILENT_SECONDS = 3.0


async def piped_text(channel: Channel) -> str:
    if sys.stdin is None or stat.S_ISCHR(os.fstat(0).st_mode):
        return ""
    deadline = time.monotonic() + SILENT_SECONDS
    while not await _ready():
        if time.monotonic() > deadline:
            if _fed_by_a_command() or await _ready():
                channel.publish(Announcement(text="Waiting for the command that feeds stdin."))
                break
            text = f"Nothing came on stdin in {SILENT_SECONDS:g} s, so nothing is attached."
            channel.publish(Announcement(text=text, level="warning"))
            return ""
    data = bytearray()
    while len(data) <= MAX_RECORD_BYTES:
        if await _ready():
            if not (chunk := os.read(0, 2**20)):
                return _as_text(bytes(data), channel)
            data += chunk
    raise UsageError(
        f"Over {short_size(MAX_RECORD_BYTES)} came on stdin. Pipe less, or name the file in the prompt."
    )


def _as_text(data: bytes, channel: Channel) -> str:
    """A stray byte in a log or a diff is kept as an escape. A table's would be in its data, so that is refused."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        rows = data[:100_000].splitlines()[:3]
    is_table = len(rows) > 1 and any(
        len({row.count(mark) for row in rows}) == 1 and mark in rows[0] for mark in b",;\t"
    )
    if is_table or b"\0" in data[:100_000]:
        raise UsageError(f"What came on stdin is not UTF-8 text. {HOW_TO_CONVERT}")
    text = "Some of stdin is not UTF-8. The model gets those bytes as escapes, such as \\xe9."
    channel.publish(Announcement(text=text, level="warning"))
    return data.decode("utf-8-sig", "backslashreplace")


async def _ready() -> bool:
    ready, _, _ = await asyncio.to_thread(select.select, [0], [], [], 0.2)
    return bool(ready)


def _fed_by_a_command() -> bool:
    """Whether our stdin is the stdout of a running process. Without /proc, any pipe is taken to be."""
    ours = os.fstat(0)
    if not Path("/proc/self/fd").is_dir():
        return stat.S_ISFIFO(ours.st_mode)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (
                process.name != str(os.getpid())
                and str((process / "fd/1").readlink()) == f"pipe:[{ours.st_ino}]"
            ):
                return True
    return False
