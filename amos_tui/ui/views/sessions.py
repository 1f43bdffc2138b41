"""The session picker: search as you type, with a preview."""

from datetime import datetime
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input

from amos_tui.schema.events.conversation import ModelReplied, UserSaid
from amos_tui.schema.ports import Question
from amos_tui.schema.text import one_line, plural
from amos_tui.session.queries import SessionInfo, latest_events, search_sessions
from amos_tui.tools.repository import git_folder, repository_top
from amos_tui.ui.dialogs.base import ZoomedView, show, titled
from amos_tui.ui.draw.lines import BLANK, Line, hang, marked, paragraph, spread
from amos_tui.ui.draw.markdown import markdown_lines
from amos_tui.ui.draw.pager import Pager
from amos_tui.ui.draw.rows import RowList
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost

LISTED = 200
PREVIEWED_LINES = 8  # of each answer
PREVIEWED = 8
Found = tuple[SessionInfo, str]


class SessionPicker(ZoomedView):
    """The full-screen view for finding a session, and opening, forking, renaming or deleting it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "run('')", "open", id="sessions.open", priority=True),
        Binding("ctrl+f", "run('/session fork')", "fork", id="sessions.fork", priority=True),
        Binding("ctrl+r", "rename", "rename", id="sessions.rename"),
        Binding("ctrl+d", "delete", "delete", id="sessions.delete", priority=True),
        Binding("tab", "scope", "this folder or all", id="sessions.scope"),
        Binding("up", "move(-1)", "up", show=False),
        Binding("down", "move(1)", "down", show=False),
        Binding("pageup", "move(-10)", "page up", show=False),
        Binding("pagedown", "move(10)", "page down", show=False),
    ]

    def __init__(self, host: SessionHost, query: str) -> None:
        super().__init__(host)
        self._everywhere = False
        self._names: dict[str, str] = {}  # of the worktrees, by folder
        self._query = Input(query, placeholder="Search everything that was said", select_on_focus=False)
        self._rows = RowList[Found](self._row, "No session matches. Tab searches every folder.")
        self._preview = Pager()
        self._list = titled(Vertical(self._query, self._rows), "Sessions")
        self._rows.can_focus = self._preview.can_focus = False

    def compose(self) -> ComposeResult:
        yield Horizontal(self._list, titled(Vertical(self._preview), "Preview"), classes="split")
        yield KeyHints()

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self.amos.main.actions.start(self._search)

    def on_row_list_moved(self) -> None:
        self.amos.main.actions.start(self._show_preview)

    def on_row_list_chosen(self) -> None:
        self.action_run("")

    def action_move(self, rows: int) -> None:
        self._rows.action_move(rows)

    def action_scope(self) -> None:
        self._everywhere = not self._everywhere
        self.on_input_changed()

    def action_run(self, then: str) -> None:
        if not (found := self._rows.current) or not self.is_active:
            return
        actions = self.amos.main.actions

        async def run() -> None:
            await self.dismiss()
            await actions.execute(f"/session load {found[0].id}")
            if then:
                self.amos.app.sessions.front.main.actions.run_command(then)

        actions.start(run)

    def action_rename(self) -> None:
        async def rename(info: SessionInfo) -> None:
            if title := await self.bench.interaction.ask(Question(text="A new name:", default=info.title)):
                await self.bench.rename_session(info, title)
                await self._search()

        if found := self._rows.current:
            self.amos.main.actions.start(lambda: rename(found[0]))

    def action_delete(self) -> None:
        async def delete(info: SessionInfo) -> None:
            await self.amos.main.actions.execute(f"/session delete {info.id}")
            await self._search()

        if found := self._rows.current:
            self.amos.main.actions.start(lambda: delete(found[0]))

    async def _search(self) -> None:
        query, folders = self._query.value, [None] if self._everywhere else await self._folders_of_project()
        each = [
            hit
            for folder in folders
            for hit in await search_sessions(self.bench.store, query, folder, LISTED)
        ]
        found = sorted(each, key=lambda hit: -hit[0].updated)[:LISTED] if len(folders) > 1 else each
        if query == self._query.value:
            count = f"the latest {LISTED}" if len(found) == LISTED else str(len(found))
            self._list.border_subtitle = Content(
                f"{count} in {'every folder' if self._everywhere else 'this folder'}"
            )
            self._rows.set_items(found, 0)

    async def _folders_of_project(self) -> list[str]:
        """This folder, and those that stand for it in the project and its worktrees."""
        from amos_tui.project.worktrees.making import worktrees_of

        here = self.bench.workspace
        if not self._names:
            self._names = {str(here.project): ""}
            if (top := repository_top(here.project)) and (git_folder(top) / "worktrees").is_dir():
                below = here.project.relative_to(top)
                self._names |= {
                    str(tree.top / below): name for name, tree in (await worktrees_of(top)).items()
                }
        return list(self._names)

    def _row(self, found: Found, width: int) -> Line:
        info = found[0]
        name = [("⑂ " if info.forked_from else "", "secondary"), (one_line(info.title) or "(untitled)", "")]
        if worktree := self._names.get(info.workspace):
            name.insert(0, (f"{one_line(worktree)}: ", "secondary"))
        size = (
            ("current", "success")
            if info.id == self.bench.session.id
            else (plural(info.turns, "turn"), "muted")
        )
        when = f"{datetime.fromtimestamp(info.updated):%b %d %H:%M}"
        return spread(name, [size, (f"  {when}", "muted")], width)

    async def _show_preview(self) -> None:
        if not (found := self._rows.current):
            self._preview.show_text("")
            return
        info, passage = found
        said = await latest_events(self.bench.store, info.id, (UserSaid, ModelReplied), PREVIEWED)
        facts = [
            info.id,
            plural(info.turns, "turn"),
            info.workspace,
            info.forked_from and f"fork of {info.forked_from}",
        ]

        def layout(width: int) -> list[Line]:
            lines = paragraph(info.title, "bold", width) + paragraph(
                " · ".join(filter(None, facts)), "muted", width
            )
            if passage:
                match = paragraph(one_line(passage, 240), "", width)
                lines += [BLANK, *(marked(line, self._query.value.split()) for line in match)]
            for logged in said:
                text = logged.event.searchable().strip()
                if isinstance(logged.event, UserSaid):
                    edge = ("▌ ", "primary")
                    lines += [BLANK, *hang(paragraph(one_line(text, 300), "", width - 2), edge, edge)]
                elif text:
                    answer = markdown_lines(text[:2000], width - 2)
                    more = [(("…", "faint"),)] if len(answer) > PREVIEWED_LINES else []
                    lines += [BLANK, *hang([*answer[:PREVIEWED_LINES], *more], ("  ", ""))]
            return lines

        if found is self._rows.current:
            self._preview.show_lines(layout)


async def open_view(host: SessionHost, query: str) -> None:
    await show(host, SessionPicker(host, query))
