"""Changes to several files that are prepared together, and then written all or not at all."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from amos_tui.masking.file_values import masked_diff
from amos_tui.masking.secrets import MASK
from amos_tui.schema.errors import ToolError
from amos_tui.schema.outcomes import FileWrite, Outcome
from amos_tui.schema.text import short_size
from amos_tui.schema.values import Json
from amos_tui.state.files import NO_LINES
from amos_tui.tools.disk import MAX_FILE_BYTES, digest_of, overwrite, read_bytes
from amos_tui.tools.editing.diffs import unified_diff
from amos_tui.tools.editing.masked_edits import with_secrets_restored
from amos_tui.tools.editing.nearest import nearest_lines
from amos_tui.tools.editing.passages import MismatchError
from amos_tui.tools.editing.replacing import NEAR_MISS
from amos_tui.tools.editing.syntax import new_syntax_error
from amos_tui.tools.editing.text import as_bytes, as_text, in_style_of
from amos_tui.tools.path_needs import file_path, to_read, to_write
from amos_tui.tools.paths import Located, locate, locate_new
from amos_tui.tools.tool import Action, ToolContext, ToolResult

MOST_ECHOED = 12  # lines
Transform = Callable[[str], tuple[str, Sequence[str]]]  # gives the new text, and notes for the model


@dataclass
class _File:
    place: Located
    before: bytes | None
    after: bytes | None
    known: bool  # the model knows all that the file will hold
    mode: int | None = None  # of the file that it is moved from


class Changeset:
    """Collects changes to files in memory, and turns them into one action.

    Its methods block, so build it in a thread. Each can raise ToolError, and none changes the disk.
    """

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._files: dict[Path, _File] = {}
        self._notes: list[str] = []

    def write(self, given: str, content: str) -> None:
        """Create a file, or replace one that the model has seen as it is now."""
        file = self._open(locate_new(self._context, given))
        if file.after is not None and not file.known:
            raise ToolError(self._why_not_replaced(file))
        old = as_text(file.after or b"", file.place.name)
        file.after, file.known = as_bytes(in_style_of(old, content), file.after or b""), True

    def edit(self, given: str, transform: Transform) -> None:
        """Apply `transform` to the text of an existing file.

        No earlier read is required: a quotation that matches shows that the model knows that part, however it
        came to see it.
        """
        file = self._existing(given)
        try:
            new, notes = self._transformed(file, transform)
        except MismatchError as error:
            raise ToolError(f"{file.place.name}: {error} {self._nearest(file, error)}") from None
        except ToolError as error:
            raise ToolError(f"{file.place.name}: {error}") from None
        file.after = as_bytes(new, file.after or b"")
        self._notes += notes
        if self._changed_since_seen(file):
            self._notes.append(f"{file.place.name} had changed since you read it. Those changes were kept.")

    def delete(self, given: str) -> None:
        file = self._removable(given)
        if self._changed_since_seen(file):
            raise ToolError(self._why_not_replaced(file))
        file.after = None

    def move(self, given: str, destination: str) -> None:
        source, target = self._removable(given), self._open(locate_new(self._context, destination))
        if target is source:
            return
        if target.after is not None:
            raise ToolError(f"{target.place.name} exists already, so nothing is moved there.")
        if source.before is not None:
            target.mode = stat.S_IMODE(source.place.path.stat().st_mode)
        target.after, target.known, source.after = source.after, source.known, None

    def action(self, steps: Sequence[tuple[str, Json]] = ()) -> Action:
        """The action that previews and writes the changes. `steps` are as in `Action`."""
        files = [file for file in self._files.values() if (file.before, file.after) != (None, None)]
        diffs, previews, lines = [], [], []
        for file in files:
            name = file.place.name
            if len(file.after or b"") > MAX_FILE_BYTES:
                size, limit = short_size(len(file.after or b"")), short_size(MAX_FILE_BYTES)
                raise ToolError(f"{name} would be {size}; the limit is {limit}.")
            old, new = (_shown(content) for content in (file.before, file.after))
            diff = unified_diff(old, new)
            previews.append(f"{_headers(file)}\n{diff}".rstrip("\n") if len(files) > 1 else diff)
            if self._context.workspace.is_secret(file.place.path):
                diff = masked_diff(diff)
            diffs.append(f"{_headers(file)}\n{diff}".rstrip("\n") if len(files) > 1 else diff)
            verb = "Created" if file.before is None else "Deleted" if file.after is None else "Changed"
            lines.append(f"{verb} {name}: {_counts(diff)} lines.")
            if syntax_error := new_syntax_error(name, old, new):  # it may go on to quote the line
                secret = self._context.workspace.is_secret(file.place.path)
                self._notes.append(syntax_error.partition("\n")[0] if secret else syntax_error)
        notes, diff = list(dict.fromkeys(self._notes)), "\n".join(diffs)
        if NEAR_MISS in notes:  # so that the model need not read the file again to be sure
            added = [line for line in diff.split("\n") if line.startswith("+")]
            notes += ["Written:", *added[:MOST_ECHOED], *["…"] * (len(added) > MOST_ECHOED)] if added else []
        result = ToolResult(
            content="\n".join(lines + notes).encode("utf-8", "surrogateescape"),
            outcome=Outcome(detail=_counts(diff, headers=len(files) * (len(files) > 1))),
            diff=diff,
            notice=" ".join(note.partition("\n")[0] for note in notes if note.startswith("Syntax error")),
            seen={str(file.place.path): digest_of(file.after or b"") for file in files},
            seen_in_part={str(file.place.path): NO_LINES for file in files if not file.known},
        )

        async def run() -> ToolResult:
            self._write(files)  # with no await, so nothing can come between the check and the writes
            return result

        workspace = self._context.workspace
        return Action(
            summary=", ".join(file.place.name for file in files),
            effect="write",
            needs=tuple(need for file in files for need in to_write(workspace, file.place.path)),
            preview="\n".join(previews) or "(no line changes)",
            syntax="diff",
            writes=tuple(FileWrite(path=str(f.place.path), before=f.before, after=f.after) for f in files),
            steps=tuple(steps),
            run=run,
        )

    def _transformed(self, file: _File, transform: Transform) -> tuple[str, Sequence[str]]:
        """A quotation that holds a mask is matched against the text as the model saw it."""
        text = as_text(file.after or b"", file.place.name)
        try:
            return transform(text)
        except MismatchError as error:
            if not any(map(MASK.search, error.quoted)):
                raise
        masked = self._context.session.secrets.mask_file(text, file.place.path)
        edited, notes = transform(masked)
        if (restored := with_secrets_restored(text, masked, edited)) is None:
            raise ToolError(
                "It is unclear which of the lines with the same mask are meant. Edit around them."
            )
        return restored, notes

    def _open(self, place: Located) -> _File:
        if place.path not in self._files:
            before = read_bytes(place.path)
            view = self._context.session.state.seen_files.get(str(place.path))
            current = view is not None and view.digest == digest_of(before or b"")
            known = not before or (bool(view and view.whole) and current)
            if not self._context.by_model:  # a program need not read a file before replacing it
                known = known or view is None or current
            self._files[place.path] = _File(place, before, before, known)
            self._notes += filter(None, [place.note])
        return self._files[place.path]

    def _existing(self, given: str) -> _File:
        file = self._files.get(file_path(self._context.workspace, given))
        file = file or self._open(locate(self._context, given))
        if file.after is None:
            raise ToolError(f"{file.place.name} does not exist.")
        return file

    def _removable(self, given: str) -> _File:
        if os.path.islink(self._context.workspace.root / os.path.expanduser(given)):  # noqa: PTH111, PTH114
            raise ToolError(f"{given} is a link. Remove or move it with bash.")
        return self._existing(given)

    def _changed_since_seen(self, file: _File) -> bool:
        view = self._context.session.state.seen_files.get(str(file.place.path))
        return view is not None and file.before is not None and view.digest != digest_of(file.before)

    def _why_not_replaced(self, file: _File) -> str:
        name, view = file.place.name, self._context.session.state.seen_files.get(str(file.place.path))
        as_text(file.after or b"", name)  # reading would not help with a binary file
        if self._changed_since_seen(file):
            return f"{name} has changed since you read it, so nothing was written. Read it again first."
        seen = "read only part of it" if view else "not read it"
        rest = f" from offset={view.through + 1}" if view and view.through else ""
        return (
            f"{name} exists and you have {seen}, so nothing was written. "
            f"Read it{rest} first, or change a part with edit_file."
        )

    def _nearest(self, file: _File, error: MismatchError) -> str:
        """The lines nearest to a quotation that did not match, for the error message.

        The error comes before any approval, so it must not show what a read would have to ask for.
        """
        session, path = self._context.session, file.place.path
        if to_read(self._context.workspace, path) and str(path) not in session.state.seen_files:
            return "Read it first."
        return nearest_lines(session.secrets.mask_file(error.text, path), error.quoted)

    def _write(self, files: Sequence[_File]) -> None:
        for file in files:
            place = file.place
            if file_path(self._context.workspace, place.given) != place.path or (
                read_bytes(place.path) != file.before
            ):
                raise ToolError(f"{place.name} has changed meanwhile, so nothing was written. Read it again.")
        done: list[tuple[_File, int | None]] = []
        made = {folder for file in files for folder in file.place.path.parents if not folder.exists()}
        try:
            # Deletions come last, so that a move that is cut short leaves two copies rather than none.
            for file in sorted(files, key=lambda file: file.after is None):
                mode = None if file.before is None else stat.S_IMODE(file.place.path.stat().st_mode)
                _put(file.place.path, file.after, file.mode)
                done.append((file, mode))
        except (OSError, ToolError):
            for file, mode in reversed(done):
                _put(file.place.path, file.before, mode if file.after is None else None)
            for folder in sorted(made, reverse=True):
                with suppress(OSError):  # it was never made, or someone else has used it since
                    folder.rmdir()
            raise


def _put(path: Path, content: bytes | None, mode: int | None) -> None:
    if content is None:
        path.unlink()
        return
    overwrite(path, content)
    if mode is not None:
        path.chmod(mode)


def _shown(content: bytes | None) -> str:
    """A file's text for the diff. It is empty for a binary file, which can only be moved or deleted."""
    try:
        return as_text(content or b"", "")
    except ToolError:
        return ""


def _headers(file: _File) -> str:
    old = "/dev/null" if file.before is None else f"a/{file.place.name}"
    new = "/dev/null" if file.after is None else f"b/{file.place.name}"
    return f"--- {old}\n+++ {new}"


def _counts(diff: str, headers: int = 0) -> str:
    marks = [line[:1] for line in diff.split("\n")]
    return f"+{marks.count('+') - headers} −{marks.count('-') - headers}"
