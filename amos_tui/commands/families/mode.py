"""/mode and /plan."""

from typing import cast, get_args

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Text
from amos_tui.schema.drafts import typed
from amos_tui.schema.ports import Mode
from amos_tui.workbench.attachments import prompt_from

MEANINGS: dict[Mode, str] = {
    "plan": "read only",
    "ask": "ask before changes",
    "edit": "edit freely, run commands in the sandbox, ask to leave it",
    "auto": "run everything that isn't blocked",
}


def _switch(call: Invocation, mode: Mode) -> Result:
    call.bench.set_mode(mode)
    lasting = "" if call.bench.launch.interactive else " It lasts for this launch: scripts pass --mode."
    problem = call.bench.confiner.problem
    asks = f" There is no sandbox, so commands ask. {problem}" if mode == "edit" and problem else ""
    return Text(text=f"Mode: {mode} ({MEANINGS[mode]}).{lasting}{asks}", data={"mode": mode})


@command(
    "mode",
    "Choose what runs without asking",
    "[plan|ask|edit|auto]",
    group="Core",
    complete=lambda _: MEANINGS,
)
async def mode(call: Invocation) -> Result:
    if not call.text:
        current = call.bench.permissions.mode
        options = [
            Option(label=m, detail=d, command=f"/mode {m}", current=m == current) for m, d in MEANINGS.items()
        ]
        return Choice(title="Permission mode", options=options)
    if call.text.lower() not in get_args(Mode):
        raise call.misuse()
    return _switch(call, cast(Mode, call.text.lower()))


@command(
    "plan",
    "Have a task planned, or show whether plan mode is on",
    "[TEXT]",
    aliases="planning",
    group="Core",
    takes_prose=True,
)
@command("plan status", "Show whether plan mode is on")
async def plan(call: Invocation) -> Result:
    if call.text:
        call.bench.runs.require_idle("start a plan")
        prompt = await prompt_from(call.bench, typed(call.text))
        call.bench.set_mode("plan")
        return await call.bench.runs.send(prompt)
    mode = call.bench.permissions.mode
    return Text(
        text=f"Plan mode is {'on' if mode == 'plan' else 'off'}. Switch it with /plan on or /plan off."
    )


@command("plan on", "Allow reading only", aliases="enable")
async def plan_on(call: Invocation) -> Result:
    return _switch(call, "plan")


@command("plan off", "Go back to the usual mode", aliases="disable")
async def plan_off(call: Invocation) -> Result:
    return _switch(call, call.bench.working_mode)


@command("plan toggle", "Switch plan mode on or off")
async def plan_toggle(call: Invocation) -> Result:
    if call.bench.permissions.mode == "plan":
        return await plan_off(call)
    return await plan_on(call)
