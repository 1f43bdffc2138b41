"""The sandbox on Linux: new namespaces, in which only what is given is mounted."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amos_tui.sandbox.confinement import TMP, Confinement

# These start empty in the scratch folder, since tools give up if they cannot write there.
_HOME_CACHES = (".cache", ".npm")
Mounts = dict[Path, tuple[str, ...]]  # by mount point, the options that come before it


class Bubblewrap:
    """Confines programs with `bwrap`. The root is never mounted whole: its sockets would stay reachable."""

    name, own_tmp = "bubblewrap", True

    def __init__(self, program: str, *, overlays: bool = False) -> None:
        """Without `overlays`, which need bubblewrap 0.11, a confined program starts with empty caches."""
        self._program, self._overlays = program, overlays

    def command(self, confinement: Confinement) -> list[str]:
        mounts: Mounts = {path: ("--ro-bind-try", str(path)) for path in confinement.readable}
        if self._overlays:
            mounts |= {path: ("--overlay-src", str(path), "--tmp-overlay") for path in confinement.caches}
        mounts |= {path: ("--bind", str(path)) for path in confinement.writable}
        if scratch := confinement.scratch:
            mounts = _with_scratch(mounts, scratch)
        for path in (*confinement.hidden, *_sockets(confinement)):
            if any(map(path.is_relative_to, (*confinement.readable, *confinement.writable))):
                mounts = {point: how for point, how in mounts.items() if not point.is_relative_to(path)}
                if path.is_dir():
                    mounts[path] = ("--perms", "000", "--tmpfs")
                elif path.exists():
                    mounts[path] = ("--ro-bind", os.devnull)  # a device cannot be opened there
        for path in confinement.blanked:
            if path.is_file() and not any(map(path.is_relative_to, confinement.hidden)):
                mounts[path] = ("--dev-bind", os.devnull)
        mounts = _pinned(mounts)
        words = [self._program, "--unshare-all", "--cap-drop", "ALL"]
        for point in sorted(mounts, key=lambda point: len(point.parts)):
            words += [*mounts[point], str(point)]
        for point in (*(point for point, how in mounts.items() if how[-1] == "--tmpfs"), Path("/")):
            words += ["--remount-ro", str(point)]
        return [*words, "--chdir", str(confinement.folder)]


def _with_scratch(mounts: Mounts, scratch: Path) -> Mounts:
    """Add the places that any program expects to write, and the system's own files."""
    added: Mounts = {Path("/proc"): ("--proc",), Path("/dev"): ("--dev",)}
    added |= dict.fromkeys((TMP, Path("/var/tmp"), scratch), ("--bind", str(scratch)))
    for name in _HOME_CACHES:
        own = scratch.with_name(name)
        own.mkdir(exist_ok=True)
        if not any(map((Path.home() / name).is_relative_to, mounts)):
            added[Path.home() / name] = ("--bind", str(own))
    # What is mounted below /tmp gets a read-only folder around it, so that a write beside it fails.
    mounts = added | mounts
    around = {TMP / point.parts[2] for point in mounts if point.is_relative_to(TMP) and len(point.parts) > 3}
    return dict.fromkeys(around, ("--tmpfs",)) | mounts


def _pinned(mounts: Mounts) -> Mounts:
    """Make a mount point of each writable folder above another mount, since those cannot be renamed.

    Otherwise a program could move a guarded path aside, and the next one would find it unguarded.
    """
    pinned = dict(mounts)
    for point in mounts:
        between: list[Path] = []
        for parent in point.parents:
            if parent in mounts:
                if mounts[parent] == ("--bind", str(parent)) and os.path.lexists(point):
                    pinned |= {folder: ("--bind", str(folder)) for folder in between}
                break
            between.append(parent)
    return pinned


def _sockets(confinement: Confinement) -> Iterator[Path]:
    """The sockets on which outside programs listen. A read-only mount does not stop a connection."""
    with suppress(OSError):
        lines = Path("/proc/net/unix").read_bytes().splitlines()[1:]
        for name in {fields[7] for line in lines if len(fields := line.split(None, 7)) == 8}:
            if (path := confinement.folder / os.fsdecode(name)).is_socket():
                yield path.resolve()
