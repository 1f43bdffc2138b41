"""The searcher for machines without ripgrep. It runs as a program, and prints what ripgrep would."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from amos_tui.schema.errors import ToolError
from amos_tui.schema.values import Json
from amos_tui.tools.listing import matcher, walk


def _files(job: Json) -> Iterator[Path]:
    top, root = Path(job["top"]), Path(job["root"])
    if top.is_file():
        yield top
        return
    globs = [matcher(glob) for glob in job["globs"]]
    filters = [
        matcher(pattern) for pattern in (job["type"], job["exclude"] and f"!{job['exclude']}") if pattern
    ]
    if globs:
        either = all if job["glob"].startswith("!") else any
        filters.append(lambda path: either(matches(path) for matches in globs))
    start = len(str(root if top.is_relative_to(root) else top)) + 1
    for entry in walk(top, root):
        if entry.is_file(follow_symlinks=False) and all(matches(entry.path[start:]) for matches in filters):
            yield Path(entry.path)


def _report(path: Path, pattern: re.Pattern[str], job: Json) -> list[str]:
    try:
        with path.open("rb") as file:
            if b"\0" in file.peek(8192):
                return []
            text = file.read().decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    except OSError:
        return []
    if not (job["invert"] or pattern.search(text)):
        return []
    lines = text.removesuffix("\n").split("\n")
    hits = (
        _spanned(text, pattern)
        if job["multiline"]
        else {n for n, line in enumerate(lines) if pattern.search(line)}
    )
    hits = set(range(len(lines))) - hits if job["invert"] else hits & set(range(len(lines)))
    if job["output_mode"] != "content":
        return [str(len(hits))] if hits else []
    if job["only_matching"]:
        return [f"{n + 1}:{found[0]}" for n in sorted(hits) for found in pattern.finditer(lines[n])]
    before, after = job["context_before"], job["context_after"]
    shown = {near for hit in hits for near in range(max(0, hit - before), min(len(lines), hit + after + 1))}
    return [f"{index + 1}{':' if index in hits else '-'}{lines[index]}" for index in sorted(shown)]


def _spanned(text: str, pattern: re.Pattern[str]) -> set[int]:
    hits, line, at = set[int](), 0, 0
    for found in pattern.finditer(text):
        line, at = line + text.count("\n", at, found.start()), found.start()
        hits.update(range(line, line + found[0].removesuffix("\n").count("\n") + 1))
    return hits


def _compiled(job: Json) -> re.Pattern[str]:
    source = re.escape(job["pattern"]) if job["literal"] else job["pattern"]
    flags = re.MULTILINE | re.IGNORECASE * job["case_insensitive"] | re.DOTALL * job["multiline"]
    return re.compile(rf"(?<!\w)(?:{source})(?!\w)" if job["word"] else source, flags)


def main() -> None:
    job = json.loads(sys.argv[1])
    try:
        pattern = _compiled(job)
        for path in _files(job):
            for line in _report(path, pattern, job):
                sys.stdout.buffer.write(os.fsencode(f"{path}\0{line}\n"))
    except (re.error, ToolError) as error:
        sys.exit(f"regex parse error: {error}")


if __name__ == "__main__":
    main()
