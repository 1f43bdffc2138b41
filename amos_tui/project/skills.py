"""Skills: folders with a SKILL.md. The model is given their descriptions, and asks for a body."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import Field

from amos_tui.config.files import read_text
from amos_tui.config.other_agents import claude_home, codex_home
from amos_tui.config.prompts import read_markdown
from amos_tui.project.places import checked, names_in, repository_root, up_the_tree
from amos_tui.project.unchanged import WhileUnchanged
from amos_tui.schema.errors import ConfigError, ToolError
from amos_tui.schema.text import one_line
from amos_tui.schema.tokens import estimate_text
from amos_tui.schema.values import Value
from amos_tui.tools.tool import Action, Arguments, Tool, ToolContext, ToolResult, tool
from amos_tui.tools.workspace import Workspace

FOLDERS = (".codex/skills", ".claude/skills", ".agents/skills")
MAX_SKILLS = 1000
MAX_DESCRIPTION = 1024
FILES_LISTED = 40


class Skill(Value):
    """A skill's name, description and location. Its body is read on demand."""

    name: str
    description: str
    path: Path  # of its SKILL.md
    within: Path | None  # links may not lead out of it; the user's own skills may be links to anywhere
    for_model: bool


def skill_folders(root: Path) -> dict[Path, Path | None]:
    """Each folder that may hold skills, the nearest to `root` last, and where its links must stay."""
    repository, home = repository_root(root), Path.home().resolve()
    places: dict[Path, Path | None] = dict.fromkeys(
        p / "skills" for p in (codex_home(), claude_home(), home / ".agents")
    )
    for folder in up_the_tree(root):
        places |= {folder / name: repository or folder for name in FOLDERS if folder != home}
    return places


def find_skills(
    workspace: Workspace, places: Mapping[Path, Path | None], known: WhileUnchanged[Skill]
) -> tuple[dict[str, Skill], list[str]]:
    """The skills by name, and any problems. Of two with the same name, the later place wins."""
    skills: dict[str, Skill] = {}
    problems: list[str] = []
    for place, within in places.items():
        try:
            names = names_in(place)
        except ConfigError as error:
            problems.append(str(error))
            continue
        if len(names) > MAX_SKILLS:
            problems.append(f"Only the first {MAX_SKILLS:,} skills of {place} are read.")
        read = partial(_read_skill, workspace, within)
        prefix = f"{place}/"
        for name in names[:MAX_SKILLS]:
            folder = prefix + name
            try:
                if skill := known.get(f"{folder}/SKILL.md", read) or known.get(f"{folder}/skill.md", read):
                    skills[skill.name] = skill
            except ConfigError as error:
                problems.append(f"{error} That skill is skipped.")
    return dict(sorted(skills.items())), problems


def _read_skill(workspace: Workspace, within: Path | None, path: Path) -> Skill:
    fields, body = read_markdown(checked(path, workspace, within))
    if not body and not fields:
        raise ConfigError(f"{path} is empty.")
    return Skill(
        name=one_line(str(fields.get("name") or path.parent.name), 64),
        description=one_line(
            str(fields.get("description") or body.partition("\n")[0].strip("# ")), MAX_DESCRIPTION
        ),
        path=path,
        within=within,
        for_model=str(fields.get("disable-model-invocation")).lower() != "true",
    )


def listing(skills: Sequence[Skill], tokens: int) -> str:
    """The list of skills for the model, with descriptions cut to fit `tokens`.

    Every name is always included.
    """
    opening = "Skills. When one fits the task, first load it with the skill tool:"
    for length in (MAX_DESCRIPTION, 250, 80):
        text = "\n".join([opening, *(f"- {s.name}: {one_line(s.description, length)}" for s in skills)])
        if estimate_text(text) <= tokens:
            return text
    return f"{opening} {', '.join(skill.name for skill in skills)}"


def body_of(skill: Skill, workspace: Workspace) -> str:
    """A skill's instructions, and a list of its files. They are read now, so the path is checked again."""
    folder = skill.path.parent
    _, body = read_markdown(checked(skill.path, workspace, skill.within))
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in sorted(names))
    shown = (str(path.relative_to(folder)) for path in found if path != skill.path)
    files = list(islice((name for name in shown if "/." not in f"/{name}"), FILES_LISTED))
    return body + (f"\n\n[Files of this skill, in {folder}: {', '.join(files)}]" if files else "")


def _file_of(skill: Skill, name: str, workspace: Workspace) -> str:
    folder = skill.path.parent
    checked(skill.path, workspace, skill.within)
    path = workspace.resolve(name, folder)
    if not path.is_relative_to(folder.resolve()) or workspace.is_private(path):
        raise ToolError(f"{name} is not among the files of the skill {skill.name}.")
    return read_text(checked(path, workspace, skill.within))


class _Load(Arguments):
    name: str
    file: str | None = Field(None, description="One of its other files, instead")


def skill_tool(skills: Mapping[str, Skill]) -> Tool:
    @tool("skill", "Load a skill's instructions.", _Load)
    async def load(arguments: _Load, context: ToolContext) -> Action:
        if not (skill := skills.get(arguments.name)):
            raise ToolError(f"There is no skill {arguments.name!r}. There are: {', '.join(skills)}.")

        def read() -> str:
            file, workspace = arguments.file, context.workspace
            return _file_of(skill, file, workspace) if file else body_of(skill, workspace)

        async def run() -> ToolResult:
            return ToolResult(content=await asyncio.to_thread(read), requested_range=True)

        return Action(summary=f"{skill.name} {arguments.file or ''}".strip(), effect="read", run=run)

    return load
