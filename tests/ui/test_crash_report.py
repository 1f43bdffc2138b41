import subprocess
import sys

import pytest
from textual.app import App

from amos_tui.ui.app import AmosApp

SCRIPT = """
import sys
from pathlib import Path
from amos_tui.schema.launch import Launch
from amos_tui.ui.app import AmosApp

def fail():
    unknown_to_the_masks = sys.argv[1]
    raise RuntimeError("it broke")

async def crash(pilot):
    await app.front.ready.wait()
    app.call_later(fail)

app = AmosApp(Launch(workspace=Path.cwd(), base_url=sys.argv[2], model="m"))
app.run(headless=True, auto_pilot=crash)
print(app.farewell)
"""


def test_a_crash_is_reported_without_local_variables(server, work, home):
    command = [sys.executable, "-c", SCRIPT, "held-in-a-local", server.url]
    done = subprocess.run(command, capture_output=True, text=True, cwd=work, timeout=60)
    said = done.stdout + done.stderr + "".join(log.read_text() for log in home.rglob("*.log"))
    assert "RuntimeError: it broke" in done.stdout and "held-in-a-local" not in said


@pytest.mark.parametrize("hook", ["_handle_exception", "_print_error_renderables"])
def test_the_app_does_not_start_if_textual_would_report_a_crash_itself(launch, monkeypatch, hook):
    monkeypatch.delattr(App, hook)
    with pytest.raises(RuntimeError, match="could print keys"):
        AmosApp(launch())
