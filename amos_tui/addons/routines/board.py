"""The whiteboard and notes as a routine's tasks see them, including the keys of each task's loop."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from msgspec.structs import replace

from amos_tui.addons.routines.templates import Values, is_template_name, look_up
from amos_tui.addons.routines.values import MISSING, as_text, as_value
from amos_tui.agent.spec import RunSpec
from amos_tui.context.memory import notes_view, whiteboard_view
from amos_tui.schema.errors import ToolError
from amos_tui.schema.memory import Entry
from amos_tui.schema.text import well_formed
from amos_tui.schema.tokens import estimate_text
from amos_tui.tools.builtin.stores import Stores, store_tools
from amos_tui.tools.toolbox import Toolbox

WHITEBOARD_RESULT_TOKENS = 5000
_LOOP_KEYS = {
    "__map_item": "map.item",
    "__map_index": "map.index",
    "__map_total": "map.total",
    "__fold_accumulator": "fold.accumulator",
}
# The loop's entries. Never stored, so no parallel item sees another's, and no crash leaves one behind.
_loop_entries: ContextVar[tuple[Entry, ...]] = ContextVar("loop_entries", default=())


class Board:
    """Wraps the memory stores for a routine, adding the current loop's values as read-only entries."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def configure_run(self, spec: RunSpec) -> None:
        ours = {tool.name: tool for tool in store_tools(self)}
        tools = (ours.get(t.name, t) if t.source == "built-in" else t for t in spec.toolbox.tools.values())
        spec.toolbox = Toolbox(
            tools, spec.toolbox.loaded | {"store_set", "store_get"}, spec.toolbox.why_absent
        )
        spec.state_messages["whiteboard"] = lambda _: whiteboard_view(self.entries("whiteboard"))
        spec.state_messages["notes"] = lambda _: notes_view(self.entries("notes"))

    @contextmanager
    def seen_from(self, values: Values) -> Iterator[None]:
        """Expose the loop values in `values` as entries, for the duration of the block."""
        entries = (_loop_entry(key, values[name]) for key, name in _LOOP_KEYS.items() if name in values)
        token = _loop_entries.set(tuple(entries))
        try:
            yield
        finally:
            _loop_entries.reset(token)

    async def find(self, name: str, values: Values) -> Any:
        """The value of a template name or a memory key, or MISSING."""
        if is_template_name(name := _LOOP_KEYS.get(name, name)):
            return look_up(name, values)
        for store, key in (("whiteboard", name), ("notes", name), ("notes", f"findings.{name}")):
            if entry := await self.get(store, key):
                return entry.value
        return MISSING

    async def keep(self, key: str, output: str, task: str) -> None:
        """Store a task's output under `key`: on the whiteboard if it is small, otherwise in the notes."""
        small = _is_small(output)
        await self._stores.set(
            "whiteboard" if small else "notes",
            key,
            as_value(well_formed(output)),
            f"The result of {task}",
            priority="high",
            tier=None if small else "findings",
            scope="session",
            pinned=False,
            room=WHITEBOARD_RESULT_TOKENS * 8,
        )
        if not small:
            await self._stores.delete("whiteboard", key)  # or an older, smaller result would be found first

    async def forget(self, key: str) -> None:
        """Remove an earlier output from under `key`, so that it does not pass for one that is missing."""
        await self._stores.delete("whiteboard", key)
        await self._stores.delete("notes", f"findings.{key}")

    def entries(self, store: str) -> list[Entry]:
        return [*self._stores.entries(store), *(e for e in _loop_entries.get() if e.store == store)]

    async def get(self, store: str, key: str) -> Entry | None:
        own = (entry for entry in _loop_entries.get() if entry.key == key)
        return next(own, None) or await self._stores.get(store, key)

    async def set(
        self, store: str, key: str, value: Any, description: str, **options: Any
    ) -> tuple[Entry, dict[str, str]]:
        return await self._stores.set(store, _changeable(key), value, description, **options)

    async def delete(self, store: str, key: str) -> bool:
        return await self._stores.delete(store, _changeable(key))

    async def evict(self, leaving: Sequence[Entry]) -> dict[str, str]:
        return await self._stores.evict(leaving)


def _is_small(text: str) -> bool:
    return len(text) < WHITEBOARD_RESULT_TOKENS * 32 and estimate_text(text) < WHITEBOARD_RESULT_TOKENS


def _loop_entry(key: str, value: Any) -> Entry:
    text = well_formed(as_text(value))
    entry = Entry(
        store="whiteboard",
        key=key,
        description="Set by the routine",
        text=text,
        structured=not isinstance(value, str),
        size=len(text.encode(errors="replace")),
    )
    return entry if _is_small(text) else replace(entry, store="notes")


def _changeable(key: str) -> str:
    if key in _LOOP_KEYS:
        raise ToolError(f"{key} is set by the routine. Give your result as your answer instead.")
    return key
