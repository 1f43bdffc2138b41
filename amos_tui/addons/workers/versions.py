"""Changing a worker's file. Each change is a numbered version, and any version can be brought back."""

import asyncio
import re

from amos_tui.addons.workers import trust
from amos_tui.addons.workers.format.file import Worker, load, parse
from amos_tui.addons.workers.format.rewrite import with_member
from amos_tui.addons.workers.prompt import SKILLS_HEADING
from amos_tui.config.files import save_text
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import UsageError
from amos_tui.schema.values import Json
from amos_tui.store import workers
from amos_tui.store.database import Store

RULES_HEADING = "## Learned instructions"


def with_prompt(worker: Worker, prompt: str) -> str:
    return with_member(worker.text, ("blueprint", "systemPrompt"), prompt)


def with_learning(worker: Worker, change: Json) -> str:
    """The file's text with a proposed rule or skill in it."""
    prompt = worker.definition.blueprint.system_prompt
    if "rule" in change:
        return with_prompt(worker, _listed(prompt, RULES_HEADING, [change["rule"]], keep=True))
    skill = change["skill"]
    skills = [
        other for other in worker.raw["blueprint"].get("skills", []) if other["name"] != skill["name"]
    ] + [skill]
    entries = [" ".join(f"{each['name']}: {each['trigger']}".split()) for each in skills]
    return with_member(
        with_prompt(worker, _listed(prompt, SKILLS_HEADING, entries, keep=False)),
        ("blueprint", "skills"),
        skills,
    )


async def save_version(store: Store, worker: Worker, text: str, summary: str) -> int:
    """Write a change that the user has seen to the worker's file, and return its version number.

    The old text becomes a version first, so nothing is lost.
    """
    path = worker.path
    assert path
    changed = parse(text, path)
    if path.is_relative_to(shipped("data").resolve()):
        raise UsageError(f"{path.name} ships with AMOS. Copy {path} to your own folder, and change that.")
    if (await asyncio.to_thread(load, path)).text != worker.text:
        raise UsageError(f"{path} has changed meanwhile, so it is left alone. Try again.")
    agreed, _ = await trust.agreed_text(store, worker)
    await store.write(workers.record_version, worker.key, worker.text, "as opened")
    await asyncio.to_thread(save_text, path, text)
    if agreed and changed.reach == worker.reach:
        await trust.consent(store, changed)
    return await store.write(workers.record_version, worker.key, text, summary)


def _listed(prompt: str, heading: str, entries: list[str], keep: bool) -> str:
    """`prompt` with these entries in the list under `heading`. Whatever follows that list stays."""
    added = "".join(f"\n- {entry}" for entry in entries)
    if not (found := re.search(rf"{re.escape(heading)}((?:\s*\n- .*)*)", prompt)):
        return f"{prompt.rstrip()}\n\n{heading}{added}".lstrip()
    return prompt[: found.end() if keep else found.start(1)] + added + prompt[found.end() :]
