import random
import string
from base64 import urlsafe_b64encode

import pytest

from amos_tui.commands.registry import execute
from amos_tui.masking.secrets import Secrets
from amos_tui.schema.drafts import typed
from amos_tui.schema.events.conversation import Noticed
from amos_tui.workbench.attachments import prompt_from
from tests.support.driving import logged, send
from tests.support.records import readable_bytes
from tests.support.tooling import use
from tests.support.trees import commit_all, put

TOKEN = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
FILES = {
    ".env": "PORT=8080\nDEBUG=true\nDB_PW={}\n# OLD_PW={}\n",
    "deploy/secrets.yaml": "db:\n  port: 8080\n  pw: '{}'\n  others:\n    - {}\n",
    "credentials.json": '{{"port": 8080, "pw": "{}",\n  "others": ["{}"]}}\n',
    "prod.tfvars": 'port = 8080\npw = "{}"\nother = "{}"\n',
    ".devcontainer/.env": "PORT=8080\nexport A={}\r\nB='{}'\r\n",
    ".netrc": "# 8080\nmachine a login b password {}\nmachine c\n  password {}\n",
}


@pytest.mark.parametrize("name", FILES)
async def test_a_secret_files_values_are_masked_however_it_is_read(open_bench, server, work, name):
    put(work, {name: FILES[name].format("medlar", "quince")})
    commit_all(work)
    put(work, {name: FILES[name].format("damson", "loquat"), "show.sh": f"cat {name}"})
    bench = await open_bench(mode="auto")
    assert "8080" in (await use(bench, server, "read_file", file_path=name)).text
    await use(bench, server, "grep", pattern=".", path=name)
    await use(bench, server, "edit_file", file_path=name, old_string="8080", new_string="8081")
    await use(bench, server, "edit_file", file_path=name, old_string="pw damsen", new_string="")
    for command in (
        *(f"{printer} {name}" for printer in ("cat", "tail -2", "cat -n", "grep -h a", "git blame")),
        *("git diff", "git diff --color", "git log -p", f"git show HEAD:{name}", "git grep -n . HEAD"),
        *("grep -r . --exclude-dir=.git", "grep -rh . --exclude-dir=.git", "sh show.sh"),
    ):
        text = (await use(bench, server, "bash", command=command)).text
        assert not any(value in text for value in ("medlar", "quince", "damson", "loquat")), (command, text)
    await bench.runs.send(await prompt_from(bench, typed(f"See @{name}")))
    assert not any(value in server.requests[-1].text for value in ("medlar", "quince", "damson", "loquat"))


async def test_the_same_line_in_another_file_is_left_alone(open_bench, server, work):
    lines = "SORT_KEY=created_at\nTOKENIZER_MODEL=test-model\nAUTH_DIR=work\n"
    put(work, {".env": lines, ".env.example": lines})
    bench = await open_bench(mode="auto", pins=("Never drop created_at",))
    assert lines.strip() in (await use(bench, server, "bash", command="cat .env.example")).text
    found = (await use(bench, server, "bash", command="grep -r SORT .")).text
    assert ".env.example:SORT_KEY=created_at" in found and ".env:SORT_KEY=[masked:SORT_KEY]" in found
    assert server.requests[-1].json["model"] == "test-model" and "drop created_at" in server.requests[-1].text


