"""Every use of Textual's private API. Textual is pinned exactly, so check each of these before raising the pin."""

from functools import lru_cache, partial
from typing import Any, cast

from textual._compositor import LayoutUpdate
from textual._styles_cache import StylesCache
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.filter import NoColor
from textual.geometry import Region
from textual.widget import Widget

__all__ = ["XTermParser"]
_WITHOUT_SELF = lru_cache(maxsize=64)(partial(StylesCache.get_inner_outer.__wrapped__, None))
_CRASH_HOOKS = ("_handle_exception", "_print_error_renderables")


class CrashReporting(App[None], inherit_bindings=False):
    """An app that reports a crash itself, since Textual's report prints local variables, which can hold keys.

    It fails closed: if Textual no longer has these hooks, the app does not start.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if missing := [name for name in _CRASH_HOOKS if not hasattr(App, name)]:
            raise RuntimeError(
                f"This Textual has no {missing[0]}, so a crash could print keys. Reinstall AMOS."
            )

    def crashed(self, fault: BaseException, *, quitting: bool) -> bool:
        """Report a fault, or return False to carry on as if it had not happened."""
        raise NotImplementedError

    def _handle_exception(self, error: Exception) -> None:
        if self.crashed(getattr(error, "error", error), quitting=self._exit):  # a worker wraps it
            super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        self._exit_renderables.clear()


class TerminalDriver(LinuxDriver):
    """Textual's driver, with access to where it writes and to its app."""

    def write_to(self, file: object) -> None:
        self._file = cast(Any, file)

    def exit_app_from_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._app.exit)


def use_terminal_colours(app: App[None], wanted: bool) -> None:
    """Leave all colour to the terminal, as NO_COLOR asks. Textual would paint in greys."""
    app._filters[1:] = [NoColor()] if wanted else []


def set_window_title(app: App[Any], title: str) -> None:
    if app._driver:
        app._driver.write(f"\x1b]2;{title}\x07")


async def run_binding(app: App[Any], key: str) -> None:
    """Run a key's action now, so that it keeps its order among the keys that are typed as text."""
    await app._check_bindings(key)


def lay_out_now(widget: Widget) -> None:
    """Have a widget that was shown, hidden or resized laid out at once, without waiting for Textual's timer."""
    if widget._layout_required:
        widget._check_refresh()
        widget.screen.call_later(widget.screen._on_timer_update)


def forget_closed_widgets() -> None:
    """Let closed widgets be collected.

    Textual caches this method by `self`, which it never reads. That keeps the painted lines of the last
    thousand widgets: a megabyte for each view that was opened, and ever longer collections."""
    StylesCache.get_inner_outer = staticmethod(_WITHOUT_SELF)  # type: ignore[assignment,method-assign]


def repaint(widget: Widget, rows: Region) -> None:
    """Send rows of a widget without border or padding straight to the terminal, if nothing covers it.

    Textual's own way takes two messages, a timer and a pass over the whole screen: most of a key's echo.
    """
    if (place := _in_full_view(widget)) and place.reset_offset.contains_region(rows):
        update = LayoutUpdate([[strip] for strip in widget.render_lines(rows)], rows.translate(place.offset))
        widget.app._display(widget.screen, update)
    else:
        widget.refresh(rows)


def _in_full_view(widget: Widget) -> Region | None:
    """A widget's screen region, or None if it is about to move or something such as a toast covers it."""
    screen = widget.screen
    if not screen.is_active or widget.app._batch_count or widget._layout_required or screen._layout_required:
        return None
    in_front: list[Region] = []
    for other, (region, clip) in screen._compositor.visible_widgets.items():
        if other is widget:
            whole = region.size == widget.size and clip.contains_region(region)
            return region if whole and not any(map(region.overlaps, in_front)) else None
        in_front.append(region)
    return None
