"""A routine's progress as lines: one for each task of the file, however many items it has."""

from collections.abc import Iterator
from itertools import islice

from amos_tui.addons.routines.definition import Task, Verifier
from amos_tui.addons.routines.plan import Plan
from amos_tui.addons.routines.progress import Progress
from amos_tui.addons.routines.values import as_text
from amos_tui.schema.events.routines import StepMoved
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.values import Value
from amos_tui.tools.outside import call_summary

INSTANCES_SHOWN = 4
BAR_CELLS = 8
_LOOKS = {
    "pending": ("○", "muted"),
    "blocked": ("⊘", "muted"),
    "cancelled": ("⊘", "muted"),
    "skipped": ("–", "muted"),
    "in_progress": ("▸", "primary"),
    "waiting_external": ("?", "warning"),
    "completed": ("✓", "success"),
    "failed": ("✗", "error"),
}


class Row(Value):
    """One line of the tree: a task, one item's step, or the final verification."""

    depth: int
    name: str
    status: str
    verdict: str | None = None
    done: int | None = None
    total: int | None = None
    detail: str = ""

    @property
    def mark(self) -> str:
        return _LOOKS[self.status][0]

    @property
    def count(self) -> str:
        if self.done is None:
            return ""
        return f"{self.done:,}×" if self.total is None else f"{self.done:,}/{self.total:,}"

    def spans(self) -> tuple[tuple[str, str], ...]:
        role = _LOOKS[self.status][1]
        spans = [("  " * self.depth + f"{self.mark} ", role), (self.name, "muted" if role == "muted" else "")]
        if self.total and self.status != "completed":
            filled = (self.done or 0) * BAR_CELLS // self.total
            spans += [(" " + "█" * filled, "primary"), ("░" * (BAR_CELLS - filled), "faint")]
        notes = [(self.count, "muted"), (self.verdict, role), (one_line(self.detail), "muted")]
        return (*spans, *((f" {text}", text_role) for text, text_role in notes if text))


def headline(progress: Progress) -> str:
    state = progress.state
    if state == "completed":
        state = "verified" if progress.plan.routine.verify else "completed"
    return f"{progress.started.name} · {state} · {plural(progress.spend.calls, 'model call')}"


def rows(progress: Progress) -> list[Row]:
    routine = progress.plan.routine
    found = [row for task in routine.steps for row in _task_rows(progress, task, 0, None, 0)]
    if routine.verify:
        found.append(_row(progress, 0, "verification", progress.step(":verify")))
    return found


def outline(plan: Plan, tasks: list[Task], depth: int = 0) -> Iterator[tuple[str, str, str]]:
    """Each step's name and kind, and what it would do."""
    for task in tasks:
        does = task.prompt or f"{task.tool} {call_summary(task.args)}"
        if task.source:
            does = f"over {as_text(task.source.over)}, {plan.parallel(task)} at a time"
            does += ", skipping those that fail" * (task.source.on_failure == "skip")
        elif task.until:
            does = f"{task.until.label}, at most {plural(task.until.max_iterations, 'time')}"
        yield "· " * depth + task.name, task.kind, one_line(does)
        yield from outline(plan, task.tasks, depth + 1)
        if verifier := plan.routine.verifier_of(task):
            yield "· " * (depth + 1) + "verify", *_described(verifier)
    if plan.routine.verify and not depth:
        yield "verify", *_described(plan.routine.verify)


def _described(verifier: Verifier) -> tuple[str, str]:
    return next((kind, one_line(text)) for kind, text in verifier if isinstance(text, str))


def _task_rows(progress: Progress, task: Task, depth: int, total: int | None, left_out: int) -> Iterator[Row]:
    """The rows of a task and its own tasks. Its flow has `total` items, and has skipped `left_out` of them."""
    tally, unsettled = progress.tallies[task.name], list(progress.unsettled[task.name].values())
    if not depth:
        check = progress.steps.get(f"{task.name}:verify")
        step = check or next(reversed(unsettled), None) or progress.step(task.name)
        yield _row(progress, 0, task.name, step)
    else:
        done = tally["completed"] + tally["skipped"]
        status = "completed" if tally["completed"] else "skipped" if done else "pending"
        if unsettled or 0 < done < (total or 0) - left_out:
            status = next((step.status for step in unsettled if step.status != "pending"), "in_progress")
        verdict = f"{tally['verify']:,} verified" if tally["verify"] else None
        status = _in_view_of_the_end(progress, status)
        yield Row(depth=depth, name=task.name, status=status, done=done, total=total, verdict=verdict)
        for step in islice((step for step in unsettled if not task.tasks or step.detail), INSTANCES_SHOWN):
            yield _row(progress, depth + 1, step.path.partition(":")[0], step)
    skipped = [
        mark
        for flow, marks in progress.skipped.items()
        if flow.rpartition(".")[2] == task.name
        for _, mark in sorted(marks.items())
    ]
    for inner in task.tasks:
        yield from _task_rows(
            progress, inner, depth + 1, tally.get("items") if task.source else None, len(skipped)
        )
    for mark in skipped[:INSTANCES_SHOWN]:
        yield Row(depth=depth + 1, name=mark.path.partition(":")[0], status="skipped", detail=mark.item)


def _row(progress: Progress, depth: int, name: str, step: StepMoved) -> Row:
    status = _in_view_of_the_end(progress, step.status)
    return Row(depth=depth, name=name, status=status, verdict=step.verdict, detail=step.detail)


def _in_view_of_the_end(progress: Progress, status: str) -> str:
    if progress.state == "cancelled" and status in ("pending", "in_progress", "waiting_external"):
        return "cancelled"
    if progress.state == "failed" and status == "pending":
        return "blocked"
    return "pending" if status == "in_progress" and not progress.running else status
