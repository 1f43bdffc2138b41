"""The browser's filters: what they are, and choosing them."""

from collections.abc import Sequence

from msgspec.structs import replace

from amos_tui.commands.results import Option
from amos_tui.evidence.queries import OUTCOMES, Scope, sessions_with_records, tools_in
from amos_tui.schema.text import one_line, plural
from amos_tui.ui.dialogs.picker import pick
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, clip, divider
from amos_tui.ui.host import SessionHost

MOST_SESSIONS = 500


class Filters(Canvas):
    """Holds and shows the session, tool and outcome filters."""

    DEFAULT_CSS = "Filters { height: 2; }"

    def __init__(self, host: SessionHost, session: str) -> None:
        super().__init__()
        self._amos = host
        self.scope = Scope(sessions=(session,))

    def draw(self, width: int, height: int) -> Sequence[Line]:
        scope, session = self.scope, "".join(self.scope.sessions or ())
        session = "this one" if session == self._amos.bench.session.id else session
        spans: list[Span] = []
        for name, chosen in (("session", session), ("tool", scope.tool), ("outcome", scope.outcome)):
            spans += [
                (" ", ""),
                (name[0], "muted underline"),
                (f"{name[1:]} ", "muted"),
                (one_line(chosen or "all"), "accent bold" if chosen else ""),
                ("  ", ""),
            ]
        return [clip(spans, width), divider(width)]

    async def choose(self, name: str) -> bool:
        """Let the user pick a value for one filter. Returns whether a choice was made."""
        store, scope = self._amos.bench.store, self.scope
        if name == "session":
            found = await sessions_with_records(store, MOST_SESSIONS)
            own = {self._amos.bench.session.id: "this one"}
            choices = {
                s: f"{plural(n, 'record')} · {'(deleted)' if title is None else title}"
                for s, title, n in found
            }
            choices, current = own | choices | own, "".join(scope.sessions or ())
        elif name == "tool":
            tools = await tools_in(store, replace(scope, tool=""))
            choices, current = {tool: plural(count, "record") for tool, count in tools}, scope.tool
        else:
            choices, current = dict.fromkeys(OUTCOMES, ""), scope.outcome
        options = [
            Option(label=choice or "all", command=choice, detail=detail, current=choice == current)
            for choice, detail in ({"": ""} | choices).items()
        ]
        if not (option := await pick(self._amos, f"Filter by {name}", options)):
            return False
        if name == "session":
            self.scope = replace(scope, sessions=(option.command,) if option.command else None)
        else:
            self.scope = (
                replace(scope, tool=option.command)
                if name == "tool"
                else replace(scope, outcome=option.command)
            )
        self.redraw()
        return True
