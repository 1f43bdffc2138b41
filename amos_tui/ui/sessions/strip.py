"""The strip that shows each open session, when there are several."""

from collections.abc import Sequence

from textual import events

from amos_tui.state.spend import brief_cost
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, clip, fit, spread, width_of, with_role
from amos_tui.ui.footer import key_label
from amos_tui.ui.host import AppHost, SessionHost
from amos_tui.ui.sessions.standing import WAITING, WORKING, name_of

LONGEST_NAME, SHORTEST_NAME = 28, 6
_FORMS = (
    14,
    10,
    8,
    SHORTEST_NAME,
)  # the room for a name that each needs: words, short words, marks, and no cost
_ENDINGS: dict[str, Span] = {
    "": ("○ ready", "muted"),
    "done": ("✓ done", "muted"),
    "failed": ("✗ failed", "error"),
}


class SessionStrip(Canvas):
    """Draws each session's number, name, state and cost. Where room is short, words give way to their marks."""

    DEFAULT_CSS = "SessionStrip { height: 1; display: none; }"

    def __init__(self, app: AppHost) -> None:
        super().__init__()
        self._amos = app
        self._ends: list[int] = []  # the column at which each session's part ends

    def update(self) -> None:
        self.display = len(self._amos.sessions.hosts) > 1
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        hosts = self._amos.sessions.hosts
        for squeeze in range(len(_FORMS)):
            bare = [self._part(number, host, 0, squeeze) for number, host in enumerate(hosts, 1)]
            if (room := (width - sum(map(width_of, bare))) // len(hosts) - 1) >= _FORMS[squeeze]:
                break
        room = min(room, LONGEST_NAME) if room >= SHORTEST_NAME else 0
        line: list[Span] = []
        self._ends = []
        for number, host in enumerate(hosts, 1):
            line += self._part(number, host, room, squeeze)
            self._ends.append(width_of(line))
        hint = [(f"{key_label(self._amos.keymap.get('next_session', 'f8'))} next ", "faint")]
        return [spread(line, hint, width) if width_of([*line, *hint]) < width else fit(line, width)]

    def on_click(self, event: events.Click) -> None:
        if number := next((n for n, end in enumerate(self._ends, 1) if event.x < end), None):
            self._amos.sessions.switch(number)

    def _part(self, number: int, host: SessionHost, room: int, squeeze: int) -> Line:
        state, role = _state(host)
        words = (state, state.removesuffix(" for you"), state[0], state[0])[squeeze]
        spend = host.bench.session.state.spend if host.ready.is_set() else None
        cost = f"{brief_cost(spend.label)} " if spend and spend.calls and squeeze < 3 else ""
        in_front = host is self._amos.sessions.front
        name = [*clip([(name_of(host), "bold" if in_front else "")], room), (" ", "")] if room else []
        part = [
            (f" {number} ", "primary bold reverse" if in_front else "primary"),
            (" " * in_front, ""),
            *name,
            (f"{words} ", role),
            (cost, "muted"),
        ]
        return (*(with_role(part, "on-surface") if in_front else part), ("│", "faint"))


def _state(host: SessionHost) -> Span:
    if host.waiting:
        return WAITING
    if not host.ready.is_set() or host.bench.runs.busy:
        return WORKING
    return _ENDINGS.get(host.last_ending, ("⊘ stopped", "warning"))
