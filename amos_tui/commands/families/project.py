"""/trust, /instructions and /skills."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from amos_tui.commands.families.custom import built_in_names, send_prompt
from amos_tui.commands.registry import Command, Invocation, command, command_source
from amos_tui.commands.results import Result, Table, Text
from amos_tui.project.consent import change, role
from amos_tui.project.skills import Skill, body_of
from amos_tui.schema.errors import UsageError
from amos_tui.schema.messages import Attachment, Prompt
from amos_tui.schema.text import one_line
from amos_tui.schema.tokens import estimate_text
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.custom_commands import CustomCommands
from amos_tui.workbench.features.instruction_files import InstructionFiles
from amos_tui.workbench.features.skills import PART, Skills
from amos_tui.workbench.features.switches import Switches
from amos_tui.workbench.features.trust import Trust

_NOTHING_TO_TRUST = "Nothing in this project can run code or redirect requests, so there is nothing to trust."


@command("trust", "Show which of the project's settings and code are in use", group="Tools")
async def trust_status(call: Invocation) -> Result:
    trust = call.bench.feature(Trust)
    await trust.look()
    found, approved = trust.found, trust.approved.digests if trust.approved else {}
    states = {"unchanged": "✓ trusted", "new": "○ ignored", "changed": "! changed", "removed": "! removed"}
    rows = [
        (name, role(found, name), states[change(name, found, approved)]) for name in found.digests | approved
    ]
    note = "/trust revoke withdraws it." if trust.trusted else "/trust review shows them, and asks."
    data = {
        "project": str(found.root),
        "trusted": trust.trusted,
        "files": {row[0]: row[2][2:] for row in rows},
    }
    return Table(
        title=f"Trust in {found.root}",
        columns=("file", "holds", "state"),
        rows=rows,
        note=note if rows else _NOTHING_TO_TRUST,
        data=data,
    )


@command("trust review", "Show what the project would run, and ask whether to trust it", "[--yes]")
async def trust_review(call: Invocation) -> Result:
    call, agreed = call.split_yes()
    call.words(0)
    call.bench.runs.require_idle("review the project")
    trust = call.bench.feature(Trust)
    if not (agreed or call.bench.launch.interactive):
        agreed = await call.confirm("Trust this project?")
    await trust.review(again=True, agreed=agreed)
    if not trust.found.digests:
        return Text(text=_NOTHING_TO_TRUST)
    return Text(
        text="The project is trusted, until any of these files changes."
        if trust.trusted
        else "Nothing changed."
    )


@command("trust revoke", "Stop using the project's settings and code")
async def trust_revoke(call: Invocation) -> Result:
    call.bench.runs.require_idle("revoke trust")
    await call.bench.feature(Trust).revoke()
    return Text(text="The project is not trusted any more.")


def _files(bench: Workbench) -> list[str]:
    return list(bench.feature(InstructionFiles).texts)


@command("instructions", "List the AGENTS.md files in force, with their cost", group="Context & Session")
async def list_instructions(call: Invocation) -> Result:
    files = call.bench.feature(InstructionFiles)
    await files.refresh()
    rows = [
        (n, estimate_text(text), "off" if n in call.bench.feature(Switches).off else "on")
        for n, text in files.texts.items()
    ]
    note = (
        "/instructions off leaves them out." if rows else "There is no AGENTS.md or CLAUDE.md here or above."
    )
    return Table(title="Instruction files", columns=("file", "tokens", "state"), rows=rows, note=note)


@command("instructions on", "Follow a file again, or all of them", "[FILE]", complete=_files)
@command("instructions off", "Leave out a file, or all of them, for this session", "[FILE]", complete=_files)
async def switch_instructions(call: Invocation) -> Result:
    files = call.bench.feature(InstructionFiles)
    wanted = call.text.strip("\"'").lower()
    if not (chosen := {name: text for name, text in files.texts.items() if wanted in ("", name.lower())}):
        raise UsageError(
            f"There is no {call.text or 'instruction file'} to switch. /instructions lists them."
        )
    return Text(
        text="\n".join([await _switch(call, name, estimate_text(text)) for name, text in chosen.items()])
    )


def _skill_names(bench: Workbench) -> list[str]:
    return list(bench.feature(Skills).skills)


@command("skills", "List the skills", aliases="skill", group="Tools")
@command("skills list", "The same as /skills", aliases="ls reload")
async def list_skills(call: Invocation) -> Result:
    skills = call.bench.feature(Skills)
    await skills.refresh()
    rows = [
        (
            name,
            "on" if skill.for_model and PART not in call.bench.feature(Switches).off else "by command",
            "project" if skill.within else "yours",
            one_line(skill.description, 160),
        )
        for name, skill in skills.skills.items()
    ]
    note = (
        "The model loads one when it fits. /skills use NAME TEXT sends one with a prompt."
        if rows
        else "There are no skills. One is a folder with a SKILL.md, in .agents/skills or .claude/skills."
    )
    return Table(title="Skills", columns=("skill", "state", "from", "description"), rows=rows, note=note)


@command("skills show", "Show a skill's instructions", "NAME", aliases="view", complete=_skill_names)
async def show_skill(call: Invocation) -> Result:
    _, body = await _read_skill(call, call.words(1)[0])
    return Text(text=call.bench.session.clean_text(body), syntax="markdown")


@command("skills use", "Send a prompt with a skill's instructions", "NAME [TEXT]", complete=_skill_names)
async def use_skill(call: Invocation) -> Result:
    if not call.text:
        raise call.misuse()
    whole = call.text in _skill_names(call.bench) or len(call.text.split()) == 1
    (name,), text = ([call.text], "") if whole else call.words_then_text(1)
    return await _send_skill(name, replace(call, text=text))


@command("skills on", "Offer the skills to the model again")
@command("skills off", "Keep the skills from the model, for this session")
async def switch_skills(call: Invocation) -> Result:
    skills = call.bench.feature(Skills).skills.values()
    return Text(text=await _switch(call, PART, sum(estimate_text(skill.description) for skill in skills)))


def _skills_as_commands(bench: Workbench) -> Iterator[Command]:
    skills = bench.feature(Skills).skills
    taken = built_in_names() | bench.feature(CustomCommands).commands.keys() if skills else set()
    for name, skill in skills.items():
        if name.lower() not in taken and re.fullmatch(r"\w[\w.:-]*", name):
            summary = one_line(skill.description, 80)
            yield Command(
                path=(name.lower(),), summary=summary, usage="[TEXT]", handler=partial(_send_skill, name)
            )


async def _send_skill(name: str, call: Invocation) -> Result:
    skill, body = await _read_skill(call, name)
    attached = Attachment(name=f"skill {skill.name}", text=body.replace("$ARGUMENTS", call.text))
    return await send_prompt(
        call.bench, Prompt(text=call.text or f"Use the skill {name}.", attachments=(attached,))
    )


command_source(_skills_as_commands)


async def _read_skill(call: Invocation, name: str) -> tuple[Skill, str]:
    skills = call.bench.feature(Skills)
    await skills.refresh()
    if name not in skills.skills:
        raise UsageError(f"There is no skill {name}. /skills lists them.")
    return skills.skills[name], await asyncio.to_thread(body_of, skills.skills[name], call.bench.workspace)


async def _switch(call: Invocation, part: str, tokens: int) -> str:
    return await call.bench.feature(Switches).record(part, tokens, on=call.command.path[-1] == "on")
