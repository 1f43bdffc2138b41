"""Putting files back: a rewind, a revert, or the redo of either."""

from typing import Literal

from amos_tui.schema.events.base import Event


class RestoreBegan(Event):
    """A restore is about to write. It is committed with both versions of every path, so it can be finished."""

    KIND = "restore_began"
    cause: Literal["rewind", "revert", "redo"]
    summary: str
    files: int  # how many it will write or remove
    rewinds_to: int | None = None  # the conversation goes back to before this seq, once the files are done
    reverses: tuple[int, ...] = ()  # for a redo: the restores, by their seqs

    def shown(self) -> bool:
        return False


class RestoreEnded(Event):
    """Every file of a restore has been dealt with."""

    KIND = "restore_ended"
    began: int

    def shown(self) -> bool:
        return False
