"""What Textual would keep of widgets that are gone."""

from functools import lru_cache, partial

from textual._styles_cache import StylesCache

_WITHOUT_SELF = lru_cache(maxsize=64)(partial(StylesCache.get_inner_outer.__wrapped__, None))


def forget_closed_widgets() -> None:
    """Textual caches this method by `self`, which it never reads. That keeps the painted lines of the last
    thousand widgets: a megabyte for each view that was opened, and ever longer collections."""
    StylesCache.get_inner_outer = staticmethod(_WITHOUT_SELF)  # type: ignore[assignment,method-assign]
