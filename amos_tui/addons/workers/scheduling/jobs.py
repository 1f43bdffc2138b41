"""The command that a scheduler runs for each of a worker's schedule triggers."""

import os
import subprocess
import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from amos_tui.addons.workers.export import slug
from amos_tui.addons.workers.format.file import Worker
from amos_tui.addons.workers.format.shape import Trigger
from amos_tui.addons.workers.scheduling.timetable import Timetable
from amos_tui.schema.errors import AmosError, UsageError
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value

_PLACES = (
    "AMOS_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "PYTHONPATH",
)  # of AMOS and its files. None is a secret
_SECONDS = 30


class Job(Value):
    """One schedule trigger, ready for a scheduler."""

    name: str
    about: str  # one line, for a comment
    timetable: Timetable
    folder: str
    environment: dict[str, str]
    command: Sequence[str]


def schedules(worker: Worker) -> list[Trigger]:
    return [trigger for trigger in worker.definition.triggers if trigger.type == "schedule"]


def trigger_numbered(worker: Worker, number: int) -> Trigger:
    if not 0 < number <= len(found := schedules(worker)):
        raise UsageError(f"{worker.title} has no schedule trigger {number}. It has {len(found) or 'none'}.")
    return found[number - 1]


def prefix_of(worker: Worker, folder: Path) -> str:
    """The start of the names of a worker's jobs in a folder, by which they are replaced and removed."""
    digest = sha256(ascii((worker.place, str(folder))).encode()).hexdigest()[:8]
    return f"amos-{slug(Path(worker.place).stem, 40)}-{digest}-"


def jobs_of(worker: Worker, folder: Path, options: Sequence[str], only: int | None) -> list[Job]:
    """A job for each schedule trigger, or for `only` one. `options` are those of `amos agent run`, with the file."""
    if not schedules(worker):
        example = '{"type": "schedule", "cron": "0 7 * * 1", "prompt": "Write the weekly brief."}'
        raise UsageError(f"{worker.title} has no schedule. Add one to its triggers, such as {example}")
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "amos" else [sys.executable, "-P", "-m", "amos_tui"]
    jobs = []
    for number in range(1, len(schedules(worker)) + 1) if only is None else [only]:
        trigger = trigger_numbered(worker, number)
        when = f"{trigger.cron} {trigger.timezone}".strip()
        about = [worker.definition.name, trigger.label, when, trigger.prompt]
        jobs.append(
            Job(
                name=f"{prefix_of(worker, folder)}{number}",
                about=" · ".join(one_line(part, 200) for part in about if part.strip()).replace("\\", "/"),
                timetable=Timetable.parse(trigger.cron or "", trigger.timezone),
                folder=str(folder),
                environment={name: os.environ[name] for name in _PLACES if os.environ.get(name)},
                command=[*program, "agent", "run", "--trigger", str(number), *options],
            )
        )
    return jobs


def run_program(*command: str, stdin: bytes = b"", harmless: bytes | None = None) -> bytes:
    """Run `crontab` or `systemctl`, and return its output. A failure raises, unless its complaint holds `harmless`."""
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, timeout=_SECONDS, env=os.environ | {"LC_ALL": "C"}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AmosError(f"Cannot run {command[0]}: {error}.") from error
    if done.returncode and not (harmless and harmless in done.stderr.lower()):
        raise AmosError(f"{' '.join(command)} failed: {one_line(done.stderr.decode(errors='replace'), 400)}")
    return done.stdout
