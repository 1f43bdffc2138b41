"""The five `store_*` tools, over the whiteboard and the notes."""

import json
from collections.abc import Awaitable, Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, Protocol

from pydantic import Field

from amos_tui.schema.errors import ToolError
from amos_tui.schema.memory import Entry, Priority, Scope, StoreName, Tier
from amos_tui.schema.values import Json
from amos_tui.tools.tool import Action, Arguments, Need, Tool, ToolContext, ToolResult, tool


class Stores(Protocol):
    """What the tools need from the whiteboard and the notes."""

    def entries(self, store: str) -> list[Entry]: ...

    async def get(self, store: str, key: str) -> Entry | None: ...

    async def set(
        self,
        store: str,
        key: str,
        value: Any,
        description: str,
        *,
        priority: Priority,
        tier: Tier | None,
        scope: Scope,
        pinned: bool,
        room: int,
    ) -> tuple[Entry, dict[str, str]]: ...

    async def delete(self, store: str, key: str) -> bool: ...

    async def evict(self, leaving: Sequence[Entry]) -> dict[str, str]: ...


class _Get(Arguments):
    store: StoreName
    key: str | None = None


class _Delete(Arguments):
    store: StoreName
    key: str


class _Set(_Delete):
    description: str
    value: str | bool | int | float | list[Any] | Json
    priority: Priority = "normal"
    tier: Tier | None = Field(None, description="Notes only. Prefixes the key")
    scope: Scope = Field("session", description="Notes only. Persistent: for later sessions too")
    pinned: bool = False


class _List(Arguments):
    store: StoreName
    pattern: str = Field("*", max_length=200)
    tier: Tier | None = None


class _Act(_List):
    action: Literal["query", "cleanup_raw"]
    include_values: bool = Field(False, alias="includeValues")
    include_stats: bool = Field(False, alias="includeStats")
    confirm: bool = Field(False, description="Needed for cleanup_raw")


def _shown(entry: Entry, with_value: bool) -> Json:
    facts = {
        "key": entry.key,
        "description": entry.description,
        "priority": entry.priority,
        "bytes": entry.size,
    }
    return facts | ({"value": entry.value} if with_value else {})


def _action(summary: str, work: Callable[[], Awaitable[Json]], *, lasting: bool = False) -> Action:
    """The action for a store call.

    The stores are the session's own scratch space, so only a change that later sessions see is a write.
    """

    async def run() -> ToolResult:
        return ToolResult(content=json.dumps(await work(), ensure_ascii=False), requested_range=True)

    reason = "It changes a note that later sessions in this folder see."
    needs = (Need(kind="edit", subject="persistent notes", reason=reason),) * lasting
    return Action(summary=summary, effect="write" if lasting else "read", run=run, needs=needs, alone=True)


def store_tools(stores: Stores) -> list[Tool]:
    def matching(given: _List) -> list[Entry]:
        prefix = f"{given.tier}." if given.tier else ""
        entries = stores.entries(given.store)
        return [e for e in entries if fnmatchcase(e.key, given.pattern) and e.key.startswith(prefix)]

    def persistent(store: str, *keys: str) -> bool:
        return any(entry.key in keys and entry.scope == "persistent" for entry in stores.entries(store))

    @tool(
        "store_set",
        "Keep a value. whiteboard: always in your context, so keep it small. notes: you see only an index.",
        _Set,
        deferred="keep a note",
    )
    async def store_set(given: _Set, context: ToolContext) -> Action:
        async def work() -> Json:
            entry, evicted = await stores.set(**dict(given), room=context.capacity // 5)
            return {"success": True, "key": entry.key} | ({"evicted_to_evidence": evicted} if evicted else {})

        lasting = given.scope == "persistent" or persistent(
            given.store, given.key, f"{given.tier}.{given.key}"
        )
        return _action(f"{given.store} {given.key}", work, lasting=lasting)

    @tool(
        "store_get",
        "Read an entry by its exact key, or without a key the whole store.",
        _Get,
        deferred="read a note",
    )
    async def store_get(given: _Get, context: ToolContext) -> Action:
        async def work() -> Json:
            if given.key is None:
                return {"entries": [_shown(e, e.store == "whiteboard") for e in stores.entries(given.store)]}
            entry = await stores.get(given.store, given.key)
            return {"found": True, **_shown(entry, True)} if entry else {"found": False}

        return _action(f"{given.store} {given.key or ''}".strip(), work)

    @tool("store_delete", "Delete an entry.", _Delete, deferred="delete a note")
    async def store_delete(given: _Delete, context: ToolContext) -> Action:
        async def work() -> Json:
            return {"deleted": await stores.delete(given.store, given.key)}

        return _action(f"{given.store} {given.key}", work, lasting=persistent(given.store, given.key))

    @tool("store_list", "List a store's keys. A pattern may hold *.", _List, deferred="list notes")
    async def store_list(given: _List, context: ToolContext) -> Action:
        async def work() -> Json:
            return {"entries": [_shown(entry, False) for entry in matching(given)]}

        return _action(f"{given.store} {given.pattern}", work)

    @tool(
        "store_action", "Query the notes, or move their raw tier to evidence.", _Act, deferred="query notes"
    )
    async def store_action(given: _Act, context: ToolContext) -> Action:
        if given.store != "notes":
            raise ToolError("Only notes have actions. Use store_list or store_delete for the whiteboard.")
        if given.action == "cleanup_raw" and not given.confirm:
            raise ToolError("cleanup_raw removes notes, so it needs confirm: true.")

        def raw() -> list[Entry]:
            return [e for e in matching(given) if e.key.startswith("raw.") and not e.protected]

        async def clean_up() -> Json:
            return {"evicted_to_evidence": await stores.evict(raw())}

        async def query() -> Json:
            found = matching(given)
            stats = {"count": len(found), "bytes": sum(entry.size for entry in found)}
            listed = {"entries": [_shown(entry, given.include_values) for entry in found]}
            return listed | ({"stats": stats} if given.include_stats else {})

        if given.action == "query":
            return _action(f"notes query {given.pattern}", query)
        return _action("notes cleanup_raw", clean_up, lasting=any(e.scope == "persistent" for e in raw()))

    return [store_set, store_get, store_delete, store_list, store_action]
