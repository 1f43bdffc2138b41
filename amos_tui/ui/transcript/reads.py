"""A run of reads and searches, which shows as one row until it is opened.

Each read has two blocks: a place for a heading, and its own row. Only the first heading of a run is drawn. So
blocks stay in step with events, and a run can grow at either end as pages of history load.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.text import one_line, plural
from amos_tui.ui.draw.lines import Line, Span, clip, width_of
from amos_tui.ui.draw.links import Link, Place
from amos_tui.ui.transcript.blocks import Block
from amos_tui.ui.transcript.results import file_read

MOST_NAMED = 40
# By tool. Those with a capital are an external agent's.
_KINDS = {
    **dict.fromkeys(("read_file", "Read"), "file"),
    **dict.fromkeys(("grep", "glob", "evidence_search", "evidence_list", "Grep", "Glob"), "search"),
    "list_directory": "folder",
    "evidence_read": "record",
}


class Run(NamedTuple):
    """Two or more reads, with nothing but the model's thoughts between them."""

    start: int  # the index of its heading
    end: int  # and of its last row
    reads: tuple[ToolFinished, ...]
    seqs: frozenset[int]
    words: str
    names: Line


def only_reads(event: ToolFinished) -> bool:
    """Whether a call's row can go into a run. One that failed, or has something to tell, stays in sight."""
    return event.tool in _KINDS and event.outcome.ok and not (event.notice or event.changed or event.diff)


def runs_around(index: int, block: Callable[[int], Block], count: int) -> dict[int, Run | None]:
    """For each block in the stretch of reads and thoughts around `index`, the run that it is in."""
    low = high = index
    while low > 0 and block(low - 1).joins:
        low -= 1
    while high < count - 1 and block(high + 1).joins:
        high += 1
    found: dict[int, Run | None] = dict.fromkeys(range(low, high + 1))
    rows = {n: read for n in found if (read := block(n).read)}
    if len(rows) > 1:
        reads, start, end = tuple(rows.values()), min(rows) - 1, max(rows)
        seqs = frozenset(block(n).seq for n in range(start, end + 1))
        run = Run(start, end, reads, seqs, _words(reads), _names(reads))
        found |= dict.fromkeys(range(run.start, run.end + 1), run)
    return found


def run_heading(run: Run, width: int, *, is_open: bool) -> Line:
    head = (("▾ " if is_open else "▸ ", "success decor"), (run.words, "bold"))
    names = () if is_open else ((" · ", "faint"), *run.names)
    if width_of((*head, *names)) > width:  # only whole names show
        names = clip(names, width - width_of(head) - len(", "))[:-1]
        names = (*names[: len(names) // 2 * 2], (", …", "muted")) if len(names) > 1 else ()
    return clip((*head, *names), width)


def run_text(run: Run) -> str:
    """What copying a run gives."""
    return "\n\n".join(f"{read.tool} {read.summary}\n{read.text}" for read in run.reads)


def files_of(run: Run) -> list[Place]:
    return [file_read(read) for read in run.reads if _KINDS[read.tool] == "file"]


def _words(reads: tuple[ToolFinished, ...]) -> str:
    counts = Counter(_KINDS[read.tool] for read in reads)
    files = len({file_read(read).path for read in reads if _KINDS[read.tool] == "file"})
    searches = counts["search"]
    parts = [
        files and f"read {plural(files, 'file')}",
        counts["record"] and f"read {plural(counts['record'], 'record')}",
        searches and "searched " + {1: "once", 2: "twice"}.get(searches, f"{searches:,} times"),
        counts["folder"] and f"listed {plural(counts['folder'], 'folder')}",
    ]
    return ", ".join(part for part in parts if part).capitalize()


def _names(reads: tuple[ToolFinished, ...]) -> Line:
    """The files by their short names, and then what was searched for or listed."""
    files: dict[str, Span] = {}
    others: dict[str, Span] = {}
    for read in reads[:MOST_NAMED]:
        if (kind := _KINDS[read.tool]) == "file":
            place = file_read(read)
            files.setdefault(place.path, (Link(one_line(place.path.rpartition("/")[2]), place), "link"))
        else:
            form = {"search": "“{}”", "folder": "{}/", "record": "record {}"}[kind]
            others[read.summary] = form.format(one_line(read.summary, 40)), "muted"
    names = [*files.values(), *others.values(), *[("…", "muted")] * (len(reads) > MOST_NAMED)]
    return tuple(span for name in names for span in ((", ", "muted"), name))[1:]
