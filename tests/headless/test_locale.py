import os
import shutil
import subprocess
import sys

import pytest

from tests.support.driving import AMOS
from tests.support.model_server import Say


@pytest.fixture
def latin1(tmp_path):
    """The environment for a small ISO-8859-1 locale, since few machines have one installed."""
    if sys.platform != "linux" or not shutil.which("localedef"):
        pytest.skip("the locale is built with glibc's localedef")
    rows = "".join(f"<U{n:04X}> /x{n:02x}\n" for n in range(256))
    (tmp_path / "map").write_text(
        f"<code_set_name> ISO-8859-1\n<escape_char> /\nCHARMAP\n{rows}END CHARMAP\n"
    )
    (tmp_path / "source").write_text("LC_CTYPE\nEND LC_CTYPE\n")
    subprocess.run(["localedef", "-c", "-f", "./map", "-i", "./source", "./xx_XX"], cwd=tmp_path, check=False)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LC_")}
    environment |= {"LOCPATH": str(tmp_path), "LANG": "xx_XX"}
    probe = [sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())"]
    assert subprocess.check_output(probe, env=environment).strip() == b"iso8859-1"
    return environment


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_an_8_bit_locale_takes_any_character(amos, server, work, latin1, encoding):
    calls = [
        ("bash", {"command": "echo a → b $LANG $PYTHONUTF8 > arrow.txt"}),
        ("write_file", {"file_path": "计划.md", "content": "好"}),
    ]
    server.say(Say(calls=calls), Say("完成"))
    command = [*AMOS, "run", *amos.endpoint, "--mode", "auto", "café".encode(encoding)]
    run = subprocess.run(command, cwd=work, env=latin1, input=b"", capture_output=True, check=True)
    assert run.stdout.decode().strip() == "完成" and server.requests[0].messages[-1]["content"] == "café"
    assert (work / "arrow.txt").read_text() == "a → b xx_XX\n" and (work / "计划.md").read_text() == "好"
