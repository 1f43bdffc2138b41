"""The row of a tool call: what it was about, its result in words, and a glimpse of its output or diff."""

import re
from collections.abc import Sequence

from amos_tui.schema.events.conversation import ContextAdded
from amos_tui.schema.events.tools import USER_SHELL, ToolFinished
from amos_tui.schema.text import displayable, one_line, plural, short_count
from amos_tui.schema.tokens import estimate_text
from amos_tui.ui.draw.diffs import diff_page, diff_parts
from amos_tui.ui.draw.lines import MARK_ROLES, Line, Span, chop, clip, hang, paragraph, text_of, width_of
from amos_tui.ui.draw.links import Link, Place
from amos_tui.ui.transcript.blocks import Look
from amos_tui.ui.transcript.results import Result, result_of

DIFF_ROWS, NEW_FILE_ROWS = 20, 8
FIRST_ROWS, LAST_ROWS = 3, 5
USERS_ROWS = 16  # of a command that the user ran, who wants to see its output
LEAST_SUBJECT = 24  # cells; with less room, the result goes on a line of its own
Page = tuple[int, int]  # offsets in a diff
_RULE = re.compile(r"([=_─-])\1{8,}")
_GUTTER: Span = ("  │ ", "faint decor")
_INDENT: Span = ("  ", "decor")


def tool_lines(event: ToolFinished, page: Page, look: Look) -> list[Line]:
    """`page` is the first page of its diff."""
    result, outcome, width = result_of(event), event.outcome, look.width
    role = MARK_ROLES[outcome.mark]
    seconds = f"{event.seconds:.1f} s" if (event.seconds or 0) >= 1 else ""
    words = " · ".join(filter(None, [one_line(result.words, 200), seconds]))
    subject = links(result.files) if result.files else [(one_line(result.subject, 400), "")]
    lines = heading(
        (outcome.mark, role), event.tool, subject, (words, "muted" if outcome.ok else role), width
    )
    if event.diff and look.expanded:
        return lines + expanded_diff_lines(event, page, look)
    if event.diff:
        lines += hang(_start_of_diff(event, look._replace(width=width - 2)), _INDENT)
    elif look.expanded:
        lines += output_lines(result.output, width)
    elif result.glimpse and result.output.strip():
        lines += _glimpse(event, result, look)
    return lines + _notes(event, look)


def expanded_diff_lines(event: ToolFinished, page: Page, look: Look) -> list[Line]:
    """One page of an expanded diff. The row's notes follow the last."""
    if not look.expanded:
        return []
    lines = hang(diff_page(event.diff, *page, look.width - 2, event.summary), _INDENT)
    return lines + _notes(event, look) if page[1] == len(event.diff) else lines


def _notes(event: ToolFinished, look: Look) -> list[Line]:
    outcome, width, lines = event.outcome, look.width, list[Line]()
    if event.changed and not event.diff:
        lines += _changed_files(event, look)
    if outcome.completion == "unknown":
        how = f"Press {look.key('confirm', 'f10')} to say what became of it."
        lines += _note(f"It may have taken effect. Check before trying again. {how}", "warning", width)
    if event.notice and not event.notice.startswith("Started in the background"):  # as the heading says
        lines += _note(event.notice, "muted", width)
    if share := event.share_shown:
        lines += _note(f"The model saw {share}. Record e{event.evidence} has it all.", "faint", width)
    elif look.expanded and event.evidence:
        lines += _note(f"record e{event.evidence} · {_tokens(event.text)}", "faint decor", width)
    return lines


def attachment_lines(event: ContextAdded, look: Look) -> list[Line]:
    size = "a picture" if event.image else _tokens(event.text)
    lines = heading(
        ("+", "accent"), "attached", [(one_line(event.label, 400), "")], (size, "muted"), look.width
    )
    if look.expanded:
        lines += output_lines(
            re.sub(r"^<amos-attachment>\n.*\n|\n</amos-attachment>$", "", event.text), look.width
        )
        lines += _note(f"record e{event.evidence}", "faint decor", look.width)
    return lines


def heading(mark: Span, tool: str, subject: Sequence[Span], result: Span, width: int) -> list[Line]:
    """A row's first line. The subject is cut to leave room for the result, unless too little would be left."""
    tool = tool.replace("__dot__", ".").replace("__col__", ":")  # as a worker's file names it
    name = (mark, (f" {one_line(tool, 40)}" + " " * bool(width_of(subject)), "bold"))
    ending = ((" · ", "faint"), result) if result[0] else ()
    room = width - width_of(name) - width_of(ending)
    if room >= min(LEAST_SUBJECT, width_of(subject)):
        return [(*name, *_cut(subject, room), *ending)]
    first = clip((*name, *_cut(subject, width - width_of(name))), width)
    return [first, *(_note(*result, width) if ending else ())]


