"""/context: listing and editing single items of the window."""

from amos_tui.commands.intents import OpenContext
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Table, Text
from amos_tui.context.inventory import ContextRow, window_items
from amos_tui.context.revision import full_text
from amos_tui.context.summary import body_of
from amos_tui.schema.text import short_count
from amos_tui.schema.window import Item
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.switches import ALWAYS_ON, Switches
from amos_tui.workbench.window import edits


def context_rows(bench: Workbench) -> list[ContextRow]:
    """A row for each part of the next request, largest first."""
    items = window_items(bench.session.state.window, bench.spec().budget(bench.session))
    return sorted([*bench.feature(Switches).parts(), *items], key=lambda held: -held.tokens)


def _item(call: Invocation) -> Item:
    return edits.find_item(call.bench, call.words(1)[0])


@command("context items", "List everything in the next request, by size")
async def items(call: Invocation) -> Result:
    found, columns = context_rows(call.bench), ("item", "kind", "tokens", "state", "what")
    rows = [(held.id, held.kind_in_words, held.tokens, held.state_in_words, held.label) for held in found]
    data = [dict(zip(columns, (h.id, h.kind, h.tokens, h.state, h.label), strict=True)) for h in found]
    note = "Sizes are estimates. /context show, keep, drop and restore take an item, or its evidence id."
    return OpenContext(
        headless=Table(title="The next request", columns=columns, rows=rows, note=note, data=data)
    )


@command("context show", "Show an item as the model is sent it", "ITEM")
async def show(call: Invocation) -> Result:
    part = next((part for part in call.bench.feature(Switches).parts() if part.id == call.text), None)
    return Text(text=part.text if part else full_text(_item(call)), syntax="text")


@command("context keep", "Keep an item in the window through every compaction", "ITEM", aliases="pin")
async def pin(call: Invocation) -> Result:
    return Text(text=await edits.pin(call.bench, _item(call), pinned=True))


@command("context release", "Let a kept item be compacted again", "ITEM|all", aliases="unpin")
async def unpin(call: Invocation) -> Result:
    if call.text.lower() == "all":
        return Text(text=await edits.unpin_all(call.bench))
    return Text(text=await edits.pin(call.bench, _item(call), pinned=False))


@command("context drop", "Move an item to evidence, and leave a stub", "ITEM")
async def drop(call: Invocation) -> Result:
    return Text(text=await edits.drop(call.bench, _item(call)))


@command("context restore", "Bring a shortened or dropped item back, and keep it", "ITEM")
async def restore(call: Invocation) -> Result:
    return Text(text=await edits.restore(call.bench, _item(call)))


@command("context summary", "Show the latest summary, or replace its text", "[TEXT]")
async def summary(call: Invocation) -> Result:
    item = edits.latest_summary(call.bench)
    if not call.text:
        return Text(text=item.message.text if item.message.native else body_of(item))
    return Text(text=await edits.edit_summary(call.bench, item, call.words_then_text(0)[1]))


@command("context switch", "Leave an instruction file or a tool source out of this session", "[NAME on|off]")
async def switch(call: Invocation) -> Result:
    switches = call.bench.feature(Switches)
    if call.text:
        name, _, position = call.text.rpartition(" ")
        if not name or position.lower() not in ("on", "off"):
            raise call.misuse()
        return Text(text=await switches.switch(name.strip().strip("\"'"), on=position.lower() == "on"))
    options = [
        Option(
            label=part.id,
            detail=f"{'on' if on else 'off'}, about {short_count(switches.off.get(part.id, part.tokens))} tokens",
            command=f"/context switch {part.id} {'off' if on else 'on'}",
            current=on,
        )
        for part in switches.parts()
        for on in [part.state != "off"]
        if part.id not in ALWAYS_ON
    ]
    nothing = "There is nothing to switch: no instruction file, prompt or further tool source is loaded."
    return Choice(title="Parts of this session's context", options=options, note="" if options else nothing)
