"""/runtime: choosing who runs the loop, and what each can do."""

from amos_tui.addons.runtimes.feature import Runtimes
from amos_tui.commands.registry import Invocation, command, command_guard
from amos_tui.commands.results import Choice, Option, Result, Table, Text
from amos_tui.config.sections.runtimes import OWN
from amos_tui.schema.errors import ConfigError, UsageError

_ITS_WINDOW = "keeps its own context"
_ITS_MODEL = "chooses its own model: set `model` and `effort` in its [runtimes] table"
# Why a command is refused under an external runtime. The longest matching prefix wins; None allows it.
_REFUSALS: dict[tuple[str, ...], str | None] = {
    ("context",): _ITS_WINDOW,
    ("context", "task"): None,
    ("context", "evidence"): None,
    ("compact",): _ITS_WINDOW,
    ("model",): _ITS_MODEL,
    ("connector", "use"): "takes the `connector` in its [runtimes] table",
    ("routing",): _ITS_MODEL,
    ("helpers",): "makes its own model calls",
    ("routine",): "runs its own loop",
    ("preset",): "runs its own loop",
    **{
        (name,): "has its own instructions: /pin adds a note to every prompt"
        for name in ("prompt", "instructions")
    },
    **{(name,): "has its own tools" for name in ("tool", "mcp", "skills", "external")},
    **{("tool", name): None for name in ("allowlist", "blocklist", "permissions", "revoke")},
}


def _guard(call: Invocation) -> None:
    if not (harness := call.bench.feature(Runtimes).harness):
        return
    path = call.command.path
    start = next((path[:length] for length in range(len(path), 0, -1) if path[:length] in _REFUSALS), ())
    if reason := _REFUSALS.get(start):
        raise UsageError(
            f"{call.command.name} is not available, as {harness} {reason}. /runtime use amos goes back."
        )


command_guard(_guard)


@command("runtime", "Choose who runs the agent loop: AMOS, or an external agent", group="Core")
@command("runtime list", "The same as /runtime")
async def runtime(call: Invocation) -> Result:
    runtimes = call.bench.feature(Runtimes)
    options = [
        Option(
            label=name,
            detail=_detail(runtimes, name),
            command=f"/runtime use {name}",
            current=name == runtimes.name,
        )
        for name in runtimes.names()
    ]
    return Choice(
        title="Runtime", options=options, note="Add any ACP agent with `command` in a [runtimes.NAME] table."
    )


def _detail(runtimes: Runtimes, name: str) -> str:
    from amos_tui.addons.runtimes.base import OwnAgent
    from amos_tui.addons.runtimes.drivers.catalogue import missing_extra

    if name == OWN:
        return OwnAgent.summary
    try:
        definition, entry = runtimes.definition(name)
    except ConfigError as error:
        return str(error)
    if install := missing_extra(definition):
        return f"needs {install}"
    return f"ACP: {' '.join(entry.command)}" if definition.name == "acp" else definition.summary


@command(
    "runtime use", "Use a runtime from now on", "NAME", complete=lambda bench: bench.feature(Runtimes).names()
)
async def use(call: Invocation) -> Result:
    from amos_tui.addons.runtimes.drivers.catalogue import require_installed

    runtimes, name = call.bench.feature(Runtimes), call.text
    if not name:
        raise call.misuse()
    if name != OWN:
        require_installed(runtimes.definition(name)[0])
    await runtimes.choose(name)
    more = "" if name == OWN else " It owns the loop and the context. /runtime inspect shows what it can do."
    return Text(text=f"Runtime: {name} ({_detail(runtimes, name)}).{more}", data={"runtime": name})


@command("runtime inspect", "Show what the runtime can do")
async def inspect(call: Invocation) -> Result:
    from amos_tui.harness.driver import CAPABILITIES

    chosen = await call.bench.feature(Runtimes).runtime()
    supports = {capability: chosen.support(capability) for capability in CAPABILITIES}
    return Table(
        title=f"{chosen.name}: {chosen.summary}",
        columns=("Capability", "Support", "Whether it can"),
        rows=[(capability, support, CAPABILITIES[capability]) for capability, support in supports.items()],
        note="Emulated means that AMOS supplies it.",
        data={"runtime": chosen.name, "capabilities": supports},
    )
