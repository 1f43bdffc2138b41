"""The detail side of the task editor."""

from amos_tui.commands.families.mode import MEANINGS
from amos_tui.evidence.queries import Origin
from amos_tui.evidence.reading import command_of
from amos_tui.schema.memory import Entry
from amos_tui.schema.outcomes import Outcome
from amos_tui.schema.ports import Mode
from amos_tui.schema.tasks import Note, TaskState, UnknownAction
from amos_tui.schema.text import local_time, short_count, visible
from amos_tui.session.queries import Revision
from amos_tui.tasks.view import task_view, verdict_line
from amos_tui.ui.draw.lines import BLANK, Line, paragraph, text_of
from amos_tui.ui.evidence.formats import indented
from amos_tui.ui.task.rows import TaskRow
from amos_tui.workbench.features.task import NOT_A_GUARD

Paragraphs = list[tuple[str, str]]  # text and role


def laid_out(paragraphs: Paragraphs, width: int) -> list[Line]:
    return [line for text, role in paragraphs if text for line in (*paragraph(text, role, width), BLANK)]


def of_row(row: TaskRow | None, state: TaskState, mode: Mode) -> Paragraphs:
    """Describe a note or action, followed by what the model is told and what AMOS enforces."""
    if isinstance(row, UnknownAction):
        advice = "It may have taken effect. Check the outside system, then confirm it. Until then, a repeat asks first."
        about = [(f"{row.id} · {row.label}", "warning bold"), (f"{row.tool} {row.summary}", "")]
        about.append((verdict_line(row) if row.verdict else advice, "muted"))
    elif isinstance(row, Note):
        replaces = f" · replaces {row.supersedes}" if row.supersedes else ""
        meaning = {
            "pinned": NOT_A_GUARD,
            "proposed": "The model proposed this. It is not in force until you accept it.",
        }
        about = [
            (f"{row.id} · {row.category} · {verdict_line(row)}{replaces}", "accent bold"),
            (visible(row.text), ""),
        ]
        about.append((meaning.get(verdict_line(row), "It is on record only, and no longer sent."), "muted"))
    else:
        about = [(text_of(row or ()), "")]
    return [
        *about,
        ("Words to the model, in every request", "secondary bold"),
        (task_view(state) or "Nothing yet.", "muted"),
        ("Enforced by AMOS, whatever the model does", "secondary bold"),
        (
            f"Mode {mode}: {MEANINGS[mode]}. Also the blocklist, and the caps on steps, time and spend.",
            "muted",
        ),
    ]


def of_receipt(origin: Origin) -> Paragraphs:
    record = origin.record
    facts = [
        local_time(record.at, seconds=True),
        f"took {origin.seconds:.1f} s" if origin.seconds is not None else "",
    ]
    facts.append("exit 0" if command_of(record) and record.outcome == Outcome() else "")
    facts.append(f"allowed by {origin.approval}" if origin.approval else "")
    return [
        (f"{record.id} · {record.tool} · {record.outcome.label}", "accent bold"),
        (" · ".join(filter(None, facts)), "muted"),
        (
            visible(
                (command_of(record) or indented(record.arguments) or record.arguments or record.summary)[
                    :20_000
                ]
            ),
            "",
        ),
        ("A receipt shows what ran here, not what came of it elsewhere. Enter opens its output.", "muted"),
    ]


def of_revision(revision: Revision, state: TaskState) -> Paragraphs:
    lines = [f"{a.id} · {verdict_line(a)} · {a.tool} {a.summary}" for a in state.actions]
    lines += [f"{n.id} · {verdict_line(n)} · {n.category}: {n.text}" for n in state.notes]
    return [
        (f"Revision {revision.number} · {local_time(revision.at, seconds=True)}", "accent bold"),
        (revision.summary, ""),
        ("The task after it", "secondary bold"),
        ("\n".join(lines) or "Empty.", "muted"),
    ]


def of_entry(entry: Entry) -> Paragraphs:
    facts = [
        entry.store,
        f"{entry.priority} priority",
        f"{entry.scope} scope",
        f"{short_count(entry.tokens)} tokens",
    ]
    return [
        (entry.key, "accent bold"),
        (" · ".join(facts + (["kept"] if entry.pinned else [])), "muted"),
        (entry.description, "italic"),
        ((indented(entry.text) if entry.structured else None) or entry.text, ""),
    ]
