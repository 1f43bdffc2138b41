"""What a conversation shows until its first prompt."""

from collections.abc import Sequence

from amos_tui.config.sections.permissions import ToolSettings
from amos_tui.config.sections.routing import RoutingSettings
from amos_tui.tools.web.tools import SERVICES
from amos_tui.ui.draw.lines import BLANK, Line, Span, clip, hang, paragraph, width_of
from amos_tui.workbench.bench import Workbench
from amos_tui.workbench.features.web import Web

_HINTS = (
    ("@  !  /", "attach a file, run a shell command, or list the commands"),
    ("/pin", "give a rule that the model never forgets"),
    ("f2", "see exactly what the model is sent"),
    ("f7", "review the files that it changed"),
    ("esc esc", "undo a turn, with its changes"),
    ("f1", "every key"),
)


def welcome(bench: Workbench, notices: Sequence[Line], width: int, height: int) -> Sequence[Line]:
    """Lay out the welcome text under the notices.

    If they leave no room for it, only the state of the web tools is added.
    """
    lines: list[Line] = [
        (("AMOS", "primary bold"), ("  a glass box: you see every request, and nothing is lost", "muted")),
        BLANK,
        *(((f"{keys:9}", "accent"), (does, "muted")) for keys, does in _HINTS),
        BLANK,
        (("web      ", "secondary"), _search_state(bench)),
    ]
    if problem := bench.confiner.problem:  # it may hold a command to copy, so it is never cut
        warning = paragraph(
            f"There is no sandbox, so commands ask before they run. {problem}", "warning", width - 2
        )
        notices = [*notices, *[BLANK] * bool(notices), *hang(warning, ("! ", "warning"))]
    elif bench.permissions.mode == "auto":
        lines.append(
            (("sandbox  ", "secondary"), ("off in auto mode: commands run with your rights", "muted"))
        )
    else:
        lines.append(
            (("sandbox  ", "secondary"), ("on: what runs unasked stays in this folder, offline", "muted"))
        )
    indent = (" " * max(0, (width - max(map(width_of, lines))) // 2), "")
    first_free = len(notices) + bool(notices)
    if first_free + len(lines) > height:
        return [*notices, BLANK, clip([("· Web: ", "muted"), _search_state(bench)], width)]
    gap = max(first_free, (height - len(lines)) // 2) - len(notices)
    return [*notices, *[BLANK] * gap, *(clip((indent, *line), width) for line in lines)]


def _search_state(bench: Workbench) -> Span:
    if bench.settings.get(RoutingSettings).local_only:
        return ("off, since local-only is on", "muted")
    if "web_search" not in bench.feature(Web).keys:
        return ("no search tool is set up: /external setup search", "muted")
    if "web_search" in bench.settings.get(ToolSettings).disabled:
        return ("search is off: /external enable search", "muted")
    return (f"search is on, through {SERVICES['web_search'].label}", "muted")
