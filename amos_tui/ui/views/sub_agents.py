"""The sub-agents of a session, each with its own conversation, window and cost."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content

from amos_tui.schema.events.base import Logged
from amos_tui.schema.live import Activity, ToolOutput
from amos_tui.schema.text import money, one_line, plural, short_count
from amos_tui.session.journal import Session
from amos_tui.state.spend import brief_cost
from amos_tui.ui.context.tabs import ItemsTab, RequestsTab
from amos_tui.ui.dialogs.base import ReloadingView, show, titled
from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, clip, divider, spread
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost
from amos_tui.ui.transcript.view import Transcript
from amos_tui.ui.views.context import ContextView
from amos_tui.workbench.features.delegation import Delegation
from amos_tui.workbench.sub_agents.listing import SubAgent, sub_agents

EMPTY = "No sub-agent has run in this session. /subagents lists those that the model can choose."
_MARKS = {"done": ("✓ ", "success"), "failed": ("✗ ", "error"), "running": ("● ", "primary")}


class _Conversation(Transcript, can_focus=False, inherit_bindings=False):
    """A sub-agent's conversation, which follows it while it runs."""

    _child: Session | None = None
    _unsubscribe: Callable[[], None] | None = None

    @property
    def session(self) -> Session:
        assert self._child
        return self._child

    @property
    def busy(self) -> bool:
        return self.session.state.running

    async def show(self, child: Session) -> None:
        if child is not self._child:
            self.on_unmount()
            self._child, self._unsubscribe = child, child.channel.subscribe(self.follow)
            await self.attach()
            self.follow(Activity(label="working"))

    def follow(self, signal: object) -> None:
        super().follow(signal)
        if not self.busy:
            super().follow(Activity(label=""))

    def on_unmount(self) -> None:
        if self._unsubscribe:
            self._unsubscribe()


class _Facts(Canvas):
    """The marked sub-agent's model, window and cost."""

    DEFAULT_CSS = "_Facts { height: 3; }"
    child: Session | None = None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if not (self.child and (route := (state := self.child.state).route)):
            return []
        why = route.reason if route.name != "default" else "the same as its parent"
        used = short_count(state.request_sizes[-1]) if state.request_sizes else "none"
        saved = f", {money(state.spend.saved)} saved" * (state.spend.saved > 0)
        figures = (
            f"{used} of {short_count(route.target.window)} tokens in its window · "
            f"{plural(state.spend.calls, 'request')} · {state.spend.label}{saved}"
        )
        model = [(one_line(route.target.model), "accent"), (f" · {one_line(why)}", "muted")]
        return [clip(model, width), clip([(figures, "")], width), divider(width)]


class SubAgentsView(ReloadingView):
    """Lists the sub-agents, newest first, beside the conversation of the marked one."""

    PLACE = "Sub-agents view"
    AUTO_FOCUS = "RowList"
    DEFAULT_CSS = """
    SubAgentsView.-wide .split > #list { width: 34%; }
    SubAgentsView.-narrow .split > #list { height: 6; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter,f2",
            "window",
            "window and requests",
            id="sub_agents.window",
            priority=True,
            tooltip="Show its window, and each request that it sent",
        ),
        Binding("pageup", "page(-1)", "scroll", key_display="pgup pgdn", priority=True),
        Binding("pagedown", "page(1)", "scroll", show=False, priority=True),
        Binding(
            "ctrl+o", "expand", "expand", id="sub_agents.expand", tooltip="Expand or collapse tool output"
        ),
        Binding("f9", "close", "close", show=False),
    ]

    def __init__(self, host: SessionHost, sub_run: str) -> None:
        super().__init__(host)
        self._wanted = sub_run
        self.rows, self._facts = RowList[SubAgent](_row, EMPTY), _Facts()
        self._conversation = _Conversation(host)
        self._list = titled(Vertical(self.rows, id="list"), "Sub-agents")
        self._detail = titled(Vertical(self._facts, self._conversation), "")

    def compose(self) -> ComposeResult:
        yield Horizontal(self._list, self._detail, classes="split")
        yield KeyHints()

    def concerns(self, signal: object) -> bool:
        return isinstance(signal, Logged | ToolOutput)

    async def reload(self) -> None:
        found = await sub_agents(self.bench.session)
        running = sum(each.status == "running" for each in found)
        self._list.border_subtitle = Content(f"{running} running" if running else "")
        self.rows.set_items(
            found, next((n for n, each in enumerate(found) if each.info.id == self._wanted), 0)
        )

    def on_row_list_moved(self) -> None:
        if marked := self.rows.current:
            self._wanted = marked.info.id
            self.amos.main.actions.start(lambda: self._show(marked))

    def on_row_list_chosen(self) -> None:
        self.action_window()

    def action_page(self, count: int) -> None:
        self._conversation.action_pages(count)

    def action_expand(self) -> None:
        self._conversation.action_expand()

    def action_window(self) -> None:
        if child := self._facts.child:
            view = ContextView(self.amos, [ItemsTab(self.bench, child), RequestsTab(self.bench, child)])
            self.amos.main.actions.start(lambda: show(self.amos, view))

    async def _show(self, marked: SubAgent) -> None:
        child = self.bench.feature(Delegation).running.get(marked.info.id) or self._facts.child
        if not child or child.id != marked.info.id or child.info.updated < marked.info.updated:
            child = Session(self.bench.store, marked.info, self.bench.secrets, parent=self.bench.session)
            await child.load()
        if child.id == self._wanted and self.is_attached:
            titled(self._detail, marked.info.title)
            self._facts.child = child
            self._facts.redraw()
            await self._conversation.show(child)


def _row(agent: SubAgent, width: int) -> Line:
    state = [] if agent.status in _MARKS else [(f"{agent.status} ", "warning")]
    left = [_MARKS.get(agent.status, ("! ", "warning")), (one_line(agent.info.title), "")]
    return spread(left, [*state, (brief_cost(agent.cost), "muted")], width)


async def open_view(host: SessionHost, sub_run: str) -> None:
    await show(host, SubAgentsView(host, sub_run))
