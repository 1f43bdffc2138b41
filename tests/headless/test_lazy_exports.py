import subprocess
import sys

import pytest

from tests.support.model_server import call

PRELUDE = "import sys; from amos_tui.config.lazy_exports import defer_exports; defer_exports()\n"


def printed(script, prelude=PRELUDE):
    return subprocess.check_output([sys.executable, "-c", prelude + script], text=True).strip()


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_run_works_and_fails_cleanly_on_a_part_of_the_sdk(amos, server, api):
    server.say(call("list_directory"), "Seen.")
    assert amos.run("--api", api, "look").stdout == "Seen.\n"
    server.key = "another key"
    done = amos.run("--api", api, "again")
    assert done.returncode and "401" in done.stderr and "Traceback" not in done.stderr
    server.rejections.clear()


@pytest.mark.parametrize(("sdk", "client"), [("openai", "AsyncOpenAI"), ("anthropic", "AsyncAnthropic")])
def test_a_client_needs_under_half_of_its_sdk_and_every_export_is_still_there(sdk, client):
    script = f"""
import {sdk} as sdk
sdk.{client}
print(sum(name.startswith("{sdk}.") for name in sys.modules))
print(sdk.types.Model.__name__ if "{sdk}" == "openai" else sdk.types.Message.__name__, hasattr(sdk, "nothing"))
print(sorted(name for name in sdk.__all__ if hasattr(sdk, name)))
"""
    (few, *lazily), (all_modules, *eagerly) = (
        printed(script, p).split("\n") for p in (PRELUDE, "import sys")
    )
    assert int(few) < int(all_modules) / 2 and lazily == eagerly


def test_a_version_that_we_have_not_tested_is_imported_whole():
    script = "import openai; print('openai.types.batch' in sys.modules)"
    untested = "from amos_tui.config import lazy_exports; lazy_exports._SDKS['openai'] = ('0.1',)\n"
    assert (printed(script), printed(untested + script)) == ("False", "True")


def test_a_host_program_keeps_its_imports_as_they_are():
    script = "import sys, amos_tui.api, openai; print('openai.types.batch' in sys.modules)"
    assert printed(script, prelude="") == "True"


@pytest.mark.parametrize("before", ["", "import openai; openai.AsyncOpenAI"])
def test_the_users_own_code_gets_the_whole_sdk(before, server, tmp_path):
    (file := tmp_path / "checks.py").write_text(f"""
import openai
openai.api_key, openai.base_url = "test", "{server.url}/"
chunks = openai.chat.completions.create(model="m", messages=[{{"role": "user", "content": "hi"}}], stream=True)
print("".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices))
""")
    load = f"import pathlib, amos_tui.tools.user_code as code; code.load_module(pathlib.Path({str(file)!r}))"
    assert printed(f"{before}\n{load}") == "Done."
