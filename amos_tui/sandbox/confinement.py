"""What a confined program may reach. Each kind of sandbox turns this into its own command line."""

from pathlib import Path
from typing import Protocol

from amos_tui.schema.values import Value

TMP = Path("/tmp")


class Confinement(Value):
    """The places that a program may read and write. Every other place, and the network, is closed to it.

    Where two entries nest, the inner one decides.
    """

    readable: tuple[Path, ...] = ()  # one that does not exist is passed over
    writable: tuple[Path, ...] = ()
    caches: tuple[Path, ...] = ()  # it may write to these, but the real ones never change
    hidden: tuple[Path, ...] = ()
    blanked: tuple[Path, ...] = ()  # hidden files that a search passes over without an error
    scratch: Path | None = None  # its temporary folder
    folder: Path = Path("/")  # where it starts

    def shows(self, path: Path) -> bool:
        """Whether the program sees this path as it really is."""
        given = (*self.readable, *self.writable, *self.caches, *filter(None, [self.scratch]))
        return any(map(path.is_relative_to, given)) and not any(
            map(path.is_relative_to, (*self.hidden, *self.blanked))
        )


class Sandbox(Protocol):
    """A way to confine programs on this system."""

    name: str
    own_tmp: bool  # a confined program's /tmp is its scratch folder, and its ports are its own

    def command(self, confinement: Confinement) -> list[str]:
        """The words to put before a program, to confine it. It blocks."""
