"""Worker files and sources, made for a test."""

import io
import json
import re
import zipfile

from amos_tui.addons.workers.feature import Workers
from amos_tui.addons.workers.format.javascript import artifact_digest
from amos_tui.addons.workers.format.shape import V1, V2
from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.schema.events.workers import WorkerInputs
from tests.support import dialects

INVOICES = "number,amount,due_date\nA-1,120,2030-01-31\nA-2,80,2030-02-28\n"
TABLE = {
    "name": "invoices",
    "label": "Invoices",
    "type": "file",
    "required": True,
    "artifact": {
        "kind": "table",
        "accepts": [".csv", ".xlsx"],
        "structure": ["Columns: number, amount, due_date"],
    },
}


def definition(tools=(), blueprint=None, **members):
    return {
        "$schema": V1,
        "id": "checker",
        "name": "Checker",
        "description": "Checks things.",
        "version": "1.0.0",
        "exportedAt": "2026-01-01T00:00:00.000Z",
        "blueprint": {"primaryModel": "claude-sonnet-4-6", "systemPrompt": "Check.", "tools": list(tools)}
        | (blueprint or {}),
        "inputs": {"accepts": ["text"]},
    } | members


def write(folder, *given, file="checker.agent", **members):
    (folder / file).write_text(json.dumps(definition(*given, **members), indent=2))
    return folder / file


def source(id="notes", kind="file", cited=False, **members):
    truth = {"truth": {"authority": "authoritative", "conflictPolicy": "fail", "citations": "required"}}
    access = {"capabilities": ["read", "cite", "sync"]}
    plain = {
        "id": id,
        "label": id.title(),
        "role": "knowledge",
        "kind": kind,
        "required": True,
        "access": access,
    }
    return plain | (truth if cited else {}) | members


def check(id, type, phase="post-run", severity="error", **members):
    return {"id": id, "name": id, "type": type, "phase": phase, "severity": severity} | members


def evaluation(*checks, policy="block", **members):
    return {"version": 1, "failurePolicy": policy, "checks": list(checks)} | members


def with_capsule(code="def run(payload):\n    return dict(payload)\n", inputs=None, outputs=None):
    """The members of a version 2 file with the one capsule `convert`."""
    artifact = {
        "version": 1,
        "kind": "portable_python_v1",
        "language": "python",
        "entrypoint": "run",
        "policy": "deterministic-transform-v1",
        "source": code,
        "contract": {"inputSchema": inputs or {}, "outputSchema": outputs or {}},
        "permissions": {"network": False, "secrets": [], "filesystemWrites": False},
    }
    artifact["digest"] = artifact_digest(artifact)
    proof = dict.fromkeys(
        ["capabilityKind", "receiptId", "harnessId", "sandboxId", "judgeId", "judgeModel"], "x"
    )
    proof |= {
        "version": 2,
        "status": "passed",
        "contractMatched": True,
        "criteriaPassed": 2,
        "criteriaTotal": 2,
    }
    proof |= {
        "verifiedAt": "2026-01-01T00:00:00Z",
        "reusableInputVerified": True,
        "artifactDigest": artifact["digest"],
    }
    return {
        "$schema": V2,
        "tools": ["capability.execute"],
        "blueprint": {
            "skills": [{"name": "convert", "trigger": "converting", "recipe": "Run it.", "verified": True}]
        },
        "capabilityCapsules": [{"version": 1, "name": "convert", "proof": proof, "artifact": artifact}],
    }


def klypix(items, connections=(), positions=None, extra=None):
    """An item is its text, or the whole object."""
    stats = {"itemCount": len(items), "assetCount": 0}
    entries = {
        "manifest.json": {
            "format": "klypix",
            "version": 4,
            "schemaVersion": 4,
            "kind": "brain",
            "stats": stats,
        },
        "canvas.json": {
            "version": 4,
            "order": list(items),
            "connections": list(connections),
            "positions": positions or {},
        },
    }
    for name, item in items.items():
        shard = name.removeprefix("txt_")[:2].rjust(2, "_")
        entries[f"items/{shard}/{name}.json"] = (
            {"type": "text", "content": item} if isinstance(item, str) else item
        )
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (entries | (extra or {})).items():
            archive.writestr(name, "" if content is None else json.dumps(content))
    return packed.getvalue()


def supplied(request):
    """The evidence in a request."""
    return json.loads(
        re.search(r"(?s)\nSOURCE_EVIDENCE_JSON\n(.*)\nEND_SOURCE_EVIDENCE_JSON", request.text)[1]
    )


def id_of(request, words):
    """The id of the chunk with these words, in the evidence or in a tool's result."""
    return re.findall(r'(?m)(?:"id": "|^\[)(e\d+)\b', request.text.rpartition(words)[0])[-1]


def folder(work, files, name="docs"):
    for file, text in files.items():
        (path := work / name / file).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return {"sources": {"documents": name}}


def contracts(count):
    return {f"c{n:04}.md": f"Contract {n} is with supplier{n}.\n" for n in range(count)}


def citing(request):
    return f"It is due [cite:{supplied(request)[0]['id']}]."


def results(server):
    """The tool results in the latest request, as JSON where they are that."""
    texts = [
        "".join(dialects.strings(m["content"])) for m in server.requests[-1].messages if m["role"] == "tool"
    ]
    return [json.loads(found[0]) if (found := re.search(r"(?m)^\{.*\}$", text)) else text for text in texts]


async def run(bench, path, text="Go.", **order):
    feature = bench.feature(Workers)
    return await feature.run(await feature.find(str(path)), WorkerInputs(input=text, **order))


async def plan(bench, path, **order):
    feature = bench.feature(Workers)
    return await feature.plan(await feature.find(str(path)), WorkerInputs(**order))


async def command(bench, line):
    return as_text(await execute(bench, line))


def statuses(result):
    return {entry["checkId"]: entry["status"] for entry in result.receipt["evaluations"]}
