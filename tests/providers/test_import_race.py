import subprocess
import sys

import pytest

SCRIPT = """
import sys, threading, time
from amos_tui.config.lazy_exports import defer_exports
defer_exports()
from amos_tui.providers.openai_sdk import OpenAITransport
from amos_tui.schema.models import Target

half_way = threading.Event()

def pause_inside_httpx(frame, event, argument):
    if frame.f_globals.get("__name__", "").startswith("httpx.") and not half_way.is_set():
        half_way.set()
        time.sleep(1)

threading.settrace(pause_inside_httpx)
place = {"connector": "c", "vendor": "custom", "api": "chat", "base_url": "http://127.0.0.1:1/v1"}
importing = threading.Thread(target=__import__, args=("httpx",))
importing.start()
half_way.wait()
transport = OpenAITransport(Target(**place, model="m", window=1000, window_source="guessed"), None)
importing.join()
transport.client
"""
WATCHED = """
import asyncio, sys, threading
from pathlib import Path
from amos_tui.schema.launch import Launch
from amos_tui.wiring import new_workbench
from amos_tui.addons.workers.feature import Workers
from amos_tui.commands.registry import execute
from tests.support.driving import User

def watch(event, details):
    if event == "import" and details[0] == "httpx":
        print("on the loop" if threading.current_thread() is threading.main_thread() else "in a thread")

async def main():
    async with new_workbench(Launch(workspace=Path.cwd(), base_url=sys.argv[1], model="m"), User()) as bench:
        await eval(sys.argv[2])

sys.addaudithook(watch)
asyncio.run(main())
"""


def test_a_transport_can_be_made_while_another_thread_imports_httpx():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("use", ["Workers.load_code()", "execute(bench, '/model list')"])
def test_httpx_is_never_imported_in_a_thread(server, work, use):
    said = subprocess.check_output([sys.executable, "-c", WATCHED, server.url, use], text=True, cwd=work)
    assert "in a thread" not in said
