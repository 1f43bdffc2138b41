"""Writing a planned restore to the disk. Running it again finishes one that was cut off."""

import stat
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from amos_tui.schema.changes import FileChange
from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Value
from amos_tui.undo.versions import PARTIAL_NAME, put, remove, same_content, version_at


class Restored(Value):
    """What a restore did not write."""

    changed_meanwhile: tuple[str, ...]
    failed: tuple[tuple[str, str], ...]  # each path, and why


def restore(writes: Sequence[FileChange], stop: threading.Event) -> Restored:
    """Give each path its `after`, if it still has its `before`. It blocks."""
    meanwhile: list[str] = []
    failed: dict[str, str] = {}
    inward = sorted(writes, key=lambda write: write.path)
    folders = [write for write in inward if write.after and write.after.kind == "folder"]
    for write in inward:
        if (
            write.before
            and write.before.kind == "folder"
            and same_content(version_at(write.path), write.before)
        ):
            with suppress(OSError):  # a step may have made it read-only
                Path(write.path).chmod((write.before.permissions or 0) | stat.S_IRWXU)
    for folder in {Path(write.path).parent for write in writes}:
        with suppress(OSError):
            (folder / PARTIAL_NAME).unlink(missing_ok=True)
    # What is in the way goes first, then all is written, and plain removals come last. So a file that had been
    # moved is never in neither place.
    blocked = {write.path for write in inward if _changes_kind(write)}
    in_the_way = [
        w for w in inward[::-1] if w.path in blocked or not blocked.isdisjoint(map(str, Path(w.path).parents))
    ]
    steps = [(write, True) for write in in_the_way if write.before]
    steps += [(write, False) for write in inward if write.after]
    steps += [(write, True) for write in inward[::-1] if not write.after]
    for write, removing in steps:
        if stop.is_set():
            failed[write.path] = "stopped"
        elif write.path not in failed:
            try:
                if not _carry_out(write, removing):
                    meanwhile.append(write.path)
            except (OSError, ToolError) as error:
                failed[write.path] = getattr(error, "strerror", None) or str(error)
    for write in folders[::-1]:
        if (
            write.after
            and write.after.permissions is not None
            and same_content(version_at(write.path), write.after)
        ):
            with suppress(OSError):  # it is someone else's
                Path(write.path).chmod(write.after.permissions)
    return Restored(changed_meanwhile=tuple(dict.fromkeys(meanwhile)), failed=tuple(failed.items()))


def _changes_kind(write: FileChange) -> bool:
    """Whether a folder takes the place of a file or link, or the other way round, which no rename can do."""
    return bool(
        write.before and write.after and (write.before.kind == "folder") != (write.after.kind == "folder")
    )


def _carry_out(write: FileChange, removing: bool) -> bool:
    """Returns False if the path is no longer as the plan found it."""
    path, now = Path(write.path), version_at(write.path)
    if removing and (now is None or same_content(now, write.after)):
        return True
    if not removing and now == write.after:
        return True
    unchanged = same_content(now, write.before) or (not removing and same_content(now, write.after))
    if not (unchanged or (now is None and _changes_kind(write))):
        return False
    if removing:
        if now and now.kind == "folder" and any(path.iterdir()):
            return False
        remove(path)
    elif write.after:
        put(path, write.after)
    return True
