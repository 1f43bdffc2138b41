"""The Changes view: the files that differ, their diffs, and where each hunk came from."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from amos_tui.commands.intents import OpenContext
from amos_tui.schema.errors import UsageError
from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.tools import ToolFinished
from amos_tui.schema.live import Changed
from amos_tui.schema.messages import Prompt
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line
from amos_tui.ui.changes.diff_list import DiffList
from amos_tui.ui.changes.rows import DiffRow, diff_rows, file_row
from amos_tui.ui.dialogs.base import ReloadingView, show, titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, clip, divider, tab_strip
from amos_tui.ui.draw.links import Place
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost
from amos_tui.ui.transcript.opening_files import open_place
from amos_tui.undo.unwinding import Unwound
from amos_tui.workbench.changes import reverting, wording
from amos_tui.workbench.changes.blame import Origin, origin_of, span_near
from amos_tui.workbench.changes.comparing import (
    TITLES,
    FileDiff,
    Hunk,
    Scope,
    compare,
    scopes_of,
    totals,
    usual_scope,
)

_Place = tuple[FileDiff, list[tuple[int, int]] | None]


class _Lines(Canvas):
    """A few fixed lines."""

    lines: Sequence[Line] = ()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [clip(line, width) if line else divider(width) for line in self.lines]

    def show(self, *lines: Line) -> None:
        self.lines = lines
        self.redraw()


class ChangesView(ReloadingView):
    """Lists the changed files beside the diff of the marked one."""

    PLACE = "Changes view"
    DEFAULT_CSS = """
    ChangesView #tabs { height: 1; }
    ChangesView #origin { height: 3; }
    ChangesView.-wide .split > #files { width: 34%; }
    ChangesView.-narrow .split > #files { height: 6; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "hunk(1)", "next", id="changes.next", tooltip="Go to the next hunk"),
        Binding("p", "hunk(-1)", "Go to the previous hunk", id="changes.previous", show=False),
        Binding("c", "comment", "comment", id="changes.comment", tooltip="Send a prompt about this line"),
        Binding("r", "revert('hunk')", "revert hunk", id="changes.revert_hunk", tooltip="Revert this hunk"),
        Binding("f", "revert('file')", "file", id="changes.revert_file", tooltip="Revert this file"),
        Binding(
            "s",
            "revert('step')",
            "step",
            id="changes.revert_step",
            tooltip="Revert the step that made this hunk",
        ),
        Binding(
            "o", "request", "request", id="changes.request", tooltip="Open the request that led to this hunk"
        ),
        Binding("e", "edit", "edit", id="changes.edit", tooltip="Open the file in your editor, at this line"),
        Binding("1", "scope('turn')", "Show this turn's changes", id="changes.turn", show=False),
        Binding("2", "scope('session')", "Show this session's changes", id="changes.session", show=False),
        Binding("3", "scope('git')", "Show what is not committed", id="changes.git", show=False),
        Binding("4", "scope('worktree')", "Show what is not merged", id="changes.worktree", show=False),
    ]

    def __init__(self, host: SessionHost, scope: Scope, path: str) -> None:
        super().__init__(host)
        self._first = path
        self._scope = scope
        self._shown: FileDiff | None = None
        self._asked: _Place | None = None  # what `_origin` is of
        self._origin: Origin | None = None
        self.files = RowList[FileDiff](file_row, "Comparing…")
        self.lines = DiffList()
        self._tabs, self._origin_lines = _Lines(id="tabs"), _Lines(id="origin")
        self._list = titled(Vertical(self._tabs, self.files, id="files"), "Changes")
        self._diff = titled(Vertical(self.lines, self._origin_lines), "Diff")

    def compose(self) -> ComposeResult:
        yield Horizontal(self._list, self._diff, classes="split")
        yield KeyHints()

    def concerns(self, signal: object) -> bool:
        if isinstance(signal, Logged):
            return isinstance(signal.event, ToolFinished) and signal.event.effect != "read"
        return isinstance(signal, Changed) and signal.topic == "files"

    async def reload(self) -> None:
        scope = self._scope
        self._tabs.show(tab_strip(scopes_of(self.bench.workspace), list(TITLES).index(scope)))
        try:
            files, empty = await compare(self.bench, scope), f"No file has changed {TITLES[scope]}."
        except UsageError as error:
            files, empty = [], str(error)
        if scope == self._scope:
            self.files.empty, self._list.border_subtitle = empty, Content(totals(files) if files else "")
            same = (
                n
                for n, file in enumerate(files)
                if file.path == (self._shown.path if self._shown else self._first)
            )
            self.files.set_items(files, next(same, None))

    def on_row_list_chosen(self) -> None:
        self.lines.focus()

    def on_row_list_moved(self) -> None:
        if (file := self.files.current) is not self._shown:
            self._show_file(file)
        spans = self._marked_lines()
        if not file:
            self._origin_lines.show()
        elif not (self._asked and self._asked[0] is file and self._asked[1] == spans):
            asked = self._asked = file, spans
            self._origin = None
            self.amos.main.actions.start(lambda: self._find_origin(asked))

    def _marked_lines(self) -> list[tuple[int, int]] | None:
        row = self.lines.current
        return [span_near(row.hunk, row.number - 1)] if row and row.hunk else None

    def action_scope(self, scope: Scope) -> None:
        self._scope = scope
        self.reloads.now()

    def action_edit(self) -> None:
        async def edit(place: Place) -> None:
            await open_place(self.amos, place)
            self.reloads.now()

        if (file := self._shown) and (row := self.lines.current):
            self.amos.main.actions.start(lambda: edit(Place(file.path, row.number)))

    def on_diff_list_number_clicked(self) -> None:
        self.action_edit()

    def action_hunk(self, step: int) -> None:
        rows, here = self.lines.items, self.lines.current
        starts = _hunk_starts(rows)
        index = (
            next((n for n, start in enumerate(starts) if here and rows[start].hunk is here.hunk), -1) + step
        )
        if 0 <= index < len(starts):
            self.lines.action_move(
                min(starts[index] + 8 * step, len(rows)) - self.lines.cursor
            )  # its lines show too
            self.lines.action_move(starts[index] - self.lines.cursor)
        else:
            self.files.action_move(step)

    def action_request(self) -> None:
        if self._origin and self._origin.request:
            self.amos.main.actions.open(OpenContext(at=self._origin.request))
        else:
            self.amos.tell("No request of AMOS's led to this change.")

    def action_comment(self) -> None:
        async def comment(file: FileDiff, row: DiffRow) -> None:
            place = file.name + f", line {row.number}" * bool(row.page)
            quoted = row.text[1:].strip() if row.page else ""
            question = Question(text=f"What should the model know or do about {place}?", detail=quoted[:500])
            if said := (await self.bench.interaction.ask(question) or "").strip():
                where = f"In {place}" + ", which was removed" * row.text.startswith("-")
                self.action_close()
                await self.amos.main.actions.send(
                    Prompt(text=f"{where}:\n" + f"> {quoted[:500]}\n" * bool(quoted) + f"\n{said}")
                )

        if (file := self._shown) and (row := self.lines.current):
            self.amos.main.actions.start(lambda: comment(file, row))

    def action_revert(self, part: str) -> None:
        async def revert(file: FileDiff, hunk: Hunk | None) -> None:
            self.bench.runs.require_idle("revert")
            if part == "step":
                if not (origin := await origin_of(self.bench.session, file, spans)):
                    raise UsageError("No step of this session made that change.")
                what, plan = (
                    f"the step “{one_line(origin.step, 60)}”",
                    await reverting.step_plan(self.bench.session, origin.seq),
                )
            elif part == "hunk" and hunk:
                what, plan = (
                    f"the hunk at line {hunk.ranges[0][2] + 1} of {file.name}",
                    reverting.hunk_plan(file, hunk.ranges),
                )
            else:
                what, plan = file.name, reverting.file_plan(file)
            await self._revert(what, plan)

        if (file := self._shown) and (row := self.lines.current):
            spans = self._marked_lines()
            self.amos.main.actions.start(lambda: revert(file, row.hunk))

    async def _revert(self, what: str, plan: Unwound) -> None:
        bench = self.bench
        detail = wording.in_sections(wording.plan_lists(plan, bench.workspace))
        if not plan.writes:
            raise UsageError(f"There is nothing to revert in {what}.\n{detail}".strip())
        question = Question(
            text=f"Revert {what}?", detail=detail, options=("Revert", "Cancel"), free_text=False
        )
        if await bench.interaction.ask(question) == "Revert":
            meanwhile = await reverting.revert(bench, what, plan)
            self.amos.tell(f"{wording.report(plan, meanwhile, bench.workspace)} /redo reverses this.")

    def _show_file(self, file: FileDiff | None) -> None:
        stays = file and self._shown and file.path == self._shown.path
        self._shown, rows = file, diff_rows(file) if file else ()
        self._diff.border_title = Content(one_line(f"{file.name} · {file.state}", 300) if file else "Diff")
        self.lines.file_name = file.name if file else ""
        self.lines.set_items(rows, None if stays else next(iter(_hunk_starts(rows)), 0))

    async def _find_origin(self, asked: _Place) -> None:
        origin = await origin_of(self.bench.session, *asked)
        if asked is not self._asked:
            return
        self._origin = origin
        if not origin:
            self._origin_lines.show((), (("No step of this session made this change.", "muted"),))
            return
        request = [(f"request {origin.request} · ", "muted")] if origin.request else []
        prompt = ((("prompt ", "muted"), (one_line(origin.prompt, 300), "")),) if origin.prompt else ()
        self._origin_lines.show(
            (), (("step   ", "muted"), *request, (one_line(origin.step, 300), "")), *prompt
        )


def _hunk_starts(rows: Sequence[DiffRow]) -> list[int]:
    """The first added or removed line of each hunk."""
    starts: dict[int, int] = {}
    for index, row in enumerate(rows):
        if row.page and row.text[:1] in ("+", "-"):
            starts.setdefault(id(row.hunk), index)
    return list(starts.values())


async def open_view(host: SessionHost, scope: Scope | None, path: str) -> None:
    await show(host, ChangesView(host, scope or usual_scope(host.bench.workspace), path))
