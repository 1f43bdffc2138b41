"""Exports the current model, prompt and tools as a worker that can be shared."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from amos_tui.addons.workers.format.javascript import timestamp
from amos_tui.addons.workers.format.shape import V1
from amos_tui.addons.workers.models import is_portable
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.models import Target
from amos_tui.schema.text import well_formed
from amos_tui.schema.values import Json

_PORTABLE = {  # our tools, as the format names them
    "bash": ["shell.execute"],
    "web_fetch": ["fetch_url"],
    "web_search": ["web.research"],
    "ask_user": ["ask_user"],
    "store_set": ["memory.save", "memory.recall", "memory.forget"],
}


def exported(
    name: str,
    description: str,
    prompt: str,
    target: Target,
    tools: Collection[str],
    secrets: Secrets,
    workspace: Path,
) -> str:
    """The text of the `.agent` file.

    Nothing of the conversation, notes, connectors or project goes in. Known secrets and our folders are
    hidden.
    """

    def public(text: str) -> str:
        for folder, short in ((workspace, "."), (Path.home(), "~")):
            text = text.replace(str(folder), short) if folder.name else text
        return secrets.mask(text)

    portable = is_portable(target)
    blueprint = {
        "primaryModel": target.model if portable else "",  # a private server's name for it may be a path
        "modelPolicy": {"mode": "preferred" if portable else "host_choice"},
        "systemPrompt": public(prompt),
        "tools": [theirs for ours, names in _PORTABLE.items() if ours in tools for theirs in names],
    }
    return json.dumps(new_worker(name, public(description), blueprint), indent=2, ensure_ascii=False) + "\n"


def new_worker(name: str, description: str, blueprint: Json) -> Json:
    """The members that every worker has."""
    return {
        "$schema": V1,
        "id": slug(name, 80),
        "name": name,
        "description": description,
        "version": "1.0.0",
        "exportedAt": timestamp(),
        "blueprint": blueprint,
        "inputs": {"accepts": ["text", "image"]},
        "outputs": {"shape": "text"},
        "triggers": [{"type": "manual"}],
    }


def with_extension(path: Path) -> Path:
    return path if path.name.lower().endswith(".agent") else path.parent / f"{path.name or 'worker'}.agent"


def name_for(path: Path) -> str:
    return well_formed(path.stem).replace("-", " ").replace("_", " ").strip().capitalize() or "Worker"


def slug(name: str, most: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:most].strip("-") or "worker"
