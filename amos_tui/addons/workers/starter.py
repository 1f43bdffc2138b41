"""The file that `amos agent new` writes: a worker that runs as it is, with one of each thing to change."""

import json
from pathlib import Path

from amos_tui.addons.workers.export import name_for, new_worker, with_extension
from amos_tui.schema.errors import UsageError

DEFAULT_NAME = "my-worker"
_PROMPT = (
    "Do what the user asks, in a {{params.tone}} tone.\n\n"
    "If you are given documents, answer from them and cite each claim. Say so when they do not hold the answer."
)


def write_starter(given: Path) -> Path:
    """Write a starter worker, and return its path. An existing file is never replaced."""
    path = with_extension(given)
    blueprint = {
        "primaryModel": "",
        "modelPolicy": {"mode": "host_choice"},
        "systemPrompt": _PROMPT,
        "tools": [],
    }
    documents = {
        "id": "documents",
        "label": "Documents",
        "role": "knowledge",
        "kind": "folder",
        "required": False,
        "access": {"capabilities": ["read", "list", "search", "cite"]},
    }
    worker = new_worker(
        name_for(path), "Answers questions, from your documents if you give it some.", blueprint
    ) | {
        "parameters": [
            {"name": "tone", "label": "Tone", "type": "string", "required": True, "default": "plain"}
        ],
        "sources": [documents],
    }
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(worker, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Nothing changed.") from error
    return path
