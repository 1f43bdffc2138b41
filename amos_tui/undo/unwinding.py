"""Working out how the files would be without some changes, while keeping every other edit."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from amos_tui.schema.changes import FileChange, StepChange, Version
from amos_tui.schema.values import Value
from amos_tui.undo.merging import merged
from amos_tui.undo.versions import PARTIAL_NAME, same_content, version_at


class Unwound(Value):
    """What undoing some changes would do, and what it would leave."""

    writes: tuple[FileChange, ...] = ()  # from how each path is now, to how it would be
    merged: tuple[str, ...] = ()  # of those: they keep someone else's later edits
    kept: tuple[str, ...] = ()  # someone else's edit is in the way, so they stay, wholly or in part
    overwritten: tuple[str, ...] = ()  # of the writes: someone else's edit goes with them
    lost: tuple[str, ...] = ()  # beyond undo's limits, so they stay as they are


def by_path(changes: Iterable[StepChange]) -> dict[str, list[StepChange]]:
    paths: dict[str, list[StepChange]] = {}
    for made in changes:
        paths.setdefault(made.change.path, []).append(made)
    return paths


def unwind(changes: Sequence[StepChange]) -> Unwound:
    """Plan to undo these changes, given in the order in which they were made. It reads the files."""
    # A step that removed something of which there is no copy may have moved it: what it made must then stay.
    risky = {made.seq for made in changes if _has_no_copy(made.change.before) and not made.change.after}
    writes: dict[str, FileChange] = {}
    notes: dict[str, list[str]] = {"": [], "merged": [], "kept": [], "lost": []}
    for path, history in sorted(by_path(changes).items(), reverse=True):  # a folder after what is in it
        now = version_at(path)
        then, note = without(history, now, risky)
        if (
            now
            and now.kind == "folder"
            and not (then and then.kind == "folder")
            and _stays_filled(path, writes)
        ):
            then, note = now, "kept" if then else ""
        if then != now:
            writes[path] = FileChange(path=path, before=now, after=then)
        notes[note].append(path)
    for path in [path for path, write in writes.items() if write.after and _is_obstructed(path, writes)]:
        del writes[path]
        notes["kept"].append(path)
    return Unwound(
        writes=tuple(reversed(writes.values())),
        merged=tuple(sorted(path for path in notes["merged"] if path in writes)),
        kept=tuple(sorted(notes["kept"])),
        lost=tuple(sorted(notes["lost"])),
    )


def without(
    history: Sequence[StepChange],
    now: Version | None,
    risky: set[int] | None = None,
    *,
    forcing: bool = False,
) -> tuple[Version | None, str]:
    """One path's version with its changes undone, newest first, and the field of `Unwound` that it belongs in.

    It stops where going further would discard someone else's edit. With `forcing` it goes on, and discards only
    the edits that are in the way.
    """
    note = ""
    for made in reversed(history):
        before, after = made.change.before, made.change.after
        if made.outside:
            note = "merged" if len(history) > 1 else "kept"
        elif _has_no_copy(before) or _has_no_copy(now) or (risky and made.seq in risky and not before):
            return now, "lost"
        elif same_content(now, after) or (same_content(now, before) and before and after):
            now = _with_permissions(before, now, made.change)
        elif same_content(now, before):
            continue  # it never happened, or has been undone
        elif (content := _merged(now, before, after)) is not None and now:
            now, note = _with_permissions(replace(now, content=content), now, made.change), note or "merged"
        elif forcing:
            content = _merged(now, before, after, one_wins=True)
            now, note = (
                replace(now, content=content) if now and content is not None else before,
                "overwritten",
            )
        else:
            return now, "kept"
    return now, note


def _merged(
    now: Version | None, before: Version | None, after: Version | None, *, one_wins: bool = False
) -> bytes | None:
    texts = [v.content for v in (after, before, now) if v and v.kind == "file" and v.content is not None]
    return merged(texts[0], texts[1], texts[2], one_wins=one_wins) if len(texts) == 3 else None


def _with_permissions(then: Version | None, now: Version | None, change: FileChange) -> Version | None:
    """`then`, with the permissions from before the change, unless someone else has set others since."""
    before, after = change.before, change.after
    if not (then and now and before and after) or then.kind != now.kind:
        return then
    ours = before.permissions is not None and after.permissions == now.permissions
    return replace(then, permissions=before.permissions if ours else now.permissions)


def _has_no_copy(version: Version | None) -> bool:
    return version is not None and version.content is None


def _stays_filled(folder: str, writes: dict[str, FileChange]) -> bool:
    try:
        inside = [f"{folder}/{name}" for name in os.listdir(folder) if name != PARTIAL_NAME]  # noqa: PTH208
    except OSError:
        return True
    return any(path not in writes or writes[path].after for path in inside)


def _is_obstructed(path: str, writes: dict[str, FileChange]) -> bool:
    """Whether a file or a link will stand where this path needs a folder."""
    for parent in Path(path).parents:
        if write := writes.get(str(parent)):
            if write.after and write.after.kind != "folder":
                return True
        elif found := version_at(str(parent)):
            return found.kind != "folder"
    return False
