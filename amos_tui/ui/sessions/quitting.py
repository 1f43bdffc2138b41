"""What quitting says: which work it would stop, and how to resume each session."""

import shlex
from collections.abc import Mapping, Sequence

from amos_tui.schema.ports import Question
from amos_tui.ui.host import SessionHost, Sessions
from amos_tui.ui.sessions.standing import name_of, still_running

QUIT = "Quit"
_ENDPOINT_OPTIONS = ("connector", "base_url", "api", "model", "context_window")


def question_before_quitting(sessions: Sessions) -> Question | None:
    """The question to ask, if work is under way in a session that is out of sight."""
    running = {host: what for host in sessions.hosts if (what := still_running(host))}
    if not running.keys() - {sessions.front}:
        return None
    lines = [f"{sessions.hosts.index(host) + 1}  {name_of(host)}: {what}" for host, what in running.items()]
    return Question(
        text="Quit, and stop what is still running?",
        detail="\n".join([*lines, "", "Each session can be resumed."]),
        options=(QUIT, "Stay"),
        free_text=False,
    )


def how_to_resume(hosts: Sequence[SessionHost], stopped: Mapping[SessionHost, str]) -> str:
    """A command for each session that was used."""
    used = [host for host in hosts if host.ready.is_set() and host.bench.session.state.seq]
    if len(used) == 1 and not used[0].bench.workspace.worktree:
        ending = f"Stopped {stopped[used[0]]}.\n" if stopped.get(used[0]) else ""
        return (
            f"{ending}To carry on: {_command(used[0], '-c')}\n"
            f"From another folder, give --session {used[0].bench.session.id} instead of -c."
        )
    return "\n".join(
        f"{name_of(host)}{f' (stopped {stopped[host]})' if stopped.get(host) else ''}\n"
        f"  To carry on: {_command(host, '--session', host.bench.session.id)}"
        for host in used
    )


def _command(host: SessionHost, *which: str) -> str:
    """It repeats the launch's endpoint options, since a session never supplies its own endpoint."""
    chosen = {name: getattr(host.launch, name) for name in _ENDPOINT_OPTIONS}
    chosen["model"] = chosen["model"] and (host.bench.connectors.chosen_model or chosen["model"])
    options = [f"--{name.replace('_', '-')}={given}" for name, given in chosen.items() if given]
    return host.bench.secrets.mask(shlex.join(["amos", *which, *options]))
