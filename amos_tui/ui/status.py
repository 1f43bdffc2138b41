"""The status line at the top: the folder, the model, the cost, and whether AMOS is working or waiting."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

from amos_tui.schema.live import STORE_OPERATION, Changed
from amos_tui.schema.text import one_line, plural
from amos_tui.state.spend import NEAR_CAP, brief_cost
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, cells, clip, fit, spread, width_of, with_role
from amos_tui.ui.host import SessionHost, StatusPart
from amos_tui.ui.sessions.standing import WAITING, WORKING
from amos_tui.ui.signals import CameToFront, Measured, WaitingChanged
from amos_tui.ui.textual_internals import set_window_title

WIDE = 120
FOLDER_CELLS = 16
_MODE_ROLES = {"plan": "accent", "ask": "", "edit": "warning", "auto": "error"}
_DOT: Span = (" · ", "faint")


class StatusLine(Canvas):
    """Draws the status line. It also sets the window title and rings the bell."""

    DEFAULT_CSS = "StatusLine { height: 1; }"

    def __init__(self, host: SessionHost) -> None:
        super().__init__()
        self._amos = host
        self._measured: Measured | None = None
        self._operation: str | None = None
        self._branch = ""
        self._title = ""
        self.copies: set[Canvas] = set()

    def follow(self, signal: object) -> None:
        if isinstance(signal, Measured):
            self._measured = signal
            self._update()
        elif isinstance(signal, WaitingChanged):
            if signal.began and (self._amos.bench.runs.busy or not self._amos.in_front.is_set()):
                self.app.bell()
            self._update()
        elif isinstance(signal, CameToFront):
            self._title = ""
            self._update()
        elif isinstance(signal, Changed) and signal.topic in ("mode", "caps", "jobs"):
            self._update()
        elif isinstance(signal, Changed) and signal.topic in ("busy", "session"):
            ended, self._operation = self._operation, self._amos.bench.runs.activity
            if not self._operation:
                from amos_tui.tools.repository import branch_of  # not before the first frame

                self._branch = one_line(branch_of(self._amos.bench.workspace.root), 30)
                if ended and ended != STORE_OPERATION:
                    self.app.bell()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [self.line(width, with_gauge=width < WIDE or not self._amos.app.side[0])]

    def redraw(self) -> None:
        super().redraw()
        for copy in self.copies:
            copy.redraw()

    def line(self, width: int, *, with_gauge: bool) -> Line:
        left: list[Span] = [(" AMOS ", "primary bold")]
        right: list[Span] = []
        if self._measured:
            right = self._figures(self._measured, width, with_gauge)
            left += self._whereabouts(width - width_of(left) - width_of(right) - 1, wide=width >= WIDE)
        return with_role(fit(spread(left, right, width), width), "on-surface")

    def _whereabouts(self, room: int, *, wide: bool) -> list[Span]:
        """The session's title, folder and branch, fitted to `room`.

        The folder's path is dropped first, then the title is cut, and the folder's own name goes last.
        """
        folder, info = self._amos.bench.workspace.root, self._amos.bench.session.info
        fork: list[Span] = [("fork ", "secondary")] if info.forked_from else []
        if not wide:
            return [*fork, (one_line(folder.name), "muted")]
        home = Path.home()
        branch = (f" ({self._branch})" if self._branch else "", "secondary")
        path = f"~/{folder.relative_to(home)}" if folder.is_relative_to(home) else str(folder)
        title = one_line(info.title.removesuffix(" (fork)") if fork else info.title, 40)
        room -= width_of([(" ", ""), *fork, _DOT, branch])
        place = one_line(path if cells(title + path) <= room else folder.name, 200)
        heading = [*clip([(title, "bold")], max(8, room - cells(place))), _DOT] if title else []
        return [(" ", ""), *fork, *heading, (place, "muted"), branch]

    def _figures(self, measured: Measured, width: int, with_gauge: bool) -> list[Span]:
        """The right side of the line, in the fullest form that leaves space for the folder."""
        forms = [self._form(measured, squeeze) for squeeze in range(with_gauge, 3)]
        return next((form for form in forms if width_of(form) <= width - FOLDER_CELLS), forms[-1])

    def _form(self, measured: Measured, squeeze: int) -> list[Span]:
        """Build the right side of the line.

        A `squeeze` of 0 is for use with the side panes, 1 without them, and 2 drops all that can go.
        """
        from amos_tui.workbench.features.jobs import Shell  # not before the first frame
        from amos_tui.workbench.features.routing import Routing

        bench = self._amos.bench
        routing, mode, (state, ink) = bench.feature(Routing).settings, bench.permissions.mode, self._state()
        spans = [(state.removesuffix(" for you") if squeeze == 2 else state, ink), _DOT]
        if jobs := len(bench.feature(Shell).jobs.running):
            spans += [(plural(jobs, "job"), "secondary"), _DOT]
        if measured.spec and measured.budget:
            route, budget = measured.spec.route, measured.budget
            if squeeze < 2 and (route.source == "explicit" or route.name != "default"):
                spans.append((one_line(route.name, 8 if squeeze else 16) + " → ", "secondary"))
            spans += [(one_line(route.target.model, (40, 18, 12)[squeeze]), "accent"), _DOT]
            spans += [(route.target.effort, "muted"), _DOT] if route.target.effort and not squeeze else []
            if squeeze:
                ink = {"ok": "primary", "warning": "warning", "critical": "error"}[budget.status]
                gauge = ("█" * min(5, ceil(budget.share * 5))).ljust(5, "░") + " "
                spans += [(gauge if squeeze == 1 else "", ink), (f"{budget.share:.0%}", ""), _DOT]
        elif agent := bench.external_agent:
            spans += [(one_line(agent.name, 16), "secondary"), _DOT]
            if agent.model and not squeeze:
                spans += [(one_line(agent.model, 40), "accent"), _DOT]
            spans += [(agent.context, "muted"), _DOT] if squeeze < 2 else []
        else:
            spans += [("see /routing" if routing.routes else "no model", "warning"), _DOT]
        if routing.local_only:
            spans += [("local" if squeeze else "local-only", "success"), _DOT]
        return [*spans, (mode, _MODE_ROLES[mode]), _DOT, self._spend(squeeze == 2), (" ", "")]

    def _spend(self, brief: bool) -> Span:
        from amos_tui.workbench.features.limits import Limits

        bench = self._amos.bench
        spend = bench.session.state.spend
        label = brief_cost(spend.label) if brief else spend.label
        caps = {cap.scope: cap for cap in bench.feature(Limits).caps() if cap.kind == "cost"}
        if cap := caps.get("session"):
            return (f"{label} of {cap.label}", "warning" if spend.cost >= cap.amount * NEAR_CAP else "")
        return (label + (f" ({caps['run'].label} a run)" if caps and not brief else ""), "")

    def _state(self) -> Span:
        bench = self._amos.bench
        if self._amos.waiting:
            return WAITING
        if bench.runs.busy:
            return WORKING
        return ("read-only", "warning") if bench.session.read_only else ("ready", "muted")

    def _update(self) -> None:
        if not self._amos.in_front.is_set():
            return
        self.redraw()
        title = one_line(f"{self._state()[0]} · {self._amos.bench.session.info.title or 'AMOS'}", 80)
        if title != self._title:
            self._title = title
            set_window_title(self.app, title)


class StatusCopy(Canvas):
    """A copy of the status line, shown above a full-screen view."""

    DEFAULT_CSS = "StatusCopy { height: 1; dock: top; }"

    def __init__(self, original: StatusPart) -> None:
        super().__init__()
        self._original = original

    def on_mount(self) -> None:
        self._original.copies.add(self)

    def on_unmount(self) -> None:
        self._original.copies.discard(self)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [self._original.line(width, with_gauge=True)]
