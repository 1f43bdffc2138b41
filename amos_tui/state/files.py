"""What the model has seen of each file, so that it never replaces what it does not know."""

from collections.abc import Mapping

from amos_tui.schema.outcomes import LineRange
from amos_tui.schema.values import Value

NO_LINES: LineRange = (0, 0, 0)  # it saw something of the file, and we cannot say which lines
CHANGED = "changed"  # in place of a digest, once the model has been told that its view is out of date


class FileView(Value):
    """The version of a file that the model has seen, and how much of it."""

    digest: str
    whole: bool = True
    through: int = 0  # if not whole: it has seen every line up to this one


def note_views(views: dict[str, FileView], seen: Mapping[str, str], in_part: Mapping[str, LineRange]) -> None:
    """Add what one result showed. Pages of one version add up, and the latest file comes last."""
    for path, digest in seen.items():
        earlier, view = views.pop(path, None), FileView(digest=digest)
        if not earlier or earlier.digest != digest:
            earlier = FileView(digest=digest, whole=False)
        if path in in_part and not earlier.whole:
            first, last, total = in_part[path]
            through = max(last, earlier.through) if first <= earlier.through + 1 else earlier.through
            view = FileView(digest=digest, whole=0 < total <= through, through=through)
        views[path] = view
