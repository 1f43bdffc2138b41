"""How often the shipped worker gets the right passage, among 1,000 pages of real manuals.

The pages come from three Debian packages, which `apt-get download` fetches. Give a folder to keep them in, and they
are fetched only once. The model is a script, so this measures what a model is shown, not what it makes of it.
"""

import asyncio
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from amos_tui.schema.launch import Launch
from amos_tui.schema.tokens import estimate_text
from amos_tui.wiring import new_workbench
from tests.support.driving import User
from tests.support.model_server import ModelServer, call
from tests.workers.making import citing, run, supplied

DOCUMENTS = 1000
WINDOWS = (200_000, 32_000, 16_000)
PACKAGES = {  # the name of its folder here, where its pages are, and which of them count
    "python3.11-doc": ("python", "python3.11/html/_sources", "**/*.txt"),
    "git-doc": ("git", "git-doc", "*.txt"),
    "python-django-doc": ("django", "python-django-doc/html", "*/**/*.html"),
}
QUESTIONS = tomllib.loads(Path(__file__).with_name("retrieval_questions.toml").read_text())


def fetch_manuals(into):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=scratch, check=True, capture_output=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, scratch], check=True)
        pages = [
            (page, into / name / page.relative_to(top))
            for name, folder, pattern in PACKAGES.values()
            for top in [Path(scratch, "usr/share/doc", folder)]
            for page in sorted(top.glob(pattern))
            if page.relative_to(top).parts[0] not in ("_modules", "releases")
        ]
        for page, copy in pages[:DOCUMENTS]:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(page, copy)


def holds(text, label):
    return label["passage"] in " ".join(text.split())


async def first_request(bench, server, label):
    """Whether the passage is in the first request, and that request's size."""
    server.requests.clear()
    server.say(citing)
    await run(bench, "ask-documents", label["question"], sources={"documents": "manuals"})
    request = server.requests[0]
    mine = [item["content"] for item in supplied(request) if label["file"] in item["citation"]]
    return any(holds(text, label) for text in mine), estimate_text(request.text)


async def reached(bench, server, label, tool, arguments, key):
    """Whether paging through a tool's results finds the passage, and citing it then names its file."""

    def reply(request):
        last = request.messages[-1]
        if last["role"] != "tool":
            return call(tool, **arguments)
        for block in re.split(r"(?m)^(?=\[e\d+\] documents: )", last["content"]):
            if label["file"] in block.partition("\n")[0] and holds(block, label):
                return f"Here [cite:{block[1 : block.index(']')]}]."
        more = re.search(rf"{key}=(\d+)\]$", last["content"])
        return call(tool, **arguments, **{key: int(more[1])}) if more else "Not found."

    server.requests.clear()
    server.otherwise = reply
    result = await run(bench, "ask-documents", "Look it up.", sources={"documents": "manuals"})
    return result.status == "done" and label["file"] in result.footnotes


async def by_tools(bench, server, labels):
    searched = [
        await reached(bench, server, n, "source_search", {"query": n["passage"]}, "offset") for n in labels
    ]
    read = [await reached(bench, server, n, "source_read", {"file": n["file"]}, "chunk") for n in labels]
    return (
        f"by searching for its own words {sum(searched)}, by reading its file {sum(read)}, of {len(labels)}"
    )


async def by_request(bench, server, labels):
    found, sizes = zip(*[await first_request(bench, server, label) for label in labels], strict=True)
    return f"in the first request {sum(found)} of {len(labels)}, which has {statistics.median(sizes):,.0f} tokens"


async def main(folder, home):
    if not (folder / "manuals").exists():
        fetch_manuals(folder / "manuals")
    for measure, window in [*((by_request, window) for window in WINDOWS), (by_tools, WINDOWS[1])]:
        with ModelServer() as server:
            launch = Launch(
                workspace=folder, home=home, base_url=server.url, model="m", context_window=window
            )
            async with new_workbench(launch, User()) as bench:
                for name, labels in QUESTIONS.items():
                    print(f"{name}, window of {window:,}: {await measure(bench, server, labels)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve(), Path(scratch, "home")))
