"""Sending a widget's rows straight to the terminal.

Textual's own way takes two messages, a timer and a pass over the whole screen: most of a key's echo.
"""

from textual._compositor import LayoutUpdate
from textual.geometry import Region
from textual.widget import Widget


def repaint(widget: Widget, rows: Region) -> None:
    """For a widget without border or padding. If it cannot be painted alone, it waits for Textual's frame."""
    if (place := _in_full_view(widget)) and place.reset_offset.contains_region(rows):
        update = LayoutUpdate([[strip] for strip in widget.render_lines(rows)], rows.translate(place.offset))
        widget.app._display(widget.screen, update)
    else:
        widget.refresh(rows)


def _in_full_view(widget: Widget) -> Region | None:
    """Its place on the screen, unless it is about to move or something such as a toast lies over it."""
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
