"""Whole screens, on the tour's scripted model, with a fixed clock and fixed ids."""

import asyncio
import itertools
import shutil
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from amos_tui.agent import caller, envelope, recorder, run
from amos_tui.headless.turn import one_turn
from amos_tui.schema.discovery import shipped
from amos_tui.schema.launch import Launch
from amos_tui.schema.ports import Approval
from amos_tui.session import opening
from amos_tui.tools.shell.confining import Confiner
from amos_tui.ui.app import AmosApp
from amos_tui.wiring import new_workbench
from amos_tui.workbench.features import basics
from amos_tui.workbench.tour.stage import use_script
from amos_tui.workbench.tour.story import STEPS
from tests.support.driving import User, until
from tests.support.screens import NARROW, WIDE, screen_text

sizes = pytest.mark.parametrize("size", [WIDE, (120, 36), NARROW], ids=["160x48", "120x36", "80x24"])


async def unconfined(*_, **__):
    return ()


@pytest.fixture
def staged(tmp_path, home, monkeypatch):
    """A launch that resumes the first steps of the tour."""
    ticks, ids = itertools.count(), itertools.count()
    for module in (envelope, caller, recorder):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(ticks) * 0.2))
    for module in (run, opening):
        monkeypatch.setattr(module, "token_hex", lambda size: f"{next(ids):a>{2 * size}}")
    monkeypatch.setattr(Confiner, "problem", "")  # the first screen is the same on any machine
    monkeypatch.setattr(Confiner, "place", unconfined)
    monkeypatch.setattr(basics, "whereabouts", lambda info: "The system is Linux.")
    monkeypatch.setattr(time, "time", lambda: time.mktime((2027, 1, 4, 10, 30, 0, 0, 0, -1)))
    shutil.copytree(shipped("data", "tour", "project"), work := tmp_path / "user" / "billing")
    shutil.copy(shipped("data", "tour", "config.toml"), home)

    async def play():
        async with new_workbench(Launch(workspace=work, mode="auto"), User()) as bench:
            use_script(bench)
            for step in STEPS[:4]:
                await one_turn(bench, step.line, piped=False)

    asyncio.run(play())
    return Launch(workspace=work, resume=True, interactive=True, mode="ask")


async def settle(pilot):
    """Until the screen has stopped changing."""
    await until(pilot.app.front.ready.is_set)
    seen = []
    while len(seen) < 4 or len(set(seen[-4:])) > 1:
        await pilot.pause(0.15)
        seen.append(screen_text(pilot.app))


def after(*keys, then=None):
    async def steps(pilot):
        await settle(pilot)
        await pilot.press(*keys)
        if then:
            then(pilot.app)
        await settle(pilot)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    return steps


@sizes
@pytest.mark.parametrize("theme", ["amos-dark", "amos-light"])
def test_workbench(snap_compare, staged, home, size, theme):
    (home / "config.toml").write_text(f'theme = "{theme}"\n' + (home / "config.toml").read_text())
    draft = after(then=lambda app: app.front.main.composer.type_text("now add a test for KWD"))
    assert snap_compare(AmosApp(staged), terminal_size=size, run_before=draft)


@sizes
@pytest.mark.parametrize(
    "key", ["f2", "f3", "f4", "f5", "f7"], ids=["context", "evidence", "task", "routing", "changes"]
)
def test_zoomed(snap_compare, staged, size, key):
    assert snap_compare(AmosApp(staged), terminal_size=size, run_before=after(key))


@pytest.mark.parametrize("keys", [(), ("/",), ("f1",)], ids=["welcome", "commands", "help"])
def test_first_look(snap_compare, staged, keys):
    fresh = AmosApp(replace(staged, resume=False))
    assert snap_compare(fresh, terminal_size=(120, 36), run_before=after(*keys))


@sizes
def test_approval(snap_compare, staged, size):
    approval = Approval(
        tool="edit_file",
        summary="tax.py",
        folder="~/billing",
        reasons=("changes tax.py",),
        preview="@@ -9,2 +9,2 @@\n def total(net, currency):\n-    return round(net, 2)\n+    return round(net, 0)",
        syntax="diff",
        grants=("write:tax.py",),
        pins=("Never change the signature of total().",),
        purpose="The yen has no minor unit.",
        only_edits=True,
    )
    ask = after(then=lambda app: app.run_worker(app.front.bench.interaction.approve(approval)))
    assert snap_compare(AmosApp(replace(staged, resume=False)), terminal_size=size, run_before=ask)
