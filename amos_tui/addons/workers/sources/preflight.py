"""Whether a source meets a worker's requirement."""

import time
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import timedelta

from amos_tui.addons.workers.format.contracts import Requirement
from amos_tui.addons.workers.sources.reading import type_fits
from amos_tui.addons.workers.sources.source import SourceState

Issue = tuple[str, str]  # a code, and what is wrong


def issues(wanted: Requirement, state: SourceState, pinned: str | None) -> Iterator[Issue]:
    """Yield each way in which a source fails its requirement. `pinned` is the revision that was bound."""
    accepts, types = wanted.accepts, wanted.accepts.file_types
    if state.status != "ready":
        yield "binding_not_ready", f"is {state.status}, not ready."
    if state.kind != wanted.kind:
        yield "kind_mismatch", f"must be a {wanted.kind}, and this is a {state.kind}."
        return
    whole_folder = state.kind in ("folder", "workspace") and not (state.name or state.media_type)
    if types and not whole_folder and not type_fits(state.name, state.media_type, types):
        yield "type_mismatch", f"takes {', '.join(types)}, and {state.name or 'this'} is none of those."
        return
    if accepts.provider_types and state.provider_type.lower() not in map(str.lower, accepts.provider_types):
        yield "type_mismatch", f"must come from {' or '.join(accepts.provider_types)}."
    if lacking := [name for name in wanted.access.capabilities if name not in state.capabilities]:
        yield (
            "capability_missing",
            f"asks to {', '.join(lacking)}, but this can only {', '.join(state.capabilities)}.",
        )
    for line in wanted.structure.required:
        if problem := structure_problem(line, state.structure):
            yield "structure_missing", problem
    if wanted.mode == "snapshot" and pinned not in (None, state.revision):
        yield (
            "snapshot_changed",
            "has changed since it was bound, so it is stale. Bind it again to use it as it is.",
        )
    if wanted.freshness and (limit := wanted.freshness.max_age_seconds):
        if state.current_at is None:
            yield "freshness_unknown", "has an age limit, and its age is unknown."
        elif (age := time.time() - state.current_at) > limit:
            yield "source_stale", f"is stale: {_span(age)} old, and the limit is {_span(limit)}. Update it."


def structure_problem(line: str, found: Sequence[str]) -> str:
    """Why `found` does not meet a required structure line, or "" if it does.

    It does if one of its lines has the same heading, and all of this line's items in any order.
    """
    heading, items = _parts(line)
    alike = [other for other in map(_parts, found) if other[0] == heading and bool(other[1]) == bool(items)]
    if not alike:
        return f"lacks “{line}”." + (f" It has: {'; '.join(found[:5])}." if found else "")
    missing = min(([item for item in items if item not in theirs] for _, theirs in alike), key=len)
    return f"lacks {', '.join(missing)} in “{line}”." if missing else ""


def _parts(line: str) -> tuple[str, list[str]]:
    heading, colon, rest = " ".join(unicodedata.normalize("NFKC", line).lower().split()).partition(":")
    return heading.strip(), [item.strip() for item in rest.split(",")] if colon else []


def _span(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e12)))).removesuffix(", 0:00:00")
