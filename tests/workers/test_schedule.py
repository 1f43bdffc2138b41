"""Schedules. `crontab` and `systemctl` are stand-ins on PATH, and HOME is the test's own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from amos_tui.addons.workers.scheduling.timetable import Timetable
from amos_tui.schema.errors import UsageError
from tests.workers.making import write

PROMPT = "Write the brief.\nIt's 100% $HOME; `id`"
WEEKLY = {"type": "schedule", "cron": "0 7 * * 1", "prompt": PROMPT}
CRONTAB = """#!/bin/sh
if [ "$1" = - ]; then cat > "$HOME/crontab"
elif [ -e "$HOME/broken" ]; then echo "cannot open the spool" >&2; exit 1
elif [ -e "$HOME/crontab" ]; then cat "$HOME/crontab"
else echo "no crontab for you" >&2; exit 1; fi
"""
SYSTEMCTL = """#!/bin/sh
echo "$*" >> "$HOME/systemctl.log"
if [ -e "$HOME/broken" ]; then echo "Failed to connect to bus" >&2; exit 1; fi
"""


@pytest.fixture(autouse=True)
def user_home(home, tmp_path, monkeypatch):
    (stand_ins := tmp_path / "bin").mkdir()
    for name, script in (("crontab", CRONTAB), ("systemctl", SYSTEMCTL)):
        (stand_ins / name).write_text(script)
        (stand_ins / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{stand_ins}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TZ", "UTC")
    return Path(os.environ["HOME"])


@pytest.fixture
def schedule(amos, work):
    write(work, triggers=[{"type": "manual"}, WEEKLY])
    return lambda *options: amos("agent", "schedule", "checker.agent", *amos.endpoint, *options)


def as_cron_runs_it(line):
    command = line.split(maxsplit=5)[5]
    assert "%" not in command.replace("\\%", "")
    bare = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}
    return subprocess.run(
        ["/bin/sh", "-c", command.replace("\\%", "%")], env=bare, cwd="/", capture_output=True
    )


def test_the_printed_line_runs_the_worker_on_its_prompt(schedule, server, user_home):
    printed = schedule("--pin", "It's 50% off")
    line = printed.stdout.splitlines()[-1]
    assert line.startswith("0 7 * * 1 cd ") and not (user_home / "crontab").exists() and server.requests == []
    assert as_cron_runs_it(line).stdout == b"Done.\n"
    assert server.requests[0].messages[-1]["content"] == PROMPT and "It's 50% off" in server.requests[0].text


def test_installing_replaces_its_own_lines_and_removing_leaves_the_rest(schedule, work, user_home):
    assert schedule("--install").returncode == 0
    (crontab := user_home / "crontab").write_bytes(
        (mine := b"# caf\xe9\n1 2 * * * backup\n") + crontab.read_bytes()
    )
    write(work, triggers=[WEEKLY | {"cron": "@daily"}, WEEKLY | {"cron": "30 8 * * MON-FRI"}])
    schedule("--install")
    lines = [
        line.partition(b" cd ")[0] for line in crontab.read_bytes().splitlines() if not line.startswith(b"#")
    ]
    assert lines == [b"1 2 * * * backup", b"0 0 * * *", b"30 8 * * 1,2,3,4,5"]
    assert "no longer" in schedule("--remove").stdout and crontab.read_bytes() == mine


@pytest.mark.parametrize("scheduler", ["--cron", "--systemd"])
def test_a_scheduler_that_fails_has_nothing_written(schedule, user_home, scheduler):
    (user_home / "broken").touch()
    assert schedule("--install", scheduler).returncode == 1
    assert not (user_home / "crontab").exists() and not list(user_home.rglob("*.timer"))


def test_another_time_zone_gets_a_timer_in_place_of_the_cron_line(schedule, work, user_home):
    schedule("--install")
    write(work, triggers=[WEEKLY | {"timezone": "Asia/Tokyo"}])
    assert "cron follows this machine's clock" in schedule("--cron").stderr
    assert schedule("--install", "--input", 'A "b" 5% $c\n').returncode == 0
    service, timer = sorted((user_home / ".config/systemd/user").iterdir())
    assert "OnCalendar=Mon *-*-* 07:00:00 Asia/Tokyo\n" in timer.read_text()
    assert '--input "A \\x22b\\x22 5%% $$c\\x0a"\n' in service.read_text()
    assert f"--user enable --now {timer.name}\n" in (user_home / "systemctl.log").read_text()
    assert (user_home / "crontab").read_text() == ""
    schedule("--remove")
    assert not timer.exists() and not service.exists()


def test_a_key_from_the_shell_must_come_from_a_file_and_is_never_written(
    schedule, server, work, user_home, monkeypatch
):
    monkeypatch.setenv("AMOS_API_KEY", key := "sk-CANARY-1234567890")
    refused = schedule("--install")
    assert refused.returncode == 2 and "--env-file" in refused.stderr and not (user_home / "crontab").exists()
    (work / "keys.env").write_text(f"\ufeffexport AMOS_API_KEY='{key}'\r\n")
    schedule("--install", "--env-file", "keys.env")
    server.key, installed = key, (user_home / "crontab").read_text()
    assert key not in installed and as_cron_runs_it(installed.splitlines()[-1]).returncode == 0


def test_a_worker_that_cannot_run_or_has_no_schedule_is_not_installed(schedule, work, user_home):
    assert "has no parameter typo" in schedule("--install", "--param", "typo=1").stderr
    assert "line break" in schedule("--install", "--input", "a\n* * * * * b").stderr
    assert "no schedule trigger 2" in schedule("--install", "--trigger", "2").stderr
    write(work)
    assert "has no schedule" in schedule("--install").stderr and not (user_home / "crontab").exists()


@pytest.mark.parametrize(
    ("cron", "calendars"),
    [
        ("*/20 9-11 * * *", ["*-*-* 09,10,11:00,20,40:00"]),
        ("0 0 1 jan,Jul *", ["*-01,07-01 00:00:00"]),
        ("5 4 * * fri-sun", ["Sun,Fri,Sat *-*-* 04:05:00"]),
        ("5 4 * * 0,7", ["Sun *-*-* 04:05:00"]),
        ("0 9 13 * 5", ["*-*-13 09:00:00", "Fri *-*-* 09:00:00"]),
        ("0 9 */15 * 5", ["Fri *-*-01,16,31 09:00:00"]),
        ("@hourly", ["*-*-* *:00:00"]),
    ],
)
def test_a_cron_expression_means_the_same_to_systemd(cron, calendars):
    assert Timetable.parse(cron).for_systemd == calendars
    if analyze := shutil.which("systemd-analyze"):  # it only parses
        assert subprocess.run([analyze, "calendar", *calendars], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("cron", "zone"),
    [
        *(
            (cron, "")
            for cron in (
                "",
                "0 7 * *",
                "60 * * * *",
                "* * * * * id",
                "* * * * ;id",
                "*/0 * * * *",
                "5-1 * * * *",
            )
        ),
        *(("* * * * *", zone) for zone in ("Mars/Base", "../etc", "UTC\nExecStart=id", "Europe")),
    ],
)
def test_a_bad_schedule_is_refused(cron, zone):
    with pytest.raises(UsageError, match=r"not a cron expression|is unknown"):
        Timetable.parse(cron, zone)
