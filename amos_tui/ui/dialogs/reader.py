"""A full-screen view for reading text."""

from textual.app import ComposeResult
from textual.containers import Vertical

from amos_tui.ui.dialogs.base import ZoomedView, show, titled
from amos_tui.ui.draw.pager import Layout, Pager
from amos_tui.ui.footer import KeyHints
from amos_tui.ui.host import SessionHost


class Reader(ZoomedView):
    """A titled pager that fills the screen."""

    def __init__(self, host: SessionHost, title: str, content: str | Layout, syntax: str | None) -> None:
        super().__init__(host)
        self._title, self._pager = title, Pager()
        if isinstance(content, str):
            self._pager.show_text(content, syntax)
        else:
            self._pager.show_lines(content)

    def compose(self) -> ComposeResult:
        yield titled(Vertical(self._pager), self._title)
        yield KeyHints()


async def read(host: SessionHost, title: str, content: str | Layout, syntax: str | None = None) -> None:
    await show(host, Reader(host, title, content, syntax))
