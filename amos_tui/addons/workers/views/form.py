"""A worker's form: parameters, bindings, tools and model, by keyboard."""

import asyncio
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Label, TextArea

from amos_tui.schema.events.workers import WorkerInputs
from amos_tui.schema.text import displayable, one_line
from amos_tui.ui.dialogs.base import ZoomedView, titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import BLANK, Line, cells, paragraph
from amos_tui.ui.draw.sections import entry_lines
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost

if TYPE_CHECKING:
    from amos_tui.addons.workers.form import Field, Form

MOST_SHOWN = 12


class Guide(Canvas):
    """The side pane: help for the focused field, and then every gap."""

    about: Sequence[str] = ()
    options: Sequence[str] = ()
    gaps: Sequence[str] = ()
    paths = False

    def draw(self, width: int, height: int) -> Sequence[Line]:
        lines = [
            line
            for text in self.about
            for line in entry_lines(text, width, "muted" if text[1:2] != " " else "")
        ]
        if self.options:
            more = f"  … {len(self.options) - MOST_SHOWN} more" if len(self.options) > MOST_SHOWN else ""
            names = (re.sub(r".*/(?=.)", "", o) if self.paths else o for o in self.options[:MOST_SHOWN])
            lines += paragraph(f"tab: {' · '.join(names)}{more}", "accent", width)
        return [
            *lines,
            *([BLANK] if lines else []),
            *(line for gap in self.gaps for line in entry_lines(gap, width)),
        ]


