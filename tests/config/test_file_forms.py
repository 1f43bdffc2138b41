"""Files that are slightly wrong, or far too large or deep."""

import os

import pytest

from amos_tui.config.files import parse_toml
from amos_tui.config.settings import Settings
from amos_tui.documents.extract import sheets
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.errors import ConfigError, UsageError
from amos_tui.tools.listing import walk
from amos_tui.tools.mcp.declarations import parse_mcp_json

SECRET = "Zebra-77-hunter2"
TOO_DEEP = {
    "dotted key": "a." * 200_000 + "a = 1",
    "quoted key": "x = { " + '"a" . ' * 200_000 + "a = 1 }",
    "table": "[" + "a." * 3000 + "a]",
    "both": "[" + "a." * 60 + "a]\n" + "a." * 60 + "a = 1",
    "array": "a = " + "[" * 100_000,
}


@pytest.mark.parametrize("form", TOO_DEEP)
def test_deep_toml_is_refused(form, work):
    with pytest.raises(ConfigError, match="nests deeper than 100 levels"):
        parse_toml(TOO_DEEP[form], work)


def test_a_number_with_thousands_of_digits_is_refused(work):
    with pytest.raises(ConfigError, match="not valid TOML"):
        parse_toml("a = " + "9" * 5000, work)
    with pytest.raises(ConfigError, match="number that is too long"):
        parse_mcp_json("9" * 5000, work)


def test_some_other_file_in_place_of_the_settings_is_refused(work):
    (work / "config.toml").write_text("".join(f"k{n} = 1\n" for n in range(5000)))
    with pytest.raises(ConfigError, match="over 100 keys that are not settings"):
        Settings(work / "config.toml")


@pytest.mark.parametrize(
    "text",
    [
        f"NOTE='unclosed\nAPI_KEY={SECRET}\nOTHER='x'\n",
        f"API_KEY: {SECRET}\n",
        f"set API_KEY={SECRET}\r\n",
        f"# API_KEY={SECRET}\n",
        f"API_KEY={SECRET}\n" + "\n" * 1_000_000,
    ],
    ids=["stray quote", "colon", "set", "commented out", "large"],
)
def test_a_secret_is_learnt_however_its_line_is_written(text, work):
    (work / ".env").write_text(text)
    (secrets := Secrets()).files.refresh(work)
    assert secrets.mask(SECRET) == "[masked:API_KEY]"


def test_prose_in_a_comment_is_no_secret(work):
    (work / ".env").write_text("# Token: see the wiki page\n# key = whatever you were given\n")
    (secrets := Secrets()).files.refresh(work)
    assert secrets.mask("see the wiki page, whatever you were given").count("masked") == 0


def test_one_bad_line_of_a_gitignore_spoils_no_other(work):
    (work / ".gitignore").write_text("out\\\n!\n[z-a]\n" + "a" * 500_000 + "\n*.log\n")
    (work / "a.log").touch()
    (work / "pipe").mkdir()
    os.mkfifo(work / "pipe" / ".gitignore")
    assert [entry.name for entry in walk(work, work)] == [".gitignore", "pipe", ".gitignore"]


def test_a_csv_file_is_measured_as_a_rectangle():
    with pytest.raises(UsageError, match="spans over 10,000,000 cells"):
        sheets(b"a," * 20_000 + b"a\n" + b"1\n" * 1000, "wide.csv")
