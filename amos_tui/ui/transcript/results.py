"""What a tool's result comes to, in words.

The words are read from the event, mostly from the text that the model got, so stored sessions have them too.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from amos_tui.schema.events.tools import USER_SHELL, ToolFinished
from amos_tui.schema.jsontext import JsonError, from_json
from amos_tui.schema.outcomes import BAD_CALL, Outcome
from amos_tui.schema.text import plural
from amos_tui.ui.draw.diffs import first_changed_line
from amos_tui.ui.draw.links import Place

LONGEST_PARSED = 100_000  # characters of JSON
_PURGED = "[purged by the user]"
_CUT = re.compile(r"(?m)^\[… showing .{1,40} tokens\. The rest is in e\d+: .*$")
_STOPPED = re.compile(r"\[(…|\.\.\.) stopped at \d+")
_REMARK = re.compile(r"\[(.* was taken to mean |The pattern is not |(…|\.\.\.) s).*\]$|The files in .* are:$")
_MATCH = re.compile(r"(.+?):(\d+)([:-]|$)")
_EDITED = re.compile(r"(?m)^(Created|Changed|Deleted) (.+): \+\d+ −\d+ lines\.$")
_RANGE = re.compile(r"(.+):(-?\d+)-(?:-?\d+)?")
_NOT_STARTED = {"denied": "denied, so it did not run", "cancelled": "stopped before it ran"}
_MAIN_ARGUMENT = re.compile(r'"(?:file_path|command|cmd|pattern|url|query|path)": ?"((?:[^"\\]|\\.)+)')


class Result(NamedTuple):
    """What a tool's row says."""

    subject: str  # what the call was about
    words: str = ""
    output: str = ""  # which shows whole when the row is expanded
    glimpse: Literal["start", "end", ""] = ""  # the part of it that always shows
    files: tuple[Place, ...] = ()  # which stand in place of the subject


def result_of(event: ToolFinished) -> Result:
    outcome, output = event.outcome, event.text
    if event.evidence or not outcome.ok:  # then its first line is the record's id and the outcome
        output = output.partition("\n")[2]
    plain = Result(event.summary, outcome.detail, "" if output == "(no output)" else output)
    if output == _PURGED:
        return Result(event.summary, "purged" if outcome.ok else f"{outcome_words(outcome)} · purged")
    if outcome.completion == "not_started":  # its summary may be no more than the start of its arguments
        given = event.summary.startswith("{") and _MAIN_ARGUMENT.search(event.summary)
        subject = re.sub(r'\\(["\\])', r"\1", given[1]) if given else event.summary
        if named := re.match(r"file_path=(.+?) (?:content|old_string)=", subject):
            subject = named[1]
        return Result(subject, outcome_words(outcome), plain.output, "start")
    word = _WORDINGS.get(event.tool, _other)
    if not outcome.ok and word not in (_command, _job):
        return plain._replace(words=outcome_words(outcome), glimpse="end")
    return word(event, plain)


def outcome_words(outcome: Outcome) -> str:
    if outcome.detail == BAD_CALL:
        return "did not run, as the model got the call wrong"
    if outcome.completion == "not_started":
        return _NOT_STARTED.get(outcome.status, "could not run")
    if outcome.status == "running":
        return f"running in the background as {outcome.detail}"
    return outcome.label.replace("cancelled", "stopped")


def file_read(event: ToolFinished) -> Place:
    ranged = _RANGE.fullmatch(event.summary)
    return Place(ranged[1], max(0, int(ranged[2]))) if ranged else Place(event.summary)


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _command(event: ToolFinished, plain: Result) -> Result:
    output = plain.output
    while event.notice:  # remarks to the model, of which the notice has the gist
        rest, _, last = output.rpartition("\n")
        gist = last[1:-1].partition(". ")[0]
        if not (last.startswith("[") and last.endswith("]") and len(gist) > 15 and gist in event.notice):
            break
        output = rest.rstrip()
    if event.outcome.status != "succeeded":
        words = outcome_words(event.outcome)
    else:
        words = plain.words or ("" if output.strip() else "no output")
    return plain._replace(words=words, output=output, glimpse="end")