class WorkerForm(ZoomedView):
    """The screen that collects a worker's inputs. It sets `run_inputs` when they are accepted."""

    DEFAULT_CSS = """
    WorkerForm .field { height: auto; }
    WorkerForm.-wide .field { margin-top: 1; }
    WorkerForm .field Label { color: $foreground 70%; }
    WorkerForm .field:focus-within Label { color: $primary; text-style: bold; }
    WorkerForm .field Input { width: 1fr; }
    WorkerForm TextArea, WorkerForm TextArea:focus { width: 1fr; height: 3; border: none; padding: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "run", "run", priority=True),
        Binding("tab", "complete", "complete, else next", priority=True),
        Binding("down", "move(1)", "next field", key_display="↑↓ enter", priority=True),
        Binding("enter", "next", "next field, or run from the last", show=False, priority=True),
        Binding("up", "move(-1)", "field before", show=False, priority=True),
    ]

    def __init__(self, host: SessionHost, form: "Form") -> None:
        super().__init__(host)
        self.run_inputs: WorkerInputs | None = None
        self._form, self._guide = form, Guide()
        self._editors = [
            TextArea(displayable(field.start))
            if field.multiline
            else Input(displayable(field.start), "tab completes" if field.path or field.choices else "")
            for field in form.fields
        ]
        self._labels = [Label() for _ in form.fields]
        self._cycle: list[str] = []  # the completions that Tab is stepping through
        self._checking = self._submitted = False

    def compose(self) -> ComposeResult:
        with Horizontal(classes="split"):
            with titled(VerticalScroll(can_focus=False), self._form.plan.worker.title):
                for label, editor in zip(self._labels, self._editors, strict=True):
                    yield Horizontal(label, editor, classes="field")
            yield titled(Vertical(self._guide), "Before it runs")
        yield KeyHints()

    def on_mount(self) -> None:
        self._mark_fields()
        empty = (n for n, field in enumerate(self._form.fields) if field.required and not field.start)
        self._editors[next(empty, -1)].focus()

    async def on_descendant_focus(self) -> None:
        await self._explain()

    async def on_input_changed(self) -> None:
        await self._explain()

    async def action_next(self) -> None:
        if self.focused is self._editors[-1]:
            await self.action_run()
        else:
            self.action_move(1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Let a multi-line field keep Enter, and the arrows except on its first and last line."""
        if action == "move" and isinstance(editor := self.focused, TextArea):
            return editor.cursor_at_first_line if parameters == (-1,) else editor.cursor_at_last_line
        return action != "next" or not isinstance(self.focused, TextArea)

    def action_move(self, step: int) -> None:
        self._cycle = []
        self.set_focus(self._editors[(self._at + step) % len(self._editors)])

    async def action_complete(self) -> None:
        """Complete the field to the matches' common prefix, and then to each match in turn.

        With nothing to add, move to the next field.
        """
        await self._catch_up()
        editor, typed = self.focused, self._value(self._at)
        found = self._cycle if typed in self._cycle else await self._completions()
        if not isinstance(editor, Input) or found in ([], [typed]):
            return self.action_move(1)
        shared = os.path.commonprefix(found)  # noqa: RUF071 (completion goes by characters)
        if len(found) == 1 or (self._field.path and len(shared) > len(typed) and typed not in found):
            editor.value, self._cycle = shared, []
        else:
            editor.value, self._cycle = (
                found[(found.index(typed) + 1) % len(found) if typed in found else 0],
                found,
            )
        editor.cursor_position = len(editor.value)
        return None

    async def _catch_up(self) -> None:
        """Wait for the editor's queued keys, since a priority key overtakes those typed before it."""
        if self._editors[self._at].call_later((done := asyncio.Event()).set):
            await done.wait()

    async def action_run(self) -> None:
        await self._catch_up()
        if not self._checking:
            self._checking = True
            self._guide.gaps = ["Checking…"]
            self._guide.redraw()
            self.amos.main.actions.start(self._submit)

    async def _submit(self) -> None:
        fields = self._form.fields
        try:
            run_inputs = await self._form.submit(
                {field.key: self._value(n) for n, field in enumerate(fields)}
            )
        finally:
            self._checking, self._submitted = False, True
        if run_inputs and self.is_active:
            self.run_inputs = run_inputs
            self.action_close()
        elif self.is_active:
            wrong = self._mark_fields()
            self._editors[next((n for n, field in enumerate(fields) if field.key in wrong), self._at)].focus()
            await self._explain()

    @property
    def _at(self) -> int:
        return self._editors.index(self.focused) if self.focused in self._editors else 0

    @property
    def _field(self) -> "Field":
        return self._form.fields[self._at]

    def _value(self, index: int) -> str:
        editor = self._editors[index]
        return editor.value if isinstance(editor, Input) else editor.text

    async def _completions(self) -> list[str]:
        return await asyncio.to_thread(self._form.completions, self._field, self._value(self._at))

    def _gaps(self) -> list[tuple[str, str]]:
        """The gaps to show, as (subject, line).

        Until the first submit, those that a field is there to fill are hidden.
        """
        empty = {field.key for field in self._form.fields if field.key.startswith("parameter:")}
        answered = {
            "model_unavailable" for field in self._form.fields if field.key == "model" and field.start
        }
        gaps = sorted(self._form.plan.gaps, key=lambda gap: gap.severity)
        shown = [
            g
            for g in gaps
            if self._submitted or not (g.subject in empty or g.code in ("missing_binding", *answered))
        ]
        return [
            (
                gap.subject,
                gap.line + (" Running from here does that." if gap.code == "snapshot_changed" else ""),
            )
            for gap in shown
        ]

    def _mark_fields(self) -> set[str]:
        wrong = {subject for subject, line in self._gaps() if line[0] == "✗"}
        names = [one_line(field.label, 24) + (" *" if field.required else "") for field in self._form.fields]
        for label, name, field in zip(self._labels, names, self._form.fields, strict=True):
            label.styles.width = max(map(cells, names)) + 4
            label.update(Content.assemble(("✗ " if field.key in wrong else "  ", "$error bold"), name))
        return wrong

    async def _explain(self) -> None:
        guide, field, gaps = self._guide, self._field, self._gaps()
        guide.options = self._cycle if self._value(self._at) in self._cycle else await self._completions()
        guide.about = [*(line for subject, line in gaps if subject == field.key), *filter(None, [field.hint])]
        guide.gaps, guide.paths = [line for subject, line in gaps if subject != field.key], field.path
        guide.redraw()
