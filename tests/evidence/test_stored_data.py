import asyncio
import io
import threading
import zipfile

import pytest

from amos_tui.commands.registry import execute
from amos_tui.documents.extract import extract_text
from amos_tui.headless.results import as_text
from amos_tui.schema.errors import StoreError
from amos_tui.workbench.features.user_shell import UserShell
from tests.support.driving import send
from tests.support.model_server import Say
from tests.support.records import readable_bytes
from tests.support.screens import running
from tests.support.tooling import use


@pytest.fixture
async def auto(open_bench):
    return await open_bench(mode="auto")


async def test_a_part_of_a_word_is_found_behind_a_long_log(auto, server, monkeypatch):
    monkeypatch.setattr("amos_tui.evidence.search.MOST_READ", 1)
    await use(auto, server, "bash", command="echo ORD88''4471")
    await use(auto, server, "bash", command="seq -f 'line %g of a long log' 90000")
    assert "ORD884471" in (await use(auto, server, "evidence_search", query="884471")).text


async def test_what_the_model_wrote_is_found_and_read(auto, server):
    await use(auto, server, "write_file", file_path="a.md", content="The heron\nflew south.\n")
    assert "[e1] write_file a.md" in (await use(auto, server, "evidence_search", query="heron flew")).text
    assert "flew south" in (await use(auto, server, "evidence_read", id="e1")).text
    assert "heron" in as_text(await execute(auto, "/context evidence search heron"))


async def test_a_purge_takes_undos_copies_and_no_other_write(auto, server, work, home):
    await use(auto, server, "write_file", file_path="a", content="CANARY in the first\n")
    await use(auto, server, "bash", command="rm a")
    await use(auto, server, "write_file", file_path="a", content="the second text\n")
    await use(auto, server, "write_file", file_path="b", content="another file\n")
    assert as_text(await execute(auto, "/context evidence purge e1 --yes")) == "Purged e1."
    assert not any(b"CANARY" in readable_bytes(path) for path in home.glob("amos.*"))
    assert "the second text" in (await use(auto, server, "evidence_read", id="e3")).text
    assert "+another file" in (await execute(auto, "/diff")).text


async def test_a_private_command_stays_out_of_exports(auto, server, work):
    await auto.feature(UserShell).run("!!echo CANARY")
    await use(auto, server, "bash", command="echo public")
    for name in ("out.md", "out.amos"):
        await execute(auto, f"/export {name}")
    with zipfile.ZipFile(work / "out.amos") as archive:
        exported = b"".join(map(archive.read, archive.namelist())) + (work / "out.md").read_bytes()
    assert b"CANARY" not in exported
    await execute(auto, "/import out.amos")
    assert "public" in (await use(auto, server, "evidence_read", id="e2")).text


async def test_a_workspace_that_moves_is_noticed_and_not_made_again(auto, server, work):
    server.say(
        Say(calls=[("write_file", {"file_path": "sub/a", "content": ""})], hold=(moved := threading.Event()))
    )
    running_now = asyncio.create_task(send(auto))
    await asyncio.sleep(0.3)
    work.rename(work.with_name("elsewhere"))
    moved.set()
    assert "has been moved or deleted" in (await running_now).reason and not work.exists()


async def test_an_answer_that_cannot_be_saved_stays_on_screen(launch, server, monkeypatch):
    async def full(*_):
        raise StoreError("The disk is full.")

    server.say(Say("The long-awaited answer.", hold=(filled := threading.Event())))
    async with running(launch(interactive=True)) as screen:
        await screen.enter("go")
        await screen.see("long-awaited")
        with monkeypatch.context() as patch:
            patch.setattr(screen.bench.store, "write", full)
            filled.set()
            await screen.see("This answer is not saved")
            await screen.idle()
        assert "The long-awaited answer." in screen.text


def test_hidden_sheets_and_formulas_without_a_value_are_marked():
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    cells = '<c r="A1"><v>2</v></c><c r="B1"><f>A1*2</f><v>4</v></c><c r="C1"><f>A1&amp;B1</f><v/></c>'
    sheet = '<sheet name="Old" sheetId="1" state="hidden" r:id="r"/>'
    link = f'<Relationships><Relationship Id="r" Type="{kind}/%s" Target="%s"/></Relationships>'
    parts = {
        "_rels/.rels": link % ("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{kind}"><sheets>{sheet}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link % ("worksheet", "worksheets/a.xml"),
        "xl/worksheets/a.xml": f'<worksheet {main}><sheetData><row r="1">{cells}</row></sheetData></worksheet>',
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    assert extract_text(data.getvalue(), "a.xlsx") == "## Sheet: Old (hidden)\n2,4,[not computed: =A1&B1]\n"
