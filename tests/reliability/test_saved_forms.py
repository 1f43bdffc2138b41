"""Each file that users write, in each way that editors save it, means the same or is refused with the reason."""

import re

import pytest

from amos_tui.commands.registry import execute
from amos_tui.headless.results import as_text
from amos_tui.headless.turn import one_turn
from amos_tui.schema.discovery import shipped
from amos_tui.schema.errors import AmosError
from amos_tui.schema.live import Announcement
from amos_tui.wiring import new_workbench

FRONT = "---\nname: probe\ndescription: Checks a café\n---\nSay marker-word.\n"
# A path from the workspace, its text, a line that uses it, and what must then show or be sent.
FILES = {
    "config": ("../amos-home/config.toml", "# é\nmax_steps = 77\n", "/config max_steps", "77"),
    "project config": (".amos/config.toml", "max_steps = 78\n", "/config max_steps", "78"),
    "theme": ("../amos-home/themes/own.toml", 'primary = "#ff8fc7"\n', "/theme own", "Theme: own"),
    "prompt": ("../amos-home/prompts/probe.md", FRONT, "/prompt list", "Checks a café"),
    "instructions": ("AGENTS.md", "# Rules\nSay marker-word.\n", "hi", "# Rules\nSay marker-word."),
    "skill": (".agents/skills/probe/SKILL.md", FRONT, "/skills", "Checks a café"),
    "command": ("../amos-home/commands/probe.md", FRONT, "/probe", "Say marker-word."),
    "tool": (
        "../amos-home/tools/t.py",
        'def probe(a: str) -> str:\n    """A café."""\n',
        "/tool info probe",
        "A café.",
    ),
    "servers": (
        ".mcp.json",
        '{"mcpServers":\n {"probe": {"command": "x", "enabled": false}}}\n',
        "/mcp",
        "probe",
    ),
    "attachment": ("notes.csv", "a,b\ncafé,2\n", "see @notes.csv", "a,b\ncafé,2"),
    "routine": (
        "r.toml",
        shipped("data", "routines", "fix-until-green.toml").read_text(),
        "/routine check r.toml",
        "until",
    ),
    "worker": (
        "w.agent",
        shipped("data", "workers", "ask-documents.agent").read_text(),
        "/agent check w.agent",
        "Ask my",
    ),
}
FORMS = {
    "clean": str.encode,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "both": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", FILES)
async def test_a_file_means_the_same_however_it_is_saved(kind, form, work, launch, user, server):
    name, text, line, expected = FILES[kind]
    (path := work / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(FORMS[form](text))
    said = []
    try:
        bench = new_workbench(launch(trust=True), user)
        bench.channel.subscribe(lambda signal: isinstance(signal, Announcement) and said.append(signal.text))
        async with bench:
            await execute(bench, "/tool reload")
            said.append(as_text(await one_turn(bench, line, piped=False)))
    except AmosError as error:
        said.append(str(error))
    seen = "\n".join([*said, *(request.text for request in server.requests)])
    if form == "UTF-16" and expected not in seen:
        assert re.search(rf"{re.escape(path.name)}.*UTF-(8|16)", seen)
    else:
        assert expected in seen and "\ufeff" not in seen