def links(places: Sequence[Place]) -> list[Span]:
    """Paths with commas between them, each of which opens."""
    pairs = (((", ", "muted"), (Link(one_line(place.path, 400), place), "link")) for place in places)
    return [span for pair in pairs for span in pair][1:]


def output_lines(text: str, width: int) -> list[Line]:
    lines = chop([(displayable(text), "muted")], width - len(_GUTTER[0])) if text else []
    return hang(lines, _GUTTER, _GUTTER)


def last_lines(text: str, most: int, width: int) -> tuple[list[Line], int]:
    """The last rows of some output without its blank lines, and how many of its lines are not shown whole."""
    lines, rows = text.rstrip().split("\n"), list[Line]()
    while lines and len(rows) < most:
        # A carriage return starts its line afresh, as in a progress bar.
        line = lines[-1].rstrip("\r").rpartition("\r")[2].rstrip()
        line = line[-most * width * 2 :]
        if len(line) > width - len(_GUTTER[0]):  # a test runner's rule, drawn for a wider terminal
            line = _RULE.sub(lambda rule: rule[1] * 8, line)
        rows[:0] = output_lines(line, width)
        if len(rows) <= most:
            lines.pop()
    return rows[-most:], len(lines)


def more_marker(what: str, look: Look, lead: Span = _INDENT) -> Line:
    """The line that stands for what a collapsed row leaves out."""
    return clip([lead, (f"… {what} · {look.key('expand', 'ctrl+o')} expands", "faint decor")], look.width)


def is_marker(line: Line) -> bool:
    return bool(re.fullmatch(r"[ │▌]*… .* · \S+ expands *", text_of(line)))


def _cut(subject: Sequence[Span], room: int) -> Line:
    """Cut a subject to fit. A path loses its start rather than its name, and still opens."""
    if len(subject) == 1 and isinstance(link := subject[0][0], Link) and width_of(subject) > room:
        return ((Link(text_of(clip([(link[::-1], "")], room))[::-1], link.place), subject[0][1]),)
    return clip(subject, room)


def _glimpse(event: ToolFinished, result: Result, look: Look) -> list[Line]:
    if result.glimpse == "end":
        by_user = event.tool == USER_SHELL and event.summary.startswith("!")
        most = USERS_ROWS if by_user else LAST_ROWS
        rows, hidden = last_lines(result.output, most + 1, look.width)
        if not hidden:  # a marker would take the room of the one line that it hides
            return rows
        rows, hidden = last_lines(result.output, most, look.width)
        count = "earlier lines" if event.share_shown else plural(hidden, "earlier line")
        return [more_marker(count, look, _GUTTER), *rows]
    start = result.output[: (FIRST_ROWS + 2) * look.width * 2]
    rows = output_lines("\n".join(filter(str.strip, start.split("\n"))), look.width)
    if len(rows) <= FIRST_ROWS + 1 and start == result.output:
        return rows
    return [*rows[:FIRST_ROWS], more_marker("more", look, _GUTTER)]


def _start_of_diff(event: ToolFinished, look: Look) -> list[Line]:
    """Only the start is coloured, so a long diff costs no more than a short one."""
    most = NEW_FILE_ROWS if event.diff.startswith("@@ -0,0 ") else DIFF_ROWS
    start = "\n".join(event.diff[: most * look.width * 2].split("\n")[: most * 2])
    parts, rows, shown = diff_parts(displayable(start), look.width, event.summary), list[Line](), 0
    if start == event.diff and sum(map(len, parts)) <= most + 1:
        return [line for part in parts for line in part]
    for part in parts:
        rows += part
        shown += len(rows) <= most
    hidden = max(1, event.diff.count("\n") + 1 - shown)
    count = "more lines" if event.diff.endswith("the rest is in /diff") else plural(hidden, "more line")
    return [*rows[:most], more_marker(count, look)]


def _changed_files(event: ToolFinished, look: Look) -> list[Line]:
    count = len(event.changed) + event.more_changed
    lead: Span = (f"  changed {plural(count, 'file')}: " if count > 1 else "  changed ", "muted")
    places = [Place(name) for name in event.changed]
    more = [(f" and {event.more_changed:,} more", "muted")] * bool(event.more_changed)
    if not look.expanded or count == 1:
        return [clip([lead, *_cut([*links(places), *more], look.width - len(lead[0]))], look.width)]
    names = [_cut(links([place]), look.width - 4) for place in places]
    return [(lead,), *hang(names, ("    ", "")), *((("   ", ""), span) for span in more)]


def _note(text: str, role: str, width: int) -> list[Line]:
    return hang(paragraph(text, role, width - 2), _INDENT)


def _tokens(text: str) -> str:
    count = estimate_text(text)
    return f"{short_count(count)} token{'s' * (count != 1)}"
