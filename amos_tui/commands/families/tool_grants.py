"""/tool: what runs without asking, and what never runs."""

import re
from dataclasses import replace
from typing import cast

from amos_tui.commands.families.tool import every_tool, find_tool, tool_names
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Result, Table, Text
from amos_tui.schema.errors import UsageError
from amos_tui.schema.live import Changed
from amos_tui.tools.permissions import RuleList, check_grant
from amos_tui.tools.tool import Tool
from amos_tui.workbench.bench import Workbench

# These built-in tools are judged by what a call touches, so there is no grant for all their calls.
_JUDGED_BY = {
    "bash": "command:PREFIX",
    "web_fetch": "host:NAME",
    "web_scrape": "host:NAME",
    "web_search": "host:NAME",
    **dict.fromkeys(("read_file", "glob", "grep", "list_directory"), "read:PATH"),
    **dict.fromkeys(("write_file", "edit_file", "apply_patch"), "write:PATH"),
}
_HOW_TO_CHANGE = (
    "/tool allowlist add NAME stops asking about a tool, and /tool blocklist add NAME refuses it.\n"
    "Both also take a rule, such as 'command:git push', and have a remove. /mode changes the mode."
)
_LISTS: tuple[RuleList, ...] = ("allowlist", "blocklist")


def _form(tool: Tool) -> str | None:
    return _JUDGED_BY.get(tool.name) if tool.source == "built-in" else None


def _grant_for(bench: Workbench, tool: Tool) -> str | None:
    """The grant that a tool's name stands for."""
    form = _form(tool)
    if form == "write:PATH":
        return f"write:{bench.workspace.root}"
    return None if tool.source == "built-in" else f"tool:{tool.source}/{tool.name}"


async def _rules(call: Invocation) -> tuple[str, str | None]:
    """The command's argument in two forms: as a blocklist rule, and as a grant if it has one."""
    bench, (_, given) = call.bench, call.words_then_text(0)
    kind, colon, subject = given.partition(":")
    if not colon:
        return given, _grant_for(bench, await find_tool(bench, given))
    check_grant(given)
    is_path = kind in ("read", "write") and not re.search(r"[*?]", subject)
    rule = f"{kind}:{bench.workspace.resolve(subject.strip()) if is_path else subject.strip()}"
    return rule, rule


async def _grant(call: Invocation) -> tuple[str, str]:
    named, grant = await _rules(call)
    if not grant and named not in _JUDGED_BY:
        raise UsageError(f"{named} has no lasting grant: it runs unasked, or the mode decides.")
    if not grant:
        raise UsageError(
            f"{named} is judged call by call, so it cannot be allowed whole. "
            f"Name what it may touch: {call.command.name} {_JUDGED_BY[named]}"
        )
    return named, grant


def _saved(bench: Workbench, text: str) -> Result:
    bench.channel.publish(Changed(topic="settings"))
    return Text(text=text)


def _in_force(bench: Workbench, name: RuleList) -> list[str]:
    return bench.permissions.in_force(name, bench.workspace.root)


def _own(bench: Workbench, name: RuleList) -> list[str]:
    saved = bench.permissions.saved(bench.workspace.root)
    return saved[name] + saved["project"] * (name == "allowlist")


def _list_of(call: Invocation) -> RuleList:
    return cast(RuleList, call.command.path[1])


@command("tool approve", "Allow a tool or a grant for this session", "NAME|GRANT", complete=tool_names)
async def approve(call: Invocation) -> Result:
    bench, (named, grant) = call.bench, await _grant(call)
    if blocked := {named, grant} & {*_in_force(bench, "blocklist")}:
        raise UsageError(
            f"The blocklist beats every approval. First run /tool blocklist remove {min(blocked)}"
        )
    bench.permissions.session_grants.add(grant)
    lasting = (
        "" if bench.launch.interactive else " It lasts for this launch: scripts use /tool allowlist add."
    )
    return Text(text=f"Allowed for this session: {grant}.{lasting}")


@command("tool revoke", "Withdraw this session's approval", "NAME|GRANT", complete=tool_names)
async def revoke(call: Invocation) -> Result:
    bench, (named, grant) = call.bench, await _rules(call)
    tool = bench.all_tools().get(named)

    def meant(rules: list[str]) -> list[str]:
        return [rule for rule in rules if (_bears_on(rule, tool) if tool else rule == grant)]

    withdrawn = meant(sorted(bench.permissions.session_grants))
    bench.permissions.session_grants.difference_update(withdrawn)
    text = f"Withdrawn: {', '.join(withdrawn)}." if withdrawn else f"{named} has no approval in this session."
    if saved := meant(_in_force(bench, "allowlist")):
        text += f" The allowlist still has {', '.join(saved)}: see /tool allowlist remove."
    return Text(text=text)


def _bears_on(rule: str, tool: Tool) -> bool:
    if rule in (tool.name, f"tool:{tool.name}", f"tool:{tool.source}/{tool.name}"):
        return True
    return (form := _form(tool)) is not None and rule.partition(":")[0] == form.partition(":")[0]


