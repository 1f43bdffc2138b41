"""What the side panes share."""

from typing import ClassVar

from textual.containers import Vertical
from textual.content import Content

from amos_tui.schema.discovery import subclasses_in
from amos_tui.schema.text import one_line
from amos_tui.ui.host import SessionHost
from amos_tui.ui.pacing import Paced
from amos_tui.ui.panes.column import SideColumn
from amos_tui.ui.signals import CameToFront


class SidePane(Vertical):
    """The base of the side panes. Compose one of a Canvas or RowList, and say with `want` how much room it needs."""

    DEFAULT_CLASSES = "frame -quiet"
    TITLE: ClassVar[str]
    ORDER: ClassVar[int]
    INTERVAL: ClassVar[float] = 0.2  # the least time between reloads

    def __init__(self, host: SessionHost, column: SideColumn) -> None:
        super().__init__()
        self.amos, self.bench, self._column = host, host.bench, column
        self._title = self._caption = ""
        self._stale = False
        # The delay keeps a pane from coming between Enter and the request.
        self._reload = Paced(self._start_reload, delay=0.08, interval=self.INTERVAL)
        self.want(0)

    def want(self, rows: int, quiet: str = "") -> None:
        """Ask for room. With no rows, the pane shrinks to its title and these few words."""
        if rows != self._column.wanted.get(self):
            self._column.wanted[self] = rows
            self._column.arrange_soon.request()
        if (title := f"{self.TITLE} · {quiet}" if quiet and not rows else self.TITLE) != self._title:
            self._title, self.border_title = title, Content(title)

    def concerns(self, signal: object) -> bool:
        """Whether this workbench signal calls for a reload. It is called for every delta, so keep it fast."""
        raise NotImplementedError

    async def reload(self) -> None:
        """Read what the pane shows, and show it. Never called while the pane is hidden."""
        raise NotImplementedError

    def set_caption(self, text: str) -> None:
        if text != self._caption:
            self._caption, self.border_subtitle = text, Content(one_line(text))

    def on_mount(self) -> None:
        self._unsubscribe = self.bench.channel.subscribe(self._follow)
        self._reload.request()

    def on_unmount(self) -> None:
        self._unsubscribe()
        self._reload.cancel()

    def on_resize(self) -> None:
        if self._stale:
            self._reload.request()

    def _follow(self, signal: object) -> None:
        if self.concerns(signal) or (self._stale and isinstance(signal, CameToFront)):
            self._reload.request()

    def _start_reload(self) -> None:
        self._stale = not (self.amos.in_front.is_set() and self.amos.main.shows_side)
        if not self._stale:
            self.amos.main.actions.start(self.reload)


def side_panes(host: SessionHost, column: SideColumn) -> list[SidePane]:
    kinds = subclasses_in("amos_tui.ui.panes", SidePane)
    return [kind(host, column) for kind in sorted(kinds, key=lambda kind: kind.ORDER)]
