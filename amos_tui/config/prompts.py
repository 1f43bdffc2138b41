"""Named prompts: Markdown files with an optional `description` in front matter."""

import re
from functools import lru_cache
from pathlib import Path

from amos_tui.config.files import read_text
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.values import Json, Value

MAX_FRONT_MATTER = 20_000  # characters
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# Front matter that `_loosely` reads as YAML would: no comments, escapes, anchors or blocks of text.
_ALL_PLAIN = re.compile(r"""(?: *(?:[\w-]+:|-)(?: +(?:\w[^\n#]*|\[[^\n#"'\[\]{}]*\]|"[^\n"\\]*"))?\n)*""")
_PLAIN_FIELD = re.compile(r"([\w-]+):[ \t]*(.*)")


class NamedPrompt(Value):
    """A prompt read from its Markdown file."""

    name: str
    description: str
    text: str
    path: Path


def read_markdown(path: Path) -> tuple[Json, str]:
    """A Markdown file's YAML front matter, and its body."""
    return split_markdown(read_text(path), path)


def split_markdown(text: str, path: Path) -> tuple[Json, str]:
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text.strip()
    if len(found[1]) > MAX_FRONT_MATTER:
        raise ConfigError(f"The front matter of {path} is over {MAX_FRONT_MATTER:,} characters long.")
    return dict(_fields(found[1], path)), text[found.end() :].strip()


@lru_cache(maxsize=2048)
def _fields(front_matter: str, path: Path) -> Json:
    """Parse front matter, keeping only text and lists of text.

    No field that we use is nested, and YAML's aliases could make a huge value.
    """
    fields: object = _loosely(front_matter)
    if not _ALL_PLAIN.fullmatch(front_matter):  # YAML takes a thousand times as long
        import yaml

        # People write `description: Use when: …`, which other agents accept.
        try:
            fields = yaml.load(front_matter, yaml.BaseLoader) or {}  # every scalar stays a string
        except (yaml.YAMLError, RecursionError) as error:
            if not all(_PLAIN_FIELD.match(line) or line[:1] in " \t-#" for line in front_matter.splitlines()):
                mark = getattr(error, "problem_mark", None)
                where = f"{path}, line {mark.line + 2}" if mark else str(path)
                problem = getattr(error, "problem", None) or "it cannot be read"
                raise ConfigError(
                    f"{where}: the front matter is not YAML ({problem}). Quote the value."
                ) from error
    if not isinstance(fields, dict):
        raise ConfigError(f"The front matter of {path} must be lines of `key: value`.")
    flat = {
        key: f
        for key, f in fields.items()
        if isinstance(f, str) or (isinstance(f, list) and all(isinstance(part, str) for part in f))
    }
    return {key.lower(): field for key, field in flat.items()}


def _loosely(front_matter: str) -> Json:
    """Each `key: value` with the lines below it, which go on with its text or are the items of a list."""
    fields: Json = {}
    for key, first, rest in re.findall(r"(?m)^([\w-]+):[ \t]*(.*)((?:\n[ \t-].*)*)", front_matter):
        lines = [line.strip() for line in (first.lstrip(">|+-"), *rest.split("\n")) if line.strip()]
        if listed := re.fullmatch(r"\[([^\[\]]*)\]", first.strip()):
            fields[key] = [item.strip(" \"'") for item in listed[1].split(",") if item.strip()]
        elif not first and lines and all(line.startswith("- ") for line in lines):
            fields[key] = [line[2:].strip(" \"'") for line in lines]
        else:
            fields[key] = re.sub(r"""^(["'])(.*)\1$""", r"\2", " ".join(lines))
    return fields


def prompt_files(config_folder: Path) -> dict[str, Path]:
    """Every prompt's file, by name. The user's prompts replace shipped ones of the same name."""
    folders = (shipped("data", "prompts"), config_folder / "prompts")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("[!.]*.[mM][dD]"))}


def find_prompt(config_folder: Path, name: str) -> Path:
    files = prompt_files(config_folder)
    if path := files.get(name) or {known.lower(): path for known, path in files.items()}.get(name.lower()):
        return path
    raise ConfigError(f"There is no prompt called {name}. Choose from: {', '.join(files)}.")


def load_prompt(config_folder: Path, name: str) -> NamedPrompt:
    path = find_prompt(config_folder, name)
    fields, text = read_markdown(path)
    return NamedPrompt(name=path.stem, description=str(fields.get("description", "")), text=text, path=path)


def new_prompt_path(config_folder: Path, name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        raise UsageError(f"{name} cannot name a prompt. Use up to 100 letters, digits, - and _.")
    return config_folder / "prompts" / f"{name}.md"
