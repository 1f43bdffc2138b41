"""The manual agrees with the code."""

import json
import re
import shlex
import tomllib
from urllib.parse import unquote

import pytest

from amos_tui.addons.workers.cli import main as agent
from amos_tui.agent.spec import Hooks
from amos_tui.cli import doctor, main, run
from amos_tui.commands.registry import execute, is_command, resolve
from amos_tui.config.section import all_sections
from amos_tui.config.settings import Settings
from amos_tui.headless.results import as_text
from amos_tui.wiring import load_commands
from amos_tui.workbench.feature import Feature
from tests import reference
from tests.extensions.conftest import write
from tests.support.driving import ROOT, send
from tests.support.model_server import Say, call

load_commands()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def examples_in(name, language):
    return examples(ROOT / "docs" / f"{name}.md", language)


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def command_lines(page):
    """The arguments of each `amos` in the page's shell examples."""
    lines = "".join(examples(page, "sh")).replace("\\\n", "")
    found = re.findall(r"(?m)(?:^|[|&] |=\S+ |uv run )amos\b(?!\.)(.*)", lines)
    return [shlex.split(re.split(r" [|<>] ", line)[0], comments=True) for line in found]


def test_the_references_are_current():
    for path, text in reference.pages():
        assert path.read_text() == text, "run: python -m tests.reference"


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / unquote(link) if link else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose_of(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pages
def test_every_command_that_is_named_exists(page):
    named = re.findall(r"`(/[a-z][^`]*)`", prose_of(page)) + "".join(examples(page, "text")).splitlines()
    not_built_in = {"/tmp", "/review"}
    assert all(resolve(line) for line in named if is_command(line) and line not in not_built_in)


def test_every_variable_that_the_tests_read_is_explained():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    page = (ROOT / "docs/testing.md").read_text()
    assert {name for name in re.findall(r"AMOS_TEST_[A-Z_]+", sources) if name not in page} == set()


@pages
def test_settings_examples_load_without_a_warning(page, tmp_path):
    known = {*all_sections(), *all_sections()[""].model_fields}
    for example in examples(page, "toml"):
        if tomllib.loads(example).keys() <= known:
            (tmp_path / "config.toml").write_text(example)
            assert Settings(tmp_path / "config.toml").warnings == []


@pages
def test_command_line_examples_parse(page):
    for words in command_lines(page):
        if words[:1] == ["run"]:
            prompt = run.build_parser().parse_args(words[1:]).prompt
            assert not prompt.startswith("/") or resolve(prompt)
        elif words[:1] in (["agent"], ["doctor"]):
            assert {"agent": agent, "doctor": doctor}[words[0]].build_parser().parse_args(words[1:])
        elif not words or words[0] not in main.SUBCOMMANDS:
            assert main.build_parser().parse_args(words)


def test_the_traced_turn_and_the_hooks_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    steps = re.findall(r"^\| `([\w/]+\.py)` `(\w+)` \|", page, re.MULTILINE)
    assert steps and all(f"def {name}(" in (ROOT / "amos_tui" / path).read_text() for path, name in steps)
    hooks = {name for kind in (Feature, Hooks) for name in vars(kind) if not name.startswith("_")}
    assert [name for name in hooks if f"`{name}`" not in page] == []


def test_the_example_tool_is_a_feature():
    (source,) = examples(ROOT / "docs/architecture.md", "python")
    exec(source, scope := {})
    assert [tool.name for tool in scope["Counting"](None).tools()] == ["count_words"]


@pytest.mark.parametrize("name", ["context", "evidence", "headless", "runtimes", "tasks"])
async def test_the_commands_of_shell_examples_run(name, bench, server):
    server.say(Say(calls=[("glob", {"pattern": f"*.{n}"}) for n in range(12)]))  # the pages read e12
    await send(bench)
    lines = [words[-1] for words in command_lines(ROOT / "docs" / f"{name}.md") if is_command(words[-1])]
    assert lines and all([as_text(await execute(bench, line)) for line in lines])


async def test_the_task_and_cap_commands_run(bench):
    pinning, revising, _ = examples_in("tasks", "text")
    for line in (pinning + revising + examples_in("limits", "text")[0]).splitlines():
        await execute(bench, line)
    assert "at most 40 EUR" in as_text(await execute(bench, "/context task"))
    assert "$5" in as_text(await execute(bench, "/spend"))


async def test_the_routing_commands_save_the_settings_that_are_shown(open_bench, server, home):
    connectors = "".join(
        f'[connectors.{name}]\nbase_url = "{server.url}"\nmodels = ["m"]\n'
        for name in ("openai", "anthropic")
    )
    write(home / "config.toml", f'connector = "openai"\n{connectors}')
    bench = await open_bench(base_url=None, model=None)
    server.say(json.dumps({"answer": "8443"}))
    answers = [
        as_text(await execute(bench, line)) for line in "".join(examples_in("routing", "text")).splitlines()
    ]
    (shown,) = examples_in("routing", "toml")
    assert tomllib.loads((home / "config.toml").read_text())["routing"] == tomllib.loads(shown)["routing"]
    assert "8443" in answers[-2]


async def test_the_loop_callbacks_hold_a_run_until_its_report_exists(open_bench, server, home):
    write(home / "checks.py", *examples_in("limits", "python"))
    write(home / "config.toml", '[loop]\ncallbacks = "checks.py"')
    server.say("Too soon.", call("write_file", file_path="report.md", content="All is well."))
    assert (await send(await open_bench(mode="edit"))).status == "done"
    assert "report.md is missing" in server.requests[1].text


async def test_the_routine_writes_its_index(open_bench, server, work):
    write(work / "index.toml", examples_in("routines", "toml")[0])
    write(work / "notes/a.md", "A note.")
    server.say("A sentence.", "# Index")
    await execute(await open_bench(mode="edit"), "/routine run index.toml")
    assert "Read notes/a.md" in server.requests[0].text and (work / "INDEX.md").read_text() == "# Index"


async def test_the_routine_names_its_letters(open_bench, server, work):
    write(work / "letters.toml", examples_in("routines", "toml")[1])
    write(work / "inbox/scan 1.txt", "Dear customer")
    server.say('{"name": "Acme, May"}', 'Here it is: {"name": "acme-may"}')
    await execute(await open_bench(mode="auto"), "/routine run letters.toml")
    assert [path.name for path in (work / "inbox").iterdir()] == ["acme-may.txt"]


async def test_the_condition_skips_and_the_verifier_waits(bench, server, home, work):
    skipped = '[[tasks]]\nname = "bugs"\nprompt = "Never sent."\n' + examples_in("routines", "toml")[2]
    write(home / "routines/ship.toml", f'{skipped}[verify]\ncallback = "checks.py:deployed"\n')
    write(home / "routines/checks.py", *examples_in("routines", "python"))
    assert "build/live is not there yet" in (await execute(bench, "/routine run ship")).reason
    assert server.requests == []
    write(work / "build/live", "")
    assert (await execute(bench, "/routine resume")).status == "done"


async def test_the_skill_and_the_theme_load(open_bench, server, home, work):
    write(work / ".agents/skills/release/SKILL.md", *examples_in("projects", "markdown"))
    write(home / "themes/pink.toml", *examples_in("themes", "toml"))
    bench = await open_bench()
    await execute(bench, "/skills use release cut 1.2")
    assert "Follow checklist.md" in server.requests[0].text
    assert "pink" in as_text(await execute(bench, "/theme pink"))


def test_a_script_is_told_how_to_allow_what_was_denied(amos, server, work):
    server.say(call("write_file", file_path="a", content="b"))
    done = amos.run("Fix it")
    assert done.returncode == 3 and "--mode edit" in done.stderr and not (work / "a").exists()
