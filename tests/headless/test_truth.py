"""A script is told what was left out, refused or spent."""

import subprocess

import pytest

from tests.support.driving import AMOS
from tests.support.model_server import call
from tests.support.trees import put

DIFF = "".join(f"+    total_{n} = price * {n}  # changed line\n" for n in range(6000))


@pytest.mark.parametrize("text", ["!rm -r build\nis what I ran", "!!! warning", "!never run `rm -r build`"])
def test_a_file_that_starts_with_a_bang_is_a_prompt(amos, server, work, text):
    put(work, {"build/a": ""})
    assert amos.run("--mode", "auto", text).returncode == 0
    assert text in server.requests[0].text and (work / "build/a").exists()


def test_a_command_obeys_plan_mode(amos, work):
    put(work, {"build/a": ""})
    assert amos.run("--mode", "plan", "!rm -r build").returncode == 3
    assert amos.run("--mode", "plan", "!ls build").stdout == "a\n"


def test_input_goes_whole_if_it_fits_and_otherwise_that_is_said(amos, server, work):
    put(work, {"small.txt": "damson"})
    whole = amos.run("--context-window", "200000", "Review", stdin=DIFF)
    assert server.requests[0].text.count("changed line") == 6000 and not whole.stderr
    cut = amos.run("--context-window", "30000", "Review @small.txt and @gone.py, says @ann", stdin=DIFF)
    assert "stdin does not fit the window" in cut.stderr and "damson" in server.requests[1].text
    assert "There is no file gone.py" in cut.stderr and "ann" not in cut.stderr


def test_a_table_from_windows_is_refused_and_not_garbled(amos, server, work):
    put(work, {"a.csv": (table := "name;sum\nMüller;5 €\n".encode("cp1252"))})
    piped = subprocess.run([*AMOS, "run", *amos.endpoint, "Sum"], input=table, capture_output=True, cwd=work)
    assert piped.returncode == 2 and b"not UTF-8" in piped.stderr
    server.say(call("read_file", file_path="a.csv"), call("bash", command="cat a.csv"))
    amos.run("Sum")
    assert server.requests[-1].text.count("iconv -f cp1252") == 2


@pytest.mark.parametrize(
    ("mode", "step", "advice"),
    [
        ("auto", call("bash", command="make"), "/tool blocklist remove command:make"),
        ("auto", call("read_file", file_path="private/a"), "/tool blocklist remove read:private"),
        ("auto", call("ask_user", question="Which?"), "answer in the prompt"),
        ("ask", call("write_file", file_path="a", content=""), "or --mode edit"),
        (
            "edit",
            call("bash", command="git push"),
            "use /tool allowlist add 'command:git push', or --mode auto.",
        ),
    ],
)
def test_exit_3_comes_with_advice_that_applies(amos, server, home, mode, step, advice):
    put(home, {"config.toml": '[permissions]\nblocklist = ["command:make", "read:private"]'})
    server.say(step)
    done = amos.run("--mode", mode, "go")
    assert done.returncode == 3 and advice in done.stderr and f"--mode {mode}" not in done.stderr


def priced(server, model="big"):
    return f'model = "{model}"\n[connectors.a]\nbase_url = "{server.url}"\nprices.big = {{ input = 1, output = 50 }}'


def test_under_a_money_cap_every_request_has_an_output_cap_that_fits(amos, server, home):
    put(home, {"config.toml": priced(server)})
    for cap in (0.8, 100):
        assert amos("run", "--max-cost", str(cap), "go").returncode == 0
        assert server.requests[-1].json["max_tokens"] * 50e-6 < cap


def test_a_session_resumes_on_its_own_model(amos, server, home):
    put(home, {"config.toml": priced(server)})
    amos("run", "go")
    put(home, {"config.toml": priced(server, "elsewhere")})
    for options, model in (([], "big"), (["--model", "named"], "named"), ([], "named")):
        amos("run", "-c", *options, "again")
        assert server.requests[-1].json["model"] == model
    amos("run", "-c", "/model chosen")
    put(home, {"config.toml": priced(server)})
    amos("run", "-c", "again")
    assert server.requests[-1].json["model"] == "chosen"