@pytest.mark.parametrize("place", ["../.env", ".env"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_parents_and_a_utf_16_file_are_covered(open_bench, server, work, place, encoding):
    put(work, {place: f"DB_PW=medlar\r\nAPI_TOKEN={TOKEN}\r\n".encode(encoding), "log": f"sent {TOKEN}"})
    text = (await use(await open_bench(mode="auto"), server, "bash", command=f"cat log {place}")).text
    assert "sent [masked:API_TOKEN]" in text and not any(
        v in text.replace("\0", "") for v in ("medlar", TOKEN)
    )


async def test_a_mask_is_not_written_run_or_searched_for_unless_the_file_has_it(open_bench, server, work):
    put(work, {"manual.md": "It shows as [masked:NAME].\n"})
    bench = await open_bench(mode="auto")
    for name, arguments in (
        ("write_file", {"file_path": "a", "content": "token: [masked:OLD]"}),
        ("bash", {"command": "grep -r '[masked:OLD]' ."}),
        ("grep", {"pattern": r"\[masked:OLD\]"}),
    ):
        assert "stands for a secret" in (await use(bench, server, name, **arguments)).text
    edit = {"file_path": "manual.md", "old_string": "as [masked:NAME]", "new_string": "like [masked:NAME]"}
    assert (await use(bench, server, "edit_file", **edit)).outcome.ok and not (work / "a").exists()


async def test_a_key_that_the_model_makes_up_is_written_and_read_back(open_bench, server, work):
    line = f"API_TOKEN = 'ghp_{TOKEN}'"
    await use(
        first := await open_bench(mode="auto"), server, "write_file", file_path="test_a.py", content=line
    )
    await first.__aexit__()
    later = await open_bench(resume=True)
    assert (work / "test_a.py").read_text() == line
    assert line in (await use(later, server, "read_file", file_path="test_a.py")).text


async def test_the_user_is_told_when_something_that_they_typed_is_masked(bench, server):
    await execute(bench, f"/pin deploy with ghp_{TOKEN}")
    await send(bench, f"The password: {TOKEN[::-1]}")
    told = [notice.text for notice in await logged(bench, Noticed)]
    assert "your note was replaced by [masked:token]" in told[0] and "your message" in told[1]
    assert TOKEN not in server.requests[-1].text and TOKEN[::-1] not in server.requests[-1].text


async def test_a_hook_gets_only_the_credentials_that_are_passed(open_bench, server, home, monkeypatch):
    for name in ("GITHUB_PAT", "CHAT_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    hook = "import os\ndef before_tool():\n    return str([*map(os.environ.__contains__, %r)])"
    hook %= (["GITHUB_PAT", "CHAT_TOKEN", "PATH"],)
    put(home, {"hooks/h.py": hook, "config.toml": '[hooks]\npass_env = ["CHAT_TOKEN"]'})
    assert "[False, True, True]" in (await use(await open_bench(), server, "list_directory")).text


def test_encoded_data_is_left_whole():
    data = urlsafe_b64encode(random.Random(2).randbytes(3_000_000))
    assert Secrets().mask_bytes(data) is data


async def test_undo_restores_a_secret_that_the_store_alone_does_not_give_away(open_bench, server, work, home):
    put(work, {".env": "DB_PW=medlar\n"})
    await use(bench := await open_bench(mode="auto"), server, "bash", command="rm .env")
    assert not any(b"medlar" in readable_bytes(path) for path in home.glob("amos.*"))
    await execute(bench, "/rewind 1 files --yes")
    assert (work / ".env").read_text() == "DB_PW=medlar\n"


async def test_a_credential_that_was_learnt_from_text_is_still_masked_after_a_resume(
    open_bench, server, work, home
):
    put(work, {"app.yml": f"api_key: {TOKEN}\n", "err.log": f"401 rejected {TOKEN} by upstream\n"})
    first = await open_bench()
    await use(first, server, "read_file", file_path="app.yml")
    await first.__aexit__(None, None, None)
    resumed = await open_bench(resume=True)
    assert "rejected [masked:api_key]" in (await use(resumed, server, "read_file", file_path="err.log")).text
    assert not any(TOKEN.encode() in readable_bytes(path) for path in home.rglob("*.db*"))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
async def test_a_tables_column_of_passwords_is_masked(open_bench, server, work, separator):
    rows = ["\ufeffUser name,Password,Note", "admin,Xk9#mQ2$vL8pZr4w,Build#2024!x", 'root,"Tq7!pW3zz",none']
    put(work, {"users.csv": "\r\n".join(rows).replace(",", separator)})
    for call in (
        {"name": "bash", "command": "cat users.csv"},
        {"name": "read_file", "file_path": "users.csv"},
    ):
        text = (await use(await open_bench(mode="auto"), server, call.pop("name"), **call)).text
        assert text.count("[masked:Password]") == 2 and "Build#2024!x" in text


def test_an_app_password_is_a_credential():
    (secrets := Secrets()).add_settings([("EMAIL_HOST_PASSWORD", "qhzt wmvk rbxa pldn")])
    assert secrets.mask("with qhzt wmvk rbxa pldn") == "with [masked:EMAIL_HOST_PASSWORD]"


@pytest.mark.parametrize(
    "text",
    [
        "=== RUN\n--- PASS: TestS3Upload_Retry (0.00s)\n    --- PASS: TestSum/#00 (0.00s)",
        "PASS: Base64_Decode2",
        'login(password="Password123!")',
        'password_hasher = "Argon2id_v19"',
        "existingSecret: shop-postgresql-7f9c8d6b5",
        "PWD=/home/Dev2/shop_App",
    ],
)
def test_a_tests_name_and_a_stock_password_are_no_credentials(text):
    assert Secrets().mask(text) == text


async def test_an_earlier_version_is_masked_and_the_words_around_it_are_not(open_bench, server, work):
    put(work, {".env": "ADMIN_PASSWORD=medlar\n", "README.md": "A shop for fruit.\n"})
    commit_all(work)
    put(work, {".env": "ADMIN_PASSWORD=quince\n"})
    bench = await open_bench(mode="auto")
    for command in (
        "git blame HEAD -- .env",
        "git log -p | grep -i password",
        "cp .env env.bak; cat env.bak",
    ):
        assert "PASSWORD=[masked:ADMIN_PASSWORD]" in (await use(bench, server, "bash", command=command)).text
    both = (await use(bench, server, "bash", command="git show HEAD:README.md; git show HEAD:.env")).text
    assert "A shop for fruit." in both and "medlar" not in both
    refusal = await use(await open_bench(mode="plan"), server, "bash", command="git show HEAD:.env > copy")
    assert "masked" not in refusal.text and "plan" in refusal.text.lower()


async def test_another_file_in_the_same_output_is_left_alone(open_bench, server, work):
    put(work, {"k/secret.yaml": "name: shop-db\npw: medlar\n", "k/deploy.yaml": "ref:\n  name: shop-db\n"})
    put(work, {".env": "LOG_LEVEL=info\nPW=quince\n", ".env.example": "LOG_LEVEL=info\nPW=\n"})
    bench = await open_bench(mode="auto")
    text = (await use(bench, server, "bash", command="cat k/*.yaml")).text
    assert "  name: shop-db" in text and "medlar" not in text
    text = (await use(bench, server, "bash", command="cat .env.example; grep LOG .env")).text
    assert "LOG_LEVEL=info\nPW=\nLOG_LEVEL=[masked:LOG_LEVEL]" in text


async def test_an_edit_may_keep_or_replace_a_masked_line_but_not_copy_it(open_bench, server, work):
    put(work, {".env": "A=medlar\r\nLEVEL=debug\r\n", "app.py": f"SECRET_KEY = '{TOKEN}'\n"})
    bench = await open_bench(mode="auto")

    async def edit(name, old, new):
        await use(bench, server, "edit_file", file_path=name, old_string=old, new_string=new)
        return (work / name).read_bytes().decode()

    assert (
        await edit(".env", "A=[masked:A]\nLEVEL=[masked:LEVEL]", "A=[masked:A]\nLEVEL=1")
        == "A=medlar\r\nLEVEL=1\r\n"
    )
    for copied in ("B=[masked:A]", "A=[masked:A]\nA=[masked:A]"):
        assert await edit(".env", "A=[masked:A]", copied) == "A=medlar\r\nLEVEL=1\r\n"
    assert await edit("app.py", "'[masked:SECRET_KEY]'", "environ['K']") == "SECRET_KEY = environ['K']\n"


async def test_an_edit_does_not_mix_encodings(open_bench, server, work):
    put(work, {"a.csv": (before := "Preis\r\nMüller\r\n".encode("cp1252"))})
    bench = await open_bench(mode="auto")
    result = await use(bench, server, "edit_file", file_path="a.csv", old_string="Preis", new_string="Größe")
    assert "two encodings" in result.text and (work / "a.csv").read_bytes() == before
