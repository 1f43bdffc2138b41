"""The bottom line: the keys of whatever has the focus."""

from collections.abc import Sequence

from amos_tui.ui.draw.canvas import Canvas
from amos_tui.ui.draw.lines import Line, Span, width_of

_PLACES = {"close": 2, "view('keys')": 3}  # Enter comes first, and these come last


def key_label(key: str) -> str:
    names = {
        "escape": "esc",
        "slash": "/",
        "question_mark": "?",
        "left_square_bracket": "[",
        "right_square_bracket": "]",
    }
    return names.get(key, key).replace("ctrl+", "^")


class KeyHints(Canvas):
    """The footer widget, which lists the active key bindings that fit."""

    DEFAULT_CSS = "KeyHints { height: 1; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def draw(self, width: int, height: int) -> Sequence[Line]:
        hints: dict[str, list[Span]] = {}
        active = self.screen.active_bindings
        for key in sorted(active, key=lambda key: _PLACES.get(active[key].binding.action, key != "enter")):
            _, binding, enabled, _ = active[key]
            if binding.show and enabled and binding.action not in hints:
                label = binding.key_display or key_label(key)
                hints[binding.action] = [(f" {label} ", "primary bold"), (f"{binding.description} ", "muted")]
        shown = list(hints.values())
        while len(shown) > 1 and sum(map(width_of, shown)) > width:
            del shown[-2]  # the last one, help or close, always stays
        return [tuple(span for hint in shown for span in hint)]
