"""Jobs as the user's own systemd timers, each with its service."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from amos_tui.addons.workers.scheduling.jobs import Job, run_program
from amos_tui.config.files import save_text
from amos_tui.schema.errors import AmosError, UsageError

AFTERWARDS = (
    "journalctl --user shows what it prints. To have it run while you are logged out: loginctl enable-linger"
)


def render(jobs: Sequence[Job]) -> str:
    return "\n".join(f"# {path}\n{text}" for job in jobs for path, text in _units(job).items())


def install(prefix: str, jobs: Sequence[Job]) -> None:
    units = {path: text for job in jobs for path, text in _units(job).items()}
    _systemctl("daemon-reload")  # without a systemd to talk to, nothing is written
    remove(prefix)
    for path, text in units.items():
        save_text(path, text)
    try:
        _systemctl("daemon-reload")
        _systemctl("enable", "--now", *(f"{job.name}.timer" for job in jobs))
    except AmosError:
        for path in units:
            path.unlink()
        raise


def remove(prefix: str) -> bool:
    """Stop and delete a worker's timers. False if there were none."""
    if timers := sorted(_folder().glob(f"{prefix}*.timer")):
        _systemctl("disable", "--now", *(timer.name for timer in timers))
        for timer in timers:
            timer.unlink()
            timer.with_suffix(".service").unlink(missing_ok=True)
        _systemctl("daemon-reload")
    return bool(timers)


def _folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")


def _systemctl(*words: str) -> None:
    run_program("systemctl", "--user", *words)


def _units(job: Job) -> dict[Path, str]:
    if re.search(r"[\x00-\x1f]|[\\ ]$", job.folder):
        raise UsageError(f"systemd cannot work in a folder called {job.folder!r}.")
    head = ["[Unit]", f"Description={job.about.replace('%', '%%')}", ""]
    program, *arguments = job.command
    service = [
        "[Service]",
        "Type=oneshot",
        f"WorkingDirectory={job.folder.replace('%', '%%')}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environment.items()),
        f"ExecStart={_quoted(program)} {' '.join(_quoted(word.replace('$', '$$')) for word in arguments)}",
    ]
    timer = ["[Timer]", *(f"OnCalendar={when}" for when in job.timetable.for_systemd)]
    timer += ["", "[Install]", "WantedBy=timers.target"]
    return {
        _folder() / f"{job.name}.{kind}": "\n".join([*head, *lines, ""])
        for kind, lines in (("service", service), ("timer", timer))
    }


def _quoted(word: str) -> str:
    """A word as systemd reads it back: in quotes if it needs them, with C's escapes and no specifier."""
    if re.fullmatch(r"[\w./=:,@+-]+", word):
        return word
    escaped = re.sub(r'[\x00-\x1f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'
