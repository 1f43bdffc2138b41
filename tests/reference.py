"""Writes the command, key and configuration references from the code: python -m tests.reference"""

import json
from importlib import import_module
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from amos_tui.cli import main, run
from amos_tui.commands.registry import Group, all_commands
from amos_tui.config.section import all_sections
from amos_tui.ui.keymap import all_bindings
from amos_tui.wiring import load_commands
from tests.support.driving import ROOT

NOTE = "<!-- Generated from the code: python -m tests.reference -->"


def table(header, rows):
    cells = [
        [str(cell).replace("|", "\\|") for cell in row] for row in (header, ["---"] * len(header), *rows)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def commands():
    yield "# Commands"
    yield "## The command line"
    yield table(
        ["Command", "Does"],
        [("`amos`", "the workbench"), *((f"`amos {n}`", d) for n, (_, d) in main.SUBCOMMANDS.items())],
    )
    options = [action for action in run.build_parser()._actions[1:] if action.option_strings]
    names = [
        " ".join([", ".join(a.option_strings), a.metavar or "|".join(a.choices or ())]).strip()
        for a in options
    ]
    yield table(
        ["Option", "Meaning"],
        [(f"`{name}`", action.help) for name, action in zip(names, options, strict=True)],
    )
    yield "Type a slash command in the composer, pick it with Ctrl+P, or pass it to `amos run`."
    load_commands()
    known = all_commands()
    for group in get_args(Group):
        members = [command for path, command in known.items() if known[path[:1]].group == group]
        yield f"## {group}"
        yield table(
            ["Command", "Does", "Also"],
            [(f"`{c.signature}`", c.summary, ", ".join(c.aliases)) for c in members],
        )


def keys():
    import_module("amos_tui.ui.app")  # its classes declare the main screen's keys
    yield "# Keys"
    yield "To change one, set its id in `config.toml`:"
    yield '```toml\n[keys]\nnext_mode = "f8"\n"conversation.copy" = "ctrl+y,Y"\n```'
    for place, bindings in all_bindings().items():
        does = [binding.tooltip or binding.description for binding in bindings]
        yield f"## {place}"
        rows = [
            (f"`{b.key}`", text[:1].upper() + text[1:], f"`{b.id}`")
            for b, text in zip(bindings, does, strict=True)
        ]
        yield table(["Keys", "Does", "Id"], rows)


def tables_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from tables_in(inner)


def choices_in(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for inner in get_args(annotation) for choice in choices_in(inner)]


def setting_rows(model, prefix, named=False):
    for name, field in model.model_fields.items():
        many = get_origin(field.annotation)
        key = prefix + ("NAME" if named else name + {dict: ".NAME", list: "[]"}.get(many, ""))
        inner = next(tables_in(field.annotation), None)
        if inner:
            yield from setting_rows(inner, f"{key}.")
        else:
            default = "required" if field.is_required() else field.get_default(call_default_factory=True)
            shown = (
                default
                if field.is_required()
                else ""
                if default in (None, "", [], {})
                else f"`{json.dumps(default)}`"
            )
            choices = ", ".join(f"`{choice}`" for choice in choices_in(field.annotation))
            meaning = (field.description or "") + f" One of {choices}." * bool(choices)
            yield f"`{key if named else prefix + name}`", shown, meaning


def configuration():
    yield "# Configuration"
    yield (
        "Settings live in `config.toml`, in the platform's configuration folder (`~/.config/amos` on Linux) or in "
        "`$AMOS_HOME`, which then holds the store too. `/config` shows them and the file's path. `/config set` changes "
        "one value and keeps your comments. A trusted project's `.amos/config.toml` is laid over yours."
    )
    yield (
        "The file is UTF-8, with or without a byte-order mark, up to 2 MB. An unknown key is a warning, unless "
        "ignoring it could loosen a guard: then AMOS does not start. `AMOS_LOG_LEVEL` (`debug`, `info`, `warning`, "
        "`error`, `silent`) sets how much goes to `amos.log`, beside the store. "
        "The log holds no keys or content, and rotates at 1 MB."
    )
    for key, section in sorted(all_sections().items()):
        yield f"## `[{key}]`" if key else "## Top level"
        yield table(["Key", "Default", "Meaning"], list(setting_rows(section, "", section.NAMED)))


def pages():
    for page in (commands, keys, configuration):
        yield ROOT / "docs" / f"{page.__name__}.md", "\n\n".join([NOTE, *page()]) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
