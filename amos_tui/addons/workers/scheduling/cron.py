"""Jobs as lines of the user's crontab. Each line ends with its job's name, and no other line is touched."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from amos_tui.addons.workers.scheduling.jobs import Job, run_program
from amos_tui.schema.errors import UsageError

LONGEST_COMMAND = 998  # bytes, in Debian's cron
AFTERWARDS = "Cron mails you what it prints, if this machine sends mail."
_INSTEAD = "Use --systemd"


def render(jobs: Sequence[Job]) -> str:
    return "".join(f"# {job.about} # {job.name}\n{_line(job)}\n" for job in jobs)


def install(prefix: str, jobs: Sequence[Job]) -> None:
    run_program("crontab", "-", stdin=_without(prefix, _current()) + os.fsencode(render(jobs)))


def remove(prefix: str) -> bool:
    """Remove a worker's lines. False if there were none."""
    current = _current() if shutil.which("crontab") else b""
    if changed := (rest := _without(prefix, current)) != current:
        run_program("crontab", "-", stdin=rest)
    return changed


def _line(job: Job) -> str:
    if not job.timetable.is_local:
        raise UsageError(
            f"Its schedule is in {job.timetable.zone}, and cron follows this machine's clock. "
            f"{_INSTEAD}, or take timezone out of the trigger and give the local time."
        )
    settings = [f"{name}={shlex.quote(value)}" for name, value in job.environment.items()]
    command = " ".join(
        ["cd", shlex.quote(job.folder), "&&", *settings, shlex.join(job.command), f"# {job.name}"]
    )
    if re.search(r"[\x00-\x1f\\]", command):  # a line break ends the line, and crons differ on backslashes
        raise UsageError(
            f"A cron line cannot hold a line break or a backslash, and an option has one. {_INSTEAD}."
        )
    if len(os.fsencode(command := command.replace("%", "\\%"))) > LONGEST_COMMAND:
        raise UsageError(f"The command is over cron's limit of {LONGEST_COMMAND} bytes. {_INSTEAD}.")
    return f"{job.timetable.for_cron} {command}"


def _current() -> bytes:
    """The user's crontab. Any failure but its absence raises, since writing would then erase it."""
    text = run_program("crontab", "-l", harmless=b"no crontab")
    return text if text.endswith(b"\n") or not text else text + b"\n"


def _without(prefix: str, crontab: bytes) -> bytes:
    return re.sub(rb"(?m)^.* # %s\d+\n" % re.escape(prefix).encode(), b"", crontab)