def _job(event: ToolFinished, plain: Result) -> Result:
    if event.ends_job or not event.outcome.ok:
        ended = _command(event, plain)
        return ended._replace(words="finished") if event.outcome.ok else ended
    if event.summary == "list":
        count = len(re.findall(r"(?m)^\d+: ", plain.output))
        return plain._replace(words=plural(count, "job"), glimpse="start" if count else "")
    states = {"running": "still running", "stopped": "stopped", "exit 0": "it has finished"}
    words = states.get(plain.words, f"it has ended ({plain.words})")
    if event.reports_job:  # the job's end has a row of its own, with the output
        return plain._replace(words=words)
    return plain._replace(words=words, output=plain.output.partition("\n")[2], glimpse="end")


def _read(event: ToolFinished, plain: Result) -> Result:
    place, text = file_read(event), plain.output
    numbers = re.findall(r"\n *(\d+)(?:\t|(?=\n|$))", f"\n{text}")
    if event.image or not numbers:
        words = "a picture" if event.image else "empty" if "(empty file)" in text else _lines(event, text)
        return plain._replace(words=words, files=(place,))
    first, last = int(numbers[0]), int(numbers[-1])
    total = re.search(r"\n\[… ([\d,]+) lines in all", text[-400:])
    words = f"lines {first:,}–{last:,}" if first < last else f"line {first:,}"
    words = f"{words} of {total[1]}" if total else words if first > 1 else plural(last, "line")
    return plain._replace(words=words, files=(place._replace(line=first if first > 1 else 0),))


def _entries(event: ToolFinished, text: str) -> tuple[list[str], int, str]:
    """The lines of a search's result, how many more the model was not shown, and "at least " if need be."""
    lines = text.split("\n")
    entries = [line for line in lines if line and not _REMARK.match(line)]
    unseen = max(0, event.lines - len(lines) + 1) if event.lines else 0
    partial = _STOPPED.match(lines[-1]) or (not event.lines and _CUT.search(text))
    return entries, unseen, "at least " if partial else ""


def _grep(event: ToolFinished, plain: Result) -> Result:
    entries, unseen, at_least = _entries(event, plain.output)
    if not entries or entries[0].startswith("No matches"):
        return plain._replace(words="no matches")
    found = [match for match in map(_MATCH.match, entries) if match]
    if len(found) * 2 < len(entries):  # it asked only for names
        return plain._replace(words=f"matches in {at_least}{plural(len(entries) + unseen, 'file')}")
    count = sum({":": 1, "-": 0}.get(match[3], int(match[2])) for match in found)
    if unseen and all(match[3] == ":" for match in found):
        count += unseen
    elif unseen:
        at_least = "at least "
    files = plural(len({match[1] for match in found}), "file") + " or more" * bool(unseen and not at_least)
    return plain._replace(words=f"{at_least}{_counted(count, 'match', 'matches')} in {files}")


def _listing(event: ToolFinished, plain: Result) -> Result:
    entries, unseen, at_least = _entries(event, plain.output)
    if not entries or entries[0].startswith("Nothing found."):
        return plain._replace(words="nothing found")
    folders = sum(entry.endswith("/") for entry in entries)
    counts = [(len(entries) - folders, "file"), (folders, "folder")]
    if unseen:
        counts = [(len(entries) + unseen, "file" if event.tool == "glob" else "path")]
    return plain._replace(words=at_least + " and ".join(plural(*each) for each in counts if each[0]))


def _edit(event: ToolFinished, plain: Result) -> Result:
    if not (counts := re.fullmatch(r"\+(\d+) −(\d+)", plain.words)):
        return _other(event, plain)
    added, removed = int(counts[1]), int(counts[2])
    edited = _EDITED.findall(plain.output)
    verbs, names = [verb for verb, _ in edited], [name for _, name in edited] or [event.summary]
    if verbs == ["Deleted"]:
        return plain._replace(words=f"deleted, {plural(removed, 'line')}")
    if verbs == ["Created"]:
        words = f"new file, {plural(added, 'line')}"
    elif added and removed:
        words = f"{plural(added, 'line')} added, {removed:,} removed"
    elif added or removed:
        words = f"{plural(added or removed, 'line')} {'added' if added else 'removed'}"
    else:
        words = "no line changed"
    line = first_changed_line(event.diff) if len(names) == 1 else 0
    return plain._replace(words=words, files=tuple(Place(name, line) for name in names))


