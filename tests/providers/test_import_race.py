import subprocess
import sys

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
threading.Thread(target=__import__, args=("httpx",)).start()
half_way.wait()
place = {"connector": "c", "vendor": "custom", "api": "chat", "base_url": "http://127.0.0.1:1/v1"}
OpenAITransport(Target(**place, model="m", window=1000, window_source="guessed"), None)
"""


def test_the_sdk_can_start_while_another_thread_imports_httpx():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
