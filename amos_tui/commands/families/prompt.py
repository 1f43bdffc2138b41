"""/prompt."""

from amos_tui.commands.registry import Invocation, command
from amos_tui.commands.results import Choice, Option, Result, Table, Text
from amos_tui.config.files import read_text, save_text
from amos_tui.config.prompts import find_prompt, load_prompt, new_prompt_path, prompt_files, split_markdown
from amos_tui.config.sections.general import General
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.schema.live import Changed
from amos_tui.schema.ports import Question
from amos_tui.schema.text import plural
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.active_prompt import ActivePrompt


def _names(bench: Workbench) -> list[str]:
    return list(prompt_files(bench.folders.config))


def _active(bench: Workbench) -> str | None:
    return bench.settings.get(General).prompt


def _description(bench: Workbench, name: str) -> str:
    try:
        return load_prompt(bench.folders.config, name).description
    except ConfigError as error:
        return str(error)


async def _applied(bench: Workbench, text: str) -> Result:
    await bench.feature(ActivePrompt).refresh()
    bench.channel.publish(Changed(topic="settings"))
    return Text(text=text)


async def _activate(bench: Workbench, name: str | None, text: str) -> Result:
    bench.settings.save({"prompt": name})
    if _active(bench) != name:
        text = f"Saved, but here the project's .amos/config.toml chooses {_active(bench)}."
    return await _applied(bench, text)


@command(
    "prompt", "List the prompts that can be added to the instructions", aliases="p prompts", group="Core"
)
@command("prompt list", "The same as /prompt", aliases="ls")
async def list_prompts(call: Invocation) -> Result:
    bench = call.bench
    rows = [
        (
            name,
            "active" if name == _active(bench) else "",
            "yours" if _is_own(bench, name) else "built in",
            _description(bench, name),
        )
        for name in _names(bench)
    ]
    note = "/prompt use NAME adds one to the instructions. /prompt create NAME makes your own."
    return Table(title="Prompts", columns=("prompt", "state", "from", "description"), rows=rows, note=note)


@command("prompt show", "Show a prompt", "NAME", aliases="view", complete=_names)
async def show(call: Invocation) -> Result:
    return _shown(call.bench, call.words(1)[0])


@command("prompt current", "Show the active prompt", aliases="active")
async def current(call: Invocation) -> Result:
    if name := _active(call.bench):
        return _shown(call.bench, name)
    return Text(text="No prompt is active. /prompt use NAME chooses one.", data={"name": None})


def _shown(bench: Workbench, name: str) -> Result:
    prompt = load_prompt(bench.folders.config, name)
    data = {"name": prompt.name, "description": prompt.description, "text": prompt.text}
    return Text(text=f"**{prompt.name}**\n\n{prompt.text}", syntax="markdown", data=data)


@command("prompt use", "Add a prompt to the instructions", "[NAME]", aliases="select set", complete=_names)
async def use(call: Invocation) -> Result:
    bench = call.bench
    if not call.text:
        options = [
            Option(
                label=n,
                detail=_description(bench, n),
                command=f'/prompt use "{n}"',
                current=n == _active(bench),
            )
            for n in _names(bench)
        ]
        return Choice(title="Prompts", options=options)
    name = load_prompt(bench.folders.config, call.words(1)[0]).name
    return await _activate(bench, name, f"The prompt {name} is active.")


@command("prompt clear", "Use no prompt", aliases="none")
async def clear(call: Invocation) -> Result:
    return await _activate(call.bench, None, "No prompt is active.")


@command("prompt create", "Write a new prompt", "NAME [TEXT]", aliases="new add")
async def create(call: Invocation) -> Result:
    name, text = _name_and_text(call)
    path = new_prompt_path(call.bench.folders.config, name)
    if name.lower() in map(str.lower, _names(call.bench)):
        raise UsageError(f"There is a prompt called {name} already. Change it with /prompt edit {name}.")
    if not (text := text or await _written(call, name, "")):
        return Text(text="Nothing was saved.")
    save_text(path, f"{text}\n")
    load_prompt(call.bench.folders.config, name)  # a mistake in it is reported only once the text is safe
    return Text(text=f"Saved {path}. /prompt use {name} makes it active.")


@command(
    "prompt edit",
    "Change a prompt; a built-in one is copied",
    "NAME [TEXT]",
    aliases="update",
    complete=_names,
)
async def edit(call: Invocation) -> Result:
    bench, (name, text) = call.bench, _name_and_text(call)
    found = find_prompt(bench.folders.config, name)
    path = found if _is_own(bench, found.stem) else new_prompt_path(bench.folders.config, found.stem)
    old = read_text(found).strip()
    if text and not text.startswith("---"):
        text = old.removesuffix(split_markdown(old, found)[1]) + text  # its description stays
    if not (text := text or await _written(call, name, old)) or text == old:
        return Text(text="Nothing changed.")
    save_text(path, f"{text}\n")
    return await _applied(bench, f"Saved {path}.")


@command("prompt delete", "Delete a prompt of yours", "NAME [--yes]", aliases="remove rm", complete=_names)
async def delete(call: Invocation) -> Result:
    bench = call.bench
    path = find_prompt(bench.folders.config, call.split_yes()[0].words(1)[0])
    name = path.stem
    if not _is_own(bench, name):
        raise UsageError(f"{name} is built in, so it cannot be deleted. /prompt clear stops using it.")
    if not await call.confirm(f"Delete the prompt {name}?", str(path)):
        return Text(text="Nothing changed.")
    try:
        path.unlink()
    except OSError as error:
        raise ConfigError(f"Cannot delete {path}: {error.strerror}.") from error
    if name in _names(bench):
        return await _applied(bench, f"Deleted your {name}. The built-in one is back.")
    if _active(bench) == name:
        return await _activate(bench, None, f"Deleted {name}. No prompt is active now.")
    return Text(text=f"Deleted {name}.")


@command("prompt reload", "Read the prompt files again", aliases="refresh")
async def reload(call: Invocation) -> Result:
    return await _applied(call.bench, f"Read {plural(len(_names(call.bench)), 'prompt')}.")


def _is_own(bench: Workbench, name: str) -> bool:
    return prompt_files(bench.folders.config)[name].parent == bench.folders.config / "prompts"


def _name_and_text(call: Invocation) -> tuple[str, str]:
    if len(call.text.split()) < 2:
        return call.words(1)[0], ""
    (name,), text = call.words_then_text(1)
    return name, _without_end(text)


async def _written(call: Invocation, name: str, text: str) -> str:
    hint = f"Give the text after the name: {call.command.name} {name} TEXT"
    question = Question(text=f"The prompt {name}", default=text, multiline=True, headless_hint=hint)
    return _without_end(await call.bench.interaction.ask(question) or "")


def _without_end(text: str) -> str:
    """The text without a last line that reads END, which only closes the entry."""
    return text.strip().removesuffix("\nEND").strip()