def _evidence_search(event: ToolFinished, plain: Result) -> Result:
    records = re.findall(r"(?m)^\[(\S*e\d+)\] .*, offset \d+$", plain.output)
    found = f"{plural(len(records), 'passage')} in {plural(len(set(records)), 'record')}"
    return plain._replace(words=found if records else "no matches")


def _evidence_read(event: ToolFinished, plain: Result) -> Result:
    words = "a picture" if event.image else _lines(event, plain.output)
    if part := re.search(r"\[characters (\d+)-(\d+) of (\d+);", plain.output[-200:]):
        start, end, size = map(int, part.groups())
        words = f"{end - start:,} of " * (end - start < size) + plural(size, "character")
    return plain._replace(subject=f"record {event.summary.partition(' from ')[0]}", words=words)


def _evidence_list(event: ToolFinished, plain: Result) -> Result:
    return plain._replace(words=plural(len(re.findall(r"(?m)^\[\S*e\d+\] ", plain.output)), "record"))


def _checklist(event: ToolFinished, plain: Result) -> Result:
    return plain._replace(subject=re.sub(r"^at (\d+ of \d+)", r"\1 done", event.summary))


def _delegate(event: ToolFinished, plain: Result) -> Result:
    answer = re.split(r"(?m)^(?:Its calls that (?:could|only) .*:|It made no call\.)$", plain.output)[0]
    words = re.sub(r"^([\d,]+) call", r"\1 tool call", plain.words) or "answered"
    return plain._replace(words=words, output=answer.rstrip(), glimpse="start")


def _store(event: ToolFinished, plain: Result) -> Result:
    match _as_json(plain.output):
        case {"entries": list(entries)}:
            words = _counted(len(entries), "entry", "entries")
        case {"success": True}:
            words = "saved"
        case {"found": False} | {"deleted": False}:
            words = "no such entry"
        case {"found": True}:
            words = "found"
        case {"deleted": True}:
            words = "deleted"
        case {"evicted_to_evidence": dict(moved)}:
            words = f"{plural(len(moved), 'note')} moved to evidence"
        case _:
            words = _lines(event, plain.output)
    return plain._replace(words=words)


def _web_page(event: ToolFinished, plain: Result) -> Result:
    title = re.search(r"(?m)^Title: (.+)", plain.output[:3000])
    return plain._replace(words=f"{plain.words}, “{title[1][:40].strip()}”" if title else plain.words)


def _other(event: ToolFinished, plain: Result) -> Result:
    """For a tool that we know nothing of, such as an MCP server's or the user's."""
    if event.image or event.diff or not plain.output:
        return plain._replace(words=plain.words or ("a picture" if event.image else "done"))
    parsed = _as_json(plain.output)
    size = plural(len(parsed), "item") if isinstance(parsed, list) else _lines(event, plain.output)
    return plain._replace(words=plain.words or size, glimpse="start")


def _saying(words: str) -> Callable[[ToolFinished, Result], Result]:
    return lambda event, plain: plain._replace(words=plain.words or words)


def _lines(event: ToolFinished, text: str) -> str:
    at_least = "at least " if not event.lines and _CUT.search(text) else ""
    return at_least + plural(event.lines or text.count("\n") + 1, "line")


def _as_json(text: str) -> object:
    try:
        return from_json(text) if text[:1] in "[{" and len(text) <= LONGEST_PARSED else None
    except JsonError:
        return None


_WORDINGS: dict[str, Callable[[ToolFinished, Result], Result]] = {
    **dict.fromkeys(("bash", "Bash", USER_SHELL, "check"), _command),
    **dict.fromkeys(("write_file", "edit_file", "apply_patch"), _edit),
    **dict.fromkeys(("glob", "list_directory"), _listing),
    **dict.fromkeys(("store_set", "store_get", "store_delete", "store_list", "store_action"), _store),
    **dict.fromkeys(("web_fetch", "web_scrape"), _web_page),
    **dict.fromkeys(("skill", "load_tools"), _saying("loaded")),
    "job": _job,
    "read_file": _read,
    "grep": _grep,
    "evidence_search": _evidence_search,
    "evidence_read": _evidence_read,
    "evidence_list": _evidence_list,
    "checklist": _checklist,
    "delegate": _delegate,
    "web_search": _saying("done"),
    "ask_user": _saying(""),  # its notice has the answer
    "task_propose": _saying("proposed"),
}
