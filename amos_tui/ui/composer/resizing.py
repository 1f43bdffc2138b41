"""Resizing a part of the composer without waiting for Textual's next frame."""

from textual.widget import Widget


def lay_out_now(widget: Widget) -> None:
    """If it has been shown, hidden or resized, the next frame comes as soon as the screen has heard of it."""
    if widget._layout_required:
        widget._check_refresh()
        widget.screen.call_later(widget.screen._on_timer_update)
