"""/context: choosing a strategy, and making room now."""

from typing import cast, get_args

from amos_tui.commands.intents import OpenContext
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Several, Table, Text
from amos_tui.config.sections.context import ContextSettings, Strategy
from amos_tui.context.inventory import label_of
from amos_tui.context.revision import Revision
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.events.context import CompactionReport
from amos_tui.schema.text import plural, short_count
from amos_tui.schema.values import plain
from amos_tui.session.queries import latest_events
from amos_tui.workbench.features.context import Context
from amos_tui.workbench.features.helpers import Helpers
from amos_tui.workbench.window import edits
from amos_tui.workbench.window.strategies import Reach

STRATEGIES: dict[Strategy, str] = {
    "algorithmic": "old output moves to evidence when that saves money; no model call",
    "observation-masking": "older results become receipts at the threshold; no model call",
    "structured-summary": "the compactor, else the main model, summarises older work",
    "context-compaction": "what /context policy says",
}
_SKIPS = {
    "disabled": "the policy has that switched off",
    "not_selected": "that part was not asked for",
    "not_needed": "the window is below its threshold",
    "empty": "nothing is old or large enough",
    "protected": "what is left is recent or kept",
    "no_reduction": "it would have been no smaller",
}
ROLLOVER_TURNS, HELPER_TURNS = 8, 2


def _describe(report: CompactionReport) -> str:
    if report.skipped:
        return f"Nothing was compacted, since {_SKIPS[report.skipped]}."
    sentences = [
        f"Compacted from about {report.before:,} to {report.after:,} tokens.",
        "A model was asked for a summary." * report.helper_requested,
        f"What left the window is saved as {', '.join(report.sources)}." if report.sources else "",
        f"Old results were shortened instead: {report.fallback}" if report.fallback else "",
    ]
    return " ".join(filter(None, sentences))


def _reported(report: CompactionReport | None) -> Result:
    if report is None:
        return Text(text="Stopped. The history is as it was.")
    status = "skipped" if report.skipped else "compacted"
    return Text(text=_describe(report), data={"status": status, **plain(report)})


def _save(call: Invocation, changes: dict[str, object]) -> None:
    call.bench.runs.require_idle("change the strategy")
    call.bench.save_settings({f"context.{name}": setting for name, setting in changes.items()})
    if (chosen := call.bench.feature(Context).strategy) != changes["strategy"]:
        raise ConfigError(f"Saved, but this project's .amos/config.toml sets {chosen}, and outranks it here.")


@command("context strategy", "Choose how the window is made to fit", "[NAME]", complete=lambda _: STRATEGIES)
async def strategy(call: Invocation) -> Result:
    bench, name = call.bench, call.text.lower()
    context = bench.feature(Context)
    if not name:
        options = [
            Option(label=n, detail=d, command=f"/context strategy {n}", current=n == context.strategy)
            for n, d in STRATEGIES.items()
        ]
        last = await latest_events(bench.store, bench.session.id, (CompactionReport,), 1)
        reports = [_reported(cast(CompactionReport, entry.event)) for entry in last]
        choice = Choice(title="Compaction strategy", options=options)
        return Several(parts=[*reports, choice]) if reports else choice
    if name not in STRATEGIES:
        raise call.misuse(f"The strategies are {', '.join(STRATEGIES)}.")
    if name != "context-compaction":
        context.refuse_if_native("change the strategy")
    elif not bench.settings.is_set("context.history"):
        raise UsageError(
            "That strategy follows a policy. Set one first, such as /context policy auto native."
        )
    _save(call, {"strategy": name})
    return Text(text=f"Strategy: {name} ({STRATEGIES[name]}).", data={"strategy": name})


@command(
    "context policy", "Set what context-compaction reduces, and choose it", "[auto|off native|off [manual]]"
)
async def policy(call: Invocation) -> Result:
    bench = call.bench
    if words := [word.lower() for word in call.words(0, 3)]:
        plugins, history, manual = [*words, "", ""][:3]
        if plugins not in ("auto", "off") or history not in ("native", "off") or manual not in ("", "manual"):
            raise call.misuse()
        if history == "native":
            from amos_tui.agent.native import require_support

            require_support(bench.spec().route.target)
        _save(
            call,
            {
                "strategy": "context-compaction",
                "plugins": plugins,
                "history": history,
                "automatic": not manual,
            },
        )
    saved, active = (
        bench.settings.get(ContextSettings),
        bench.feature(Context).strategy == "context-compaction",
    )
    text = (
        f"Policy: whiteboard and notes {saved.plugins}, history {saved.history}, "
        f"{'automatic' if saved.automatic else 'only by /context compact'}."
    ) + ("" if active else " It is not in force: another strategy is chosen.")
    return Text(
        text=text, data=saved.model_dump(include={"plugins", "history", "automatic"}) | {"active": active}
    )


@command(
    "compact",
    "Make room in the window now, perhaps in a summary with your focus",
    "[FOCUS]",
    group="Context & Session",
)
@command("context compact", "Make room now", "[all|plugins|history]", complete=lambda _: get_args(Reach))
async def compact(call: Invocation) -> Result:
    context = call.bench.feature(Context)
    if (reach := call.text.lower() or "all") in get_args(Reach):
        return _reported(await context.compact_now(cast(Reach, reach)))
    if call.command.path != ("compact",):
        raise call.misuse()
    return _reported(await context.summarise_now(call.text))


def preview_note(revision: Revision, by_model: bool) -> str:
    if not revision.touched:
        return "Nothing is old or large enough to compact."
    return (
        f"{plural(len(revision.touched), 'item')} would move to evidence: about {short_count(revision.before)} → "
        f"{short_count(revision.total)} tokens{', plus what the model writes' if by_model else ''}."
    )


@command("context preview", "Show what /context compact would do")
async def preview(call: Invocation) -> Result:
    revision, by_model = call.bench.feature(Context).compaction().preview()
    sizes = revision.window.sizes
    rows = [
        (item.id, item.kind, sizes[item.id], revision.size(item), label_of(item)) for item in revision.touched
    ]
    columns = ("item", "kind", "before", "after", "what")
    table = Table(title="Preview", columns=columns, rows=rows, note=preview_note(revision, by_model))
    return OpenContext(at="preview", headless=table)


@command(
    "uncompact", "Reverse the last compaction, or your last edit of the window", group="Context & Session"
)
@command("context undo", "The same as /uncompact")
async def undo(call: Invocation) -> Result:
    return Text(text=await edits.undo(call.bench, call.bench.feature(Context)))


@command("context rollover", "Replace all but the last turns by a brief that a model writes", "[TURNS]")
async def rollover(call: Invocation) -> Result:
    turns = next((call.number(word, 1, 1000) for word in call.words(0, 1)), ROLLOVER_TURNS)
    return _reported(await call.bench.feature(Context).roll_over(turns))


@command("helpers compact", "Have the compactor summarise all but the last two turns")
async def helpers_compact(call: Invocation) -> Result:
    if not call.bench.feature(Helpers).chosen("compactor"):
        raise ConfigError(
            "No compactor is set. Choose one with /helpers set compactor CONNECTOR MODEL, "
            f"or have the main model do it with /context rollover {HELPER_TURNS}."
        )
    return _reported(await call.bench.feature(Context).roll_over(HELPER_TURNS))
