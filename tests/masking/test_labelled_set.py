"""A model-labelled set of ordinary settings and made-up credentials, through a whole session."""

import zipfile
from collections import defaultdict

from amos_tui.commands.registry import execute
from amos_tui.masking.secret_files import is_secret_path
from amos_tui.schema.events.tools import ToolFinished
from tests.support.driving import logged, send
from tests.support.labelled_settings import credentials, settings
from tests.support.model_server import Say
from tests.support.records import readable_bytes
from tests.support.trees import commit_all, put


def lay_out(cases, work, monkeypatch):
    files = defaultdict(str)
    for case in cases:
        if case.place.startswith("$"):
            monkeypatch.setenv(case.place[1:], case.text)
        else:
            files[case.place] += case.text + "\n"
    put(work, files)
    return list(files)


async def test_no_credential_reaches_a_request_the_store_or_an_export(
    open_bench, server, work, home, monkeypatch
):
    files = lay_out(cases := credentials(), work, monkeypatch)
    commit_all(work)
    bench = await open_bench(mode="auto", context_window=2_000_000)
    commands = ["git log -p", "env", "grep -rn . --exclude-dir=.git", *(f"cat '{name}'" for name in files)]
    server.say(
        Say(calls=[("bash", {"command": command}) for command in commands]),
        Say(calls=[("read_file", {"file_path": name}) for name in files]),
        Say(calls=[("bash", {"command": "git ls-files -z | xargs -0 sed -i '$a # seen'"})]),
    )
    await send(bench)
    await execute(bench, "/export out.amos")
    await execute(bench, "/export out.md")
    with zipfile.ZipFile(work / "out.amos") as archive:
        seen = [archive.read(name) for name in archive.namelist()]
    seen += [(work / "out.md").read_bytes(), (await execute(bench, "/diff")).text.encode()]
    seen += [request.body for request in server.requests] + [
        readable_bytes(path) for path in home.glob("amos.*")
    ]
    everything = b"".join(seen)
    assert len(cases) == 200 and everything.count(b"[masked:") > 1000
    assert [case for case in cases if case.value.encode() in everything] == []


async def test_no_setting_is_masked_outside_its_file(open_bench, server, work, monkeypatch):
    cases = [case for case in settings() if case.place not in ("$PATH", "$HOME", "$PWD", "$TMPDIR")]
    ordinary = [name for name in lay_out(cases, work, monkeypatch) if not is_secret_path(name)]
    put(work, {"notes.md": "".join(f"- {case.text}\n" for case in cases if "\n" not in case.text)})
    bench = await open_bench(mode="auto", context_window=2_000_000)
    calls = [("read_file", {"file_path": name}) for name in (*ordinary, "notes.md")]
    server.say(Say(calls=[*calls, *(("bash", {"command": f"cat '{name}'"}) for name in ordinary)]))
    await send(bench, "\n".join(f"Use {case.value} here." for case in cases))
    assert all(event.outcome.ok for event in await logged(bench, ToolFinished))
    assert [line for line in server.requests[-1].text.split("\n") if "[masked:" in line] == []
