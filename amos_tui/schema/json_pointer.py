"""Following a `$ref` within one JSON Schema."""

from typing import Any
from urllib.parse import unquote

from amos_tui.schema.values import Json


def pointed_at(reference: str, root: Json) -> Json:
    """The schema that `reference` names in `root`. It is empty if there is none: nothing is ever fetched."""
    found: Any = root if reference.partition("/")[0] == "#" else None
    for step in reference.split("/")[1:]:
        named = {str(n): one for n, one in enumerate(found)} if isinstance(found, list) else found
        found = (
            named.get(unquote(step).replace("~1", "/").replace("~0", "~"))
            if isinstance(named, dict)
            else None
        )
    return found if isinstance(found, dict) else {}
