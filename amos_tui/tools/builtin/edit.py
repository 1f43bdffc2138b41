"""The tools that change files: write_file, edit_file and apply_patch."""

import asyncio
import re
from functools import partial
from pathlib import PurePath

from msgspec.structs import replace as with_fields
from pydantic import Field

from amos_tui.schema.errors import BadCallError, ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.editing.changeset import Changeset
from amos_tui.tools.editing.patch import FORMAT, FilePatch, apply_hunks, parse_patch
from amos_tui.tools.editing.replacing import replace
from amos_tui.tools.paths import FilePath
from amos_tui.tools.tool import Action, Arguments, ToolContext, Unlisted, tool

TRAINED_ON_PATCHES = re.compile(r"(?i)(^|[/.:_-])(gpt-|codex|o[134](-|$))")


class Write(Arguments):
    file_path: FilePath
    content: str


class Replacement(Arguments):
    old_string: str
    new_string: str
    replace_all: bool = False


class Edit(Arguments):
    file_path: FilePath
    old_string: str
    new_string: str
    replace_all: bool = False
    more_edits: Unlisted[list[Replacement]] = Field([])  # as other agents take several in one call


class Patch(Arguments):
    input: str
    workdir: Unlisted[str] = "."


@tool("write_file", "Create a file, or replace all of one that you have read.", Write)
async def write_file(arguments: Write, context: ToolContext) -> Action:
    def prepare() -> Action:
        changes = Changeset(context)
        changes.write(arguments.file_path, arguments.content)
        return changes.action()

    return await asyncio.to_thread(prepare)


@tool("edit_file", "Replace a unique passage of text that you have read.", Edit)
async def edit_file(arguments: Edit, context: ToolContext) -> Action:
    edits: list[Edit | Replacement] = [arguments, *arguments.more_edits]

    def prepare() -> Action:
        changes, steps = Changeset(context), []
        for number, edit in enumerate(edits, 1):
            try:
                _make(edit, arguments.file_path, changes, context)
            except ToolError as error:
                which = f"Edit {number} of {len(edits)} failed, so none was made. " * (len(edits) > 1)
                raise type(error)(f"{which}{error}") from None
            given = edit.model_dump(include=set(Replacement.model_fields))
            steps.append(("edit_file", {"file_path": arguments.file_path} | given))
        return changes.action(steps if len(edits) > 1 else ())

    return await asyncio.to_thread(prepare)


def _make(edit: Edit | Replacement, given: str, changes: Changeset, context: ToolContext) -> None:
    if edit.old_string:
        changes.edit(
            given, partial(replace, old=edit.old_string, new=edit.new_string, everywhere=edit.replace_all)
        )
    elif (path := context.workspace.resolve(given)).exists() and path.stat().st_size:
        raise BadCallError(f"old_string is empty, and {given} is not. Quote the text to replace.")
    else:
        changes.write(given, edit.new_string)


@tool("apply_patch", f"Change, add, move or delete several files at once:\n{FORMAT}", Patch)
async def _apply_patch(arguments: Patch, context: ToolContext) -> Action:
    def prepare() -> Action:
        changes, patches = Changeset(context), parse_patch(arguments.input)
        try:
            for patch in patches:
                patch.path = str(PurePath(arguments.workdir, patch.path))
                patch.move_to = patch.move_to and str(PurePath(arguments.workdir, patch.move_to))
                _apply(patch, changes)
        except ToolError as error:
            raise ToolError(f"No file was changed. {error}") from None
        return changes.action([step for patch in patches for step in _as_plain_calls(patch)])

    return await asyncio.to_thread(prepare)


apply_patch = with_fields(_apply_patch, listed_for=TRAINED_ON_PATCHES)


def _apply(patch: FilePatch, changes: Changeset) -> None:
    if patch.kind == "Add":
        changes.write(patch.path, _added(patch))
    elif patch.kind == "Delete":
        changes.delete(patch.path)
    elif patch.hunks:
        changes.edit(patch.path, partial(apply_hunks, hunks=patch.hunks))
    if patch.move_to:
        changes.move(patch.path, patch.move_to)


def _added(patch: FilePatch) -> str:
    return "".join(f"{line}\n" for hunk in patch.hunks for line in hunk.new)


def _as_plain_calls(patch: FilePatch) -> list[tuple[str, Json]]:
    """One file's patch as edit_file and write_file calls, so the user's rules and hooks on those apply."""
    calls: list[tuple[str, Json]] = [
        (
            "edit_file",
            {"file_path": patch.path, "old_string": "\n".join(h.old), "new_string": "\n".join(h.new)},
        )
        for h in patch.hunks
        if patch.kind == "Update"
    ]
    if patch.kind != "Update" or patch.move_to:
        content = _added(patch) if patch.kind == "Add" else ""
        paths = filter(None, [patch.path, patch.move_to])
        calls += [("write_file", {"file_path": path, "content": content}) for path in paths]
    return calls
