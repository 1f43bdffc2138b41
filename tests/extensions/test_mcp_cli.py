import shlex
import sys
import tomllib

import pytest

from amos_tui.cli.mcp import main
from tests.extensions.conftest import WIRE_SERVER, write

URL = "http://127.0.0.1:1/mcp"
LOCAL = {"command": "npx", "args": ["-y", "pkg", "--env", "x"], "env": {"A": "1", "B": "x=y"}}


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("s -e A=1 --env B=x=y -- npx -y pkg --env x", LOCAL),
        ("--transport stdio -s user -e A=1 B=x=y s -- npx -y pkg --env x", LOCAL),
        ("s python server.py", {"command": "python", "args": ["server.py"]}),
        (f"--transport http s {URL} -H 'X-Key: a b'", {"url": URL, "headers": {"X-Key": "a b"}}),
        (f"-t sse s {URL}", {"url": URL, "type": "sse"}),
        (
            f"s --url {URL} --bearer-token-env-var T",
            {"url": URL, "headers": {"Authorization": "Bearer ${T}"}},
        ),
    ],
)
def test_each_form_is_saved(home, line, entry):
    assert main(["add", *shlex.split(line)]) == 0
    assert tomllib.loads((home / "config.toml").read_text()) == {"mcp_servers": {"s": entry}}


@pytest.mark.parametrize(
    "line",
    ["", "s", "'a b' -- x", "s -e CANARY -- x", f"s {URL} -H CANARY", "-t http s x", f"s --url {URL} -- x"],
)
def test_bad_arguments_save_nothing(home, line, capsys):
    assert main(["add", *shlex.split(line)]) == 2
    assert not (home / "config.toml").exists() and "CANARY" not in capsys.readouterr().err


def test_add_list_and_remove(amos, home):
    write(home / "config.toml", "# mine\n")
    adding = ["add", "my.wire", "--", sys.executable, WIRE_SERVER]
    assert (main(adding), main(adding)) == (0, 2)
    listed = amos("mcp", "list")
    assert listed.returncode == 0 and "my.wire" in listed.stdout and "connected" in listed.stdout
    assert (main(["remove", "my.wire"]), main(["remove", "my.wire"])) == (0, 2)
    left = (home / "config.toml").read_text()
    assert "# mine" in left and "wire" not in left
