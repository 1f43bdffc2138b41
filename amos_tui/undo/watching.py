"""Learning from inotify which paths have changed, so that a step costs the same in a tree of any size."""

import errno
import os
import re
import sys
from pathlib import Path

# Changes made from the other side of these are not reported.
_REMOTE = re.compile(r"9p|drvfs|nfs\d*|cifs|smb\w*|fuse.*|virtiofs|vboxsf|prl_fs|fakeowner|ceph|lustre|afs")
Touched = dict[bytes, set[bytes]]  # by folder, the names in it


class Watcher:
    """Watches folders. Where it cannot, `touched` says so, and the whole tree is compared instead."""

    def __init__(self, root: Path) -> None:
        self._root = os.fsencode(root) + b"/"
        self._folders: dict[int, bytes] = {}
        self._inotify = None
        if sys.platform == "linux" and not _is_remote(root):
            from inotify_simple import INotify, flags

            self._overflow, self._gone = flags.Q_OVERFLOW, flags.IGNORED
            self._mask = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
            self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.DONT_FOLLOW
            try:
                self._inotify = INotify()
            except OSError:  # the user has as many as the system allows
                return

    def watch(self, folder: bytes) -> None:
        """Watch a folder. Call it before listing the folder, so that nothing falls between the two."""
        try:
            if self._inotify:
                self._folders[self._inotify.add_watch((self._root + folder)[:-1], self._mask)] = folder
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):  # otherwise it has gone, or cannot be read
                self.close()

    def touched(self) -> Touched | None:
        """What has been touched since the last call, or None if anything may have been."""
        if not self._inotify:
            return None
        touched: Touched = {}
        overflowed = False
        for event in self._inotify.read(timeout=0):
            if event.mask & self._overflow:
                overflowed = True
            elif event.mask & self._gone:
                self._folders.pop(event.wd, None)
            elif event.name and event.wd in self._folders:
                touched.setdefault(self._folders[event.wd], set()).add(os.fsencode(event.name))
        return None if overflowed else touched

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify = None


def _is_remote(root: Path) -> bool:
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if root.is_relative_to(m.mountpoint)]
    return not mounts or bool(_REMOTE.fullmatch(max(mounts[::-1], key=lambda m: len(m.mountpoint)).fstype))
