"""The items of a map or fold: which one a step belongs to, and those that were skipped."""

import json
import re
from typing import Any

from amos_tui.addons.routines.progress import Progress
from amos_tui.addons.routines.values import as_text
from amos_tui.schema.events.routines import StepMoved
from amos_tui.schema.text import one_line, plural
from amos_tui.schema.values import Json, Value

MOST_REPORTED = 20


class Item(Value):
    """One item of a map or fold."""

    flow: str  # its path
    index: int

    @property
    def path(self) -> str:
        return f"{self.flow}[{self.index}]"


def item_at(progress: Progress, path: str) -> Item | None:
    """The innermost item that the step at `path` works on."""
    for found in reversed(list(re.finditer(r"([\w-]+)\[(\d+)\]", path))):
        if progress.plan.tasks[found[1]].source:
            return Item(flow=path[: found.end(1)], index=int(found[2]))
    return None


async def read_items(progress: Progress, flow: str) -> list[Any]:
    return list(json.loads(await progress.read(progress.step(f"{flow}:items").output or 0)))


def label_of(value: Any) -> str:
    return one_line(as_text(value), 100)


async def skip(progress: Progress, item: Item, value: Any, stopped_at: StepMoved, *, by_user: bool) -> None:
    name = stopped_at.path.removeprefix(f"{item.path}.").partition(":")[0]
    detail = f"{name} {stopped_at.state}: {stopped_at.detail}"
    await progress.move(
        f"{item.path}:skip", status="skipped", item=label_of(value), detail=detail, confirmed=by_user
    )


def is_skipped(progress: Progress, path: str) -> bool:
    """Whether the step at `path` belongs to an item that was skipped, at any depth."""
    return any(progress.step(f"{path[: end.end()]}:skip").settled for end in re.finditer(r"\]", path))


def none_succeeded(progress: Progress, flow: str) -> bool:
    """Whether every item of the flow failed and was skipped, without the user's seeing any of them."""
    marks = progress.skipped[flow].values()
    return 0 < len(marks) == progress.step(f"{flow}:items").items and not any(m.confirmed for m in marks)


async def skipped_from(progress: Progress, flow: str) -> list[Json]:
    """The items that a flow skipped, as `{{skipped.TASK}}` gives them."""
    marks = sorted(progress.skipped[flow].items())
    items = await read_items(progress, flow) if marks else []
    return [{"index": index, "item": items[index], "reason": mark.detail} for index, mark in marks]


async def pairs_from(progress: Progress, flow: str, output: str) -> list[Json]:
    """Each result in a map's output beside its item, as `{{pairs.TASK}}` gives them."""
    items = await read_items(progress, flow)
    kept = (index for index in range(len(items)) if index not in progress.skipped[flow])
    return [
        {"index": index, "item": items[index], "result": result}
        for index, result in zip(kept, json.loads(output), strict=True)
    ]


def summary(progress: Progress, flow: str) -> str:
    """How many items a flow had, and how many of them it skipped."""
    count, skipped = progress.step(f"{flow}:items").items or 0, len(progress.skipped[flow])
    return plural(count, "item") + f", {skipped:,} skipped" * bool(skipped)


def report(progress: Progress, most: int | None = MOST_REPORTED) -> str:
    """Every item that the routine skipped, and why. It is empty if there is none."""
    if not (marks := progress.all_skipped()):
        return ""
    lines = [
        f"  {mark.path.partition(':')[0]} “{mark.item}”: {one_line(mark.detail, 300)}"
        for mark in marks[:most]
    ]
    more = [f"  /routine inspect lists the other {len(marks) - len(lines):,}."] * (len(marks) > len(lines))
    return "\n".join([f"Skipped {plural(len(marks), 'item')}:", *lines, *more])
