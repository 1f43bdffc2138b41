"""Tools by which a worker learns. They only propose: the file changes when the user accepts."""

import re

from pydantic import AliasChoices, Field

from amos_tui.addons.workers.tools.context import WorkerToolContext, private
from amos_tui.addons.workers.tools.knowledge import keep
from amos_tui.schema.values import Json
from amos_tui.store import workers
from amos_tui.tools.tool import Arguments

MOST_SKILLS = 60
_PROPOSED = {
    "status": "proposed",
    "message": "It takes effect once the user accepts it.",
    "notice": "Proposed as a new version. /agent review shows the change.",
}


class Rule(Arguments):
    rule: str = Field(min_length=1, max_length=1000, validation_alias=AliasChoices("rule", "instruction"))


class Named(Arguments):
    name: str = Field(pattern=r"\w")


class Recipe(Named):
    trigger: str = Field(max_length=200, description="When to use it")
    recipe: str = Field(min_length=1, max_length=4000)


@private("update_instructions", "Add one short, lasting rule to your own instructions.", Rule, "write")
async def update_instructions(given: Rule, worker_context: WorkerToolContext) -> Json:
    rule = " ".join(given.rule.split())
    await keep(worker_context, "proposal", f"the rule “{rule}”", {"rule": rule})
    return dict(_PROPOSED)


@private(
    "save_skill", "Keep a recipe that worked, for later runs. The same name replaces it.", Recipe, "write"
)
async def save_skill(given: Recipe, worker_context: WorkerToolContext) -> Json:
    name, definition = _plain(given.name), worker_context.worker.definition
    others = [skill for skill in definition.blueprint.skills if skill.name != name]
    if len(others) >= MOST_SKILLS:
        return {"error": f"There are {MOST_SKILLS} skills already."}
    if any(capsule.name.strip() == name for capsule in definition.capability_capsules):
        return {"error": f"{name} belongs to a capsule. Choose another name."}
    await keep(
        worker_context, "proposal", f"the skill {name}", {"skill": given.model_dump() | {"name": name}}
    )
    return _PROPOSED | {"name": name}


@private("use_skill", "Get the recipe of one of your skills.", Named)
async def use_skill(given: Named, worker_context: WorkerToolContext) -> Json:
    skills = {_plain(skill.name): skill for skill in worker_context.worker.definition.blueprint.skills}
    if skill := skills.get(_plain(given.name)):
        return {"found": True} | skill.model_dump(include={"name", "trigger", "recipe", "verified"})
    waiting = await worker_context.host.session.store.read(
        workers.state, worker_context.worker.key, "proposal"
    )
    proposed = [change["skill"]["name"] for change in waiting.values() if "skill" in change]
    return {
        "found": False,
        "available": [skill.name for skill in skills.values()],
        "awaitingReview": proposed,
    }


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.lower()))[:60] or "skill"
