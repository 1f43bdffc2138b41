"""/agent: making and changing a worker's file. Every change is shown first, and can be reverted."""

import asyncio
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from amos_tui.addons.workers import saved
from amos_tui.addons.workers.commands.running import named_worker, worker_files
from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Several, Text
from amos_tui.config.files import save_text
from amos_tui.config.prompts import load_prompt
from amos_tui.config.sections.general import General
from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.schema.errors import UsageError
from amos_tui.schema.ports import Question
from amos_tui.schema.text import local_time

if TYPE_CHECKING:
    from amos_tui.addons.workers.format.file import Worker


async def _saved(call: Invocation, worker: "Worker", text: str, summary: str) -> Result:
    from amos_tui.addons.workers.format.rewrite import difference
    from amos_tui.addons.workers.versions import save_version

    number = await save_version(call.bench.store, worker, text, summary)
    said = f"Saved as version {number}: {summary}. It applies from the next /agent run, and /agent versions reverts it."
    return Several(parts=[Text(text=difference(worker.text, text), syntax="diff"), Text(text=said)])


@command("agent new", "Write a starter worker, to edit", "[FILE]")
async def new(call: Invocation) -> Result:
    from amos_tui.addons.workers.starter import DEFAULT_NAME, write_starter

    given = call.bench.workspace.resolve("".join(call.words(0, 1)) or DEFAULT_NAME)
    shown = quote(call.bench.workspace.show(await asyncio.to_thread(write_starter, given)))
    return Text(text=f"Wrote {shown}. Edit its systemPrompt, and then try it: /agent run {shown}")


@command("agent save", "Save the current model, prompt and tools as a worker", "FILE [DESCRIPTION]")
async def save(call: Invocation) -> Result:
    from amos_tui.addons.workers.export import exported, name_for, with_extension

    bench = call.bench
    given, *description = call.split_yes()[0].words(1, -1)
    path = bench.workspace.resolve(str(with_extension(Path(given))))
    prompt = load_prompt(bench.folders.config, bench.settings.get(General).prompt or "default")
    name = name_for(path)
    tools = bench.all_tools().keys() - set(bench.settings.get(ToolSettings).disabled)
    target = await asyncio.to_thread(bench.connectors.active)
    text = exported(
        name,
        " ".join(description) or prompt.description or name,
        prompt.text,
        target,
        tools,
        bench.secrets,
        bench.workspace.root,
    )
    if path.exists() and not await call.confirm(f"Replace {path}?"):
        return Text(text="Nothing changed.")
    await asyncio.to_thread(save_text, path, text)
    said = f"Saved {path}. This is all of it: no key, note, instruction file or conversation is in it."
    return Several(parts=[Text(text=text, syntax="json"), Text(text=said)])


@command(
    "agent edit",
    "Change a worker's prompt, and nothing else in its file",
    "FILE [PROMPT]",
    complete=worker_files,
)
async def edit(call: Invocation) -> Result:
    from amos_tui.addons.workers.versions import with_prompt

    try:
        (given,), prompt = call.words_then_text(1)
    except UsageError:
        given, prompt = "".join(call.words(0, 1)), ""
    worker = await named_worker(call, given)
    old, hint = worker.definition.blueprint.system_prompt, "Give the new prompt after the file."
    question = Question(text=f"The prompt of {worker.title}", default=old, multiline=True, headless_hint=hint)
    if (new := prompt or await call.bench.interaction.ask(question)) in (None, old):
        return Text(text="Nothing changed.")
    if call.bench.secrets.mask(new or "") != new:
        raise UsageError(
            "That prompt holds one of your secrets, and the file is for sharing. Nothing changed."
        )
    return await _saved(call, worker, with_prompt(worker, new or ""), "the prompt was edited")


@command(
    "agent review", "Accept or reject what a worker has learned", "[FILE] [--yes]", complete=worker_files
)
async def review(call: Invocation) -> Result:
    from amos_tui.addons.workers.format.rewrite import difference
    from amos_tui.addons.workers.versions import with_learning

    (plain, yes), store = call.split_yes(), call.bench.store
    worker, parts = await named_worker(call, "".join(plain.words(0, 1))), list[Result]()
    for name, change in (await saved.entries(store, worker.key, "proposal")).items():
        worker = await named_worker(call, str(worker.path))
        text = with_learning(worker, change)
        question = Question(
            text=f"{worker.title} proposes {name}. It would become part of the file, for anyone you send it to.",
            detail=difference(worker.text, text),
            options=("Later", "Accept", "Reject"),
            free_text=False,
            headless_hint="Add --yes to accept all that it proposes.",
        )
        answer = "Accept" if yes else await call.bench.interaction.ask(question)
        if answer == "Accept":
            parts.append(await _saved(call, worker, text, f"it learned {name}"))
        else:
            parts.append(Text(text=f"{'Rejected' if answer == 'Reject' else 'Left for later:'} {name}."))
        if answer in ("Accept", "Reject"):
            await saved.remove_entry(store, worker.key, "proposal", name)
    return Several(parts=parts) if parts else Text(text=f"{worker.title} has proposed nothing.")


@command("agent versions", "List a worker's versions, and go back to one", "[FILE]", complete=worker_files)
async def versions(call: Invocation) -> Result:
    worker = await named_worker(call, "".join(call.words(0, 1)))
    options = [
        Option(
            label=f"version {version.number}",
            detail=f"{local_time(version.at)} · {version.summary}",
            command=f"/agent revert {quote(str(worker.path))} {version.number}",
            current=version.text == worker.text,
        )
        for version in await saved.versions(call.bench.store, worker.key)
    ]
    return Choice(
        title=f"Versions of {worker.title}", options=options, note="" if options else "It has none yet."
    )


@command(
    "agent revert",
    "Make an earlier version of a worker the current one",
    "FILE N [--yes]",
    complete=worker_files,
)
async def revert(call: Invocation) -> Result:
    from amos_tui.addons.workers.format.rewrite import difference

    given, number = call.split_yes()[0].words(2)
    worker = await named_worker(call, given)
    if (text := await saved.version_text(call.bench.store, worker.key, call.number(number, 1))) is None:
        raise UsageError(f"{worker.title} has no version {number}. See /agent versions.")
    if text == worker.text or not await call.confirm(
        f"Go back to version {number}?", difference(worker.text, text)
    ):
        return Text(text="Nothing changed.")
    return await _saved(call, worker, text, f"back to version {number}")