@command(
    "permissions",
    "Show what is allowed, asked about and refused",
    "[NAME]",
    group="Tools",
    complete=tool_names,
)
@command(
    "tool permissions",
    "Show the grants and blocks in force",
    "[NAME]",
    aliases="perms perm",
    complete=tool_names,
)
async def permissions(call: Invocation) -> Result:
    bench = call.bench
    tool = await find_tool(bench, call.words(1)[0]) if call.text else None
    rules = {name: _in_force(bench, name) for name in _LISTS} | {
        "session": sorted(bench.permissions.session_grants)
    }
    shown = {name: [r for r in found if not tool or _bears_on(r, tool)] for name, found in rules.items()}
    imported = {
        name: list(dict.fromkeys(rule.origin for rule in found if not tool or _bears_on(rule, tool)))
        for name, found in vars(bench.permissions.imported).items()
        if found
    }
    rows = [
        ("mode", bench.permissions.mode),
        *((name, ", ".join(found) or "empty") for name, found in shown.items()),
        *((name, origin) for name, origins in imported.items() for origin in origins),
    ]
    form = tool and (_form(tool) or _grant_for(bench, tool))
    note = f"Its grants look like {form}.\n{_HOW_TO_CHANGE}" if form else _HOW_TO_CHANGE
    title = f"Permissions of {tool.name}" if tool else "Permissions"
    return Table(
        title=title,
        columns=("", ""),
        rows=rows,
        note=note,
        data={"mode": bench.permissions.mode, **shown, **imported},
    )


@command("tool allowlist", "Show the grants that never ask", aliases="allow")
@command("tool allowlist list", "The same as /tool allowlist", aliases="ls")
@command("tool blocklist", "Show what is refused in every mode", aliases="block")
@command("tool blocklist list", "The same as /tool blocklist", aliases="ls")
async def show_list(call: Invocation) -> Result:
    name = _list_of(call)
    saved = call.bench.permissions.saved(call.bench.workspace.root)
    sources = dict.fromkeys(saved["project"], "yours, in this project") | dict.fromkeys(saved[name], "yours")
    rows = [(rule, sources.get(rule, "project")) for rule in _in_force(call.bench, name)]
    note = (
        ""
        if rows
        else f"The {name} is empty. /tool {name} add takes a tool's name, or a rule such as command:make."
    )
    return Table(title=name.title(), columns=("rule", "from"), rows=rows, note=note)


@command(
    "tool allowlist add",
    "Never ask about a tool or a grant in this project",
    "[--everywhere] NAME|GRANT",
    complete=tool_names,
)
async def allow(call: Invocation) -> Result:
    rest = call.text.removeprefix("--everywhere ")
    bench, (named, grant) = call.bench, await _grant(replace(call, text=rest))
    bench.permissions.remember(
        "project" if rest == call.text else "allowlist", (grant,), bench.workspace.root
    )
    bench.permissions.forget("blocklist", (named,), bench.workspace.root)
    still = {named, grant} & {*_in_force(bench, "blocklist")}
    caveat = " The project still blocks it." if still else ""
    return _saved(
        bench,
        f"Added {grant} to the allowlist, for {'this' if rest == call.text else 'every'} project.{caveat}",
    )


@command("tool blocklist add", "Always refuse a tool or a rule", "NAME|RULE", complete=tool_names)
async def block(call: Invocation) -> Result:
    bench, (named, grant) = call.bench, await _rules(call)
    bench.permissions.remember("blocklist", (named,), bench.workspace.root)
    bench.permissions.forget("allowlist", (grant or named,), bench.workspace.root)
    return _saved(bench, f"Added {named} to the blocklist.")


@command(
    "tool allowlist remove",
    "Take a grant off it",
    "NAME|GRANT",
    aliases="rm",
    complete=lambda b: _in_force(b, "allowlist"),
)
@command(
    "tool blocklist remove",
    "Take a rule off it",
    "NAME|RULE",
    aliases="rm",
    complete=lambda b: _in_force(b, "blocklist"),
)
async def remove(call: Invocation) -> Result:
    bench, name, (_, given) = call.bench, _list_of(call), call.words_then_text(0)
    own = _own(bench, name)
    known = given in own or (":" not in given and given not in await every_tool(bench))
    meant = (given,) if known else await _rules(call)
    if not (found := tuple(rule for rule in own if rule in meant)):
        raise UsageError(f"Your {name} does not have {given}. /tool {name} shows it.")
    bench.permissions.forget(name, found, bench.workspace.root)
    return _saved(bench, f"Removed {', '.join(found)} from the {name}.")


@command("tool allowlist clear", "Empty it")
@command("tool blocklist clear", "Empty it")
async def clear(call: Invocation) -> Result:
    bench, name = call.bench, _list_of(call)
    own = _own(bench, name)
    bench.permissions.forget(name, own, bench.workspace.root)
    return _saved(bench, f"Your {name} is empty." + (f" It had: {', '.join(own)}." if own else ""))
