"""A running sub-agent's one line in its parent's conversation."""

from amos_tui.schema.events.base import Logged
from amos_tui.schema.events.calls import RequestSent
from amos_tui.schema.events.conversation import RunEnded
from amos_tui.schema.events.tools import ToolStarted
from amos_tui.schema.live import Activity
from amos_tui.schema.text import one_line, plural, short_count
from amos_tui.session.journal import Session


def progress_of(child: Session, signal: object, calls: int) -> str:
    """What it has done and is doing, or nothing if this signal of its channel does not change that."""
    match signal.event if isinstance(signal, Logged) else signal:
        case RequestSent():
            doing = "thinking"
        case ToolStarted(tool=tool, summary=summary):
            doing = f"{tool} {one_line(summary, 200)}"
        case Activity(label=label) if label.startswith("waiting") and "token" not in label:
            doing = label
        case RunEnded(status=status):
            doing = status
        case _:
            return ""
    state = child.state
    size = [f"{short_count(state.request_sizes[-1])} tokens"] if state.request_sizes else []
    cost = [state.spend.label] if state.spend.calls else []
    return " · ".join([plural(calls, "call"), *size, *cost, doing])
