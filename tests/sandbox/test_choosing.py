"""Whether there is a sandbox, and what AMOS does without one."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from amos_tui.sandbox.confinement import Confinement
from amos_tui.sandbox.seatbelt import ports_in, seatbelt_command
from tests.support.screens import NARROW, running
from tests.support.tooling import use
from tests.support.trees import put

linux = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for bubblewrap")


async def test_the_workbench_starts_in_edit_mode_only_where_that_is_safe(confined, open_bench, home):
    assert (await open_bench(interactive=True)).permissions.mode == "edit"
    assert (await open_bench()).permissions.mode == "ask"
    assert (await open_bench(interactive=True, workspace=Path.home())).permissions.mode == "ask"
    for settings in ('mode = "ask"', "[sandbox]\nenabled = false"):
        (home / "config.toml").write_text(settings)
        assert (await open_bench(interactive=True)).permissions.mode == "ask"


@linux
async def test_without_bubblewrap_commands_ask_and_the_way_to_get_it_shows(
    launch, amos, tmp_path, monkeypatch, open_bench, server
):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"ID": "debian"})
    async with running(launch(interactive=True), NARROW) as screen:
        await screen.see("sudo apt install bubblewrap")
    assert "bubblewrap is not installed" in amos("doctor").stdout
    assert (
        await use(await open_bench(mode="edit"), server, "bash", command="touch a")
    ).outcome.status == "denied"


@linux
async def test_a_sandbox_that_does_not_confine_is_not_used(open_bench, tmp_path, monkeypatch):
    put(tmp_path, {"bin/bwrap": '#!/bin/sh\nwhile [ "$1" != --chdir ]; do shift; done; shift 2; exec "$@"\n'})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    bench = await open_bench(interactive=True)
    assert bench.permissions.mode == "ask" and "failed its self-test" in bench.confiner.problem


def test_seatbelts_profile_takes_paths_as_parameters_and_closes_the_ports_in_use(tmp_path):
    odd = tmp_path / 'a") (allow default'
    confinement = Confinement(writable=(odd,), readable=(odd / "sub/.git",))
    ports = ports_in(
        "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp4  0  0  10.0.0.2.50000  10.0.0.1.443  ESTABLISHED"
    )
    *parameters, profile = seatbelt_command(confinement, ports)
    assert f"-DP0={odd}" in parameters and "allow default" not in profile and ports == {5432}
    assert profile.index('file-write* (subpath (param "P0"))') < profile.index(
        '(deny file-write* (subpath (param "P1")))'
    )
    assert '(deny network-outbound (remote ip "localhost:5432"))' in profile
