"""/routine: listing, checking, running and resuming routines."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from amos_tui.addons.routines.feature import Routines
from amos_tui.agent.spec import RunResult
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.routing.amounts import amount_label, parse_amount
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError
from amos_tui.schema.live import Announcement
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.values import plain
from amos_tui.tasks.edits import MAX_PROOF
from amos_tui.workbench.bench import Workbench

if TYPE_CHECKING:
    from amos_tui.addons.routines.service import RoutineService

_COMPLETE = "The routine is complete, with no output."


def _service(call: Invocation) -> "RoutineService":
    return call.bench.feature(Routines).service()


def _names(bench: Workbench) -> Iterable[str]:
    return bench.feature(Routines).service().catalogue.files()


def _pairs(call: Invocation, words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name in pairs:
            raise call.misuse(f"{name} is given twice." if equals else f"{word} is not NAME=VALUE.")
        pairs[name] = value
    return pairs


def _shown(call: Invocation, result: RunResult) -> Result:
    """Show a completed routine's output as Markdown in the UI. The transcript reports any other ending."""
    if result.status == "done" and call.bench.launch.interactive:
        return Text(text=result.text[:20_000] or _COMPLETE, syntax="markdown")
    if result.status == "done" and not result.text:
        call.bench.channel.publish(Announcement(text=_COMPLETE))
    return result


@command("routine", "Run plans of tool steps and model tasks", aliases="routines", group="Tools")
@command("routine list", "List the routines that you can run", aliases="ls")
async def list_routines(call: Invocation) -> Result:
    service, rows = _service(call), []
    for name, path in sorted((await asyncio.to_thread(service.catalogue.files)).items()):
        try:
            routine = (await service.read(path))[1].routine
        except ConfigError as error:
            rows.append((name, "", f"Broken. {error}"))
        else:
            params = (f"{key}=…" if p.default is None else f"[{key}=…]" for key, p in routine.params.items())
            rows.append((name, " ".join(params), routine.description))
    note = (
        "/routine run NAME starts one, /routine demo shows how one waits, and /help routine lists the rest."
    )
    return Table(title="Routines", columns=("name", "parameters", "description"), rows=rows, note=note)


@command("routine check", "Check a routine file, and show its steps in order", "NAME|FILE", complete=_names)
async def check(call: Invocation) -> Result:
    from amos_tui.addons.routines.template_risks import risks
    from amos_tui.addons.routines.tree import outline

    service = _service(call)
    _, plan, _ = await service.read(service.catalogue.find(call.words(1)[0]))
    warnings = [f"Warning: {warning}" for warning in (*plan.unfillable, *plan.warnings, *risks(plan))]
    verdict = (
        "It will not start while a step's template can have no value." if plan.unfillable else "It is valid."
    )
    note = "\n".join([*warnings, f"{verdict} Nothing ran."])
    return Table(
        title=plan.path.stem,
        columns=("step", "kind", "does"),
        rows=list(outline(plan, plan.routine.steps)),
        note=note,
    )


@command("routine run", "Run a routine", "NAME|FILE [PARAM=VALUE…]", complete=_names)
async def run(call: Invocation) -> Result:
    service, (name, *words) = _service(call), call.words(1, -1)
    return _shown(call, await service.start(service.catalogue.find(name), _pairs(call, words)))


@command("routine demo", "Make one pretend write and one model call, then wait for your confirmation")
async def demo(call: Invocation) -> Result:
    return _shown(call, await _service(call).start(shipped("data", "examples", "routines", "demo.toml"), {}))


@command(
    "routine resume",
    "Go on with the routine, raising its caps if you give any",
    "[calls|tokens|cost|time=AMOUNT…]",
)
async def resume(call: Invocation) -> Result:
    from amos_tui.addons.routines.definition import CAP_NAMES

    given = _pairs(call, call.words(0, -1))
    if unknown := given.keys() - CAP_NAMES:
        raise call.misuse(f"{min(unknown)} is not a cap.")
    caps = {CAP_NAMES[name]: parse_amount(CAP_NAMES[name], amount) for name, amount in given.items()}
    return _shown(call, await _service(call).resume(caps))


@command("routine confirm", "Vouch for what the routine waits for, and go on", "[--output TEXT] [PROOF]")
async def confirm(call: Invocation) -> Result:
    output, proof = None, call.text
    if proof.startswith("--"):
        option, output, *words = call.words(2, -1)
        if option != "--output":
            raise call.misuse()
        proof = " ".join(words)
    if len(proof) > MAX_PROOF:
        raise call.misuse(f"A proof has at most {MAX_PROOF} characters.")
    return _shown(call, await _service(call).confirm(proof, output))


@command("routine retry", "Run again a step that failed, or whose outcome is unknown")
async def retry(call: Invocation) -> Result:
    return _shown(call, await _service(call).retry())


@command(
    "routine skip",
    "Go on without the item that stopped the routine; with all, also any that fails later",
    "[all]",
)
async def skip(call: Invocation) -> Result:
    if call.text not in ("", "all"):
        raise call.misuse()
    return _shown(call, await _service(call).skip(later_ones_too=bool(call.text)))


@command("routine cancel", "End the routine for good")
async def cancel(call: Invocation) -> Result:
    progress = await _service(call).cancel()
    return Text(text=f"The routine {progress.started.name} is cancelled. What it did stays done.")


@command("routine inspect", "Show the routine's steps, verdicts and spend", aliases="status")
async def inspect(call: Invocation) -> Result:
    from amos_tui.addons.routines import flows, tree

    progress = await _service(call).latest()
    steps, spend = tree.rows(progress), progress.spend
    tokens = None if spend.uncounted else spend.input + spend.output
    hint = "" if progress.running else "/routine resume goes on."
    reason = progress.stopped.reason if progress.stopped else hint
    facts = [
        plural(progress.tool_steps, "tool step"),
        "tokens unknown" if tokens is None else plural(tokens, "token"),
        spend.label,
        f"{progress.seconds:.1f} s",
        *(f"cap {amount_label(kind, amount)}" for kind, amount in progress.caps.items()),
    ]
    data = {
        "name": progress.started.name,
        "state": progress.state,
        "verification": progress.step(":verify").verdict,
        "reason": reason or None,
        "steps": [plain(row) for row in steps],
        "skipped": [
            {"step": mark.path.partition(":")[0], "item": mark.item, "reason": mark.detail}
            for mark in progress.all_skipped()
        ],
        "model_calls": spend.calls,
        "tool_steps": progress.tool_steps,
        "tokens": tokens,
        "cost": None if spend.unpriced else spend.cost,
        "seconds": progress.seconds,
        "caps": progress.caps,
    }
    rows = [
        (
            f"{'· ' * r.depth}{r.mark} {r.name}",
            f"{r.status} {r.count}".strip(),
            r.verdict or "",
            one_line(r.detail),
        )
        for r in steps
    ]
    return Table(
        title=tree.headline(progress),
        columns=("step", "status", "verdict", "detail"),
        rows=rows,
        note="\n".join(filter(None, [" · ".join(facts), flows.report(progress, None), reason])),
        data=data,
    )
