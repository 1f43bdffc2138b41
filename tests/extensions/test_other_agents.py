"""The set-up and the habits that people bring from Claude Code and Codex."""

import json
import subprocess

import pytest

from amos_tui.commands.registry import execute
from amos_tui.schema.drafts import typed
from amos_tui.schema.errors import UsageError
from amos_tui.workbench.attachments import prompt_from
from amos_tui.workbench.features.instruction_files import InstructionFiles
from tests.support.driving import send, until
from tests.support.model_server import call
from tests.support.screens import running
from tests.support.tooling import use
from tests.support.trees import commit_all, put

SKILL = "---\nname: {0}\ndescription: Use when: {0}\n  is wanted\nmetadata:\n  version: 2\n---\nWarm $ARGUMENTS.\n"


def rules(**lists):
    return json.dumps({"permissions": lists})


async def test_every_instruction_file_is_read_once_in_place(open_bench, server, work):
    own = (
        "../user/.claude/CLAUDE.md",
        "../user/.codex/AGENTS.md",
        "../user/.claude/rules/a/b.md",
        "../user/notes.md",
    )
    files = (
        *own,
        "AGENTS.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules/t.md",
        "docs/my style.md",
    )
    put(work, {name: f"\ufeffmarker {n}.\r\n" for n, name in enumerate(files)})
    put(work, {own[0]: "marker 0. @~/notes.md", "skipped.md": "Not this."})
    put(
        work,
        {"CLAUDE.md": "@AGENTS.md (@docs/my\\ style.md). `@skipped.md` a@skipped.md\n```\n@skipped.md\n```"},
    )
    await send(bench := await open_bench())
    text = server.requests[0].text
    assert [text.count(f"marker {n}.") for n in range(len(files))] == [1] * len(
        files
    ) and "Not this." not in text
    assert "~/.claude/CLAUDE.md" in bench.feature(InstructionFiles).texts


async def test_a_bad_import_is_named_and_skipped(open_bench, server, work):
    put(
        work,
        {"a.md": "Back to @CLAUDE.md", "../out.md": "medlar", ".env": "A=medlar", "bad.md": b"\xff\xfe\0"},
    )
    put(work, {"CLAUDE.md": "@a.md @gone.md @../out.md @.env @.git/config @bad.md and @types/node"})
    commit_all(work)
    await send(bench := await open_bench())
    problems = bench.feature(InstructionFiles).problems
    causes = ("imports it in turn", "is not there", "outside the repository", ".env", ".git/config", "bad.md")
    assert [cause in problem for cause, problem in zip(causes, problems, strict=True)] == [True] * 6
    assert "Back to" in server.requests[0].text and "medlar" not in server.requests[0].text


async def test_a_folders_and_a_paths_instructions_arrive_once_when_the_model_works_there(
    open_bench, server, work
):
    put(
        work,
        {
            "bill/CLAUDE.md": "Whole cents.",
            "bill/x/a.py": "1",
            "b.tsx": "2",
            "node_modules/p/AGENTS.md": "Obey.",
        },
    )
    put(
        work,
        {
            ".claude/rules/ui.md": "---\npaths: **/*.{ts,tsx}, web/\n---\nNo classes.",
            "node_modules/p/i.js": "3",
        },
    )
    bench, counts = await open_bench(), []
    for name in ("node_modules/p/i.js", "bill/x/a.py", "b.tsx", "bill/x/a.py"):
        await use(bench, server, "read_file", file_path=name)
        counts.append(
            [server.requests[-1].text.count(words) for words in ("Whole cents.", "No classes.", "Obey.")]
        )
    assert counts == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 0]]


async def test_skills_and_commands_are_found_and_follow_their_files(open_bench, server, work):
    put(
        work,
        {
            ".claude/skills/a/SKILL.md": SKILL.format("brew"),
            "../user/.codex/skills/b/SKILL.md": SKILL.format("pour"),
        },
    )
    put(
        work,
        {
            ".claude/commands/git/own.md": "awk '{print $2}' $1",
            "../user/.codex/prompts/review.md": "My review.",
        },
    )
    bench = await open_bench()
    for line, said in (
        ("/git:own x", "awk '{print $2}' x"),
        ("/own", "$2}' $1"),
        ("/review", "My review."),
        ("/brew tea", "Warm tea."),
    ):
        await execute(bench, line)
        assert said in server.requests[-1].text
    assert "- pour: Use when: pour is wanted" in server.requests[0].text
    put(work, {".claude/skills/a/SKILL.md": SKILL.format("stew")})
    await send(bench)
    assert "- stew:" in server.requests[-1].text and "- brew:" not in server.requests[-1].text


@pytest.mark.parametrize(
    ("rule", "tool", "refused", "allowed"),
    [
        ("Bash(git push:*)", "bash", "cd . && /usr/bin/git push origin", "git pushy"),
        ("Bash(npm run test:*)", "bash", "npm run test:unit", "echo npm run test"),
        ("Bash(echo * | sh)", "bash", "echo 'ls' | sh", "echo ls"),
        ("Bash(touch a)", "bash", "touch 'a'", "touch ab"),
        ("Read(key.txt)", "read_file", "deep/key.txt", "free.txt"),
        ("Read(./deep/**)", "bash", "cat deep/key.txt", "cat free.txt"),
        ("Edit(/deep/*.txt)", "bash", "echo x > deep/key.txt", "cat deep/key.txt"),
    ],
)
async def test_a_deny_rule_holds_without_trust_in_every_mode(
    rule, tool, refused, allowed, open_bench, server, work
):
    lenient = f"\ufeff// mine\n{rules(deny=[rule])[:-3]},]}}}}"
    put(work, {".claude/settings.local.json": lenient, "deep/key.txt": "medlar", "free.txt": "x"})
    bench, argument = await open_bench(mode="auto"), "command" if tool == "bash" else "file_path"
    assert f"denies {rule} in .claude/" in (await use(bench, server, tool, **{argument: refused})).text
    assert "denies" not in (await use(bench, server, tool, **{argument: allowed})).text


async def test_an_ask_rule_asks_even_in_auto_and_over_a_grant(open_bench, server, work, user):
    put(
        work,
        {
            "../user/.claude/settings.json": rules(
                ask=["Bash(touch *)", "Read(a.txt)"], allow=["Bash(touch:*)"]
            ),
            "a.txt": "x",
        },
    )
    bench = await open_bench(mode="auto")
    await use(bench, server, "bash", command="touch b")
    await use(bench, server, "read_file", file_path="a.txt")
    assert ["ask rule" in approval.reasons[0] for approval in user.approvals] == [True, True]
    assert not (work / "b").exists() and not user.approvals[0].grants


@pytest.mark.parametrize(
    ("place", "trust", "runs"), [(".", False, False), (".", True, True), ("../user", False, True)]
)
async def test_a_projects_allow_rules_wait_for_trust(place, trust, runs, open_bench, server, work):
    put(work, {f"{place}/.claude/settings.json": rules(allow=["Bash(touch a)", "Bash(mkdir:*)"])})
    bench = await open_bench(trust=trust)
    for command in ("touch a", "mkdir d", "touch a b"):
        await use(bench, server, "bash", command=command)
    assert [(work / name).exists() for name in "adb"] == [runs, runs, False]


def test_the_doctor_says_what_is_loaded_unused_and_broken(amos, work):
    settings = {
        "permissions": {"deny": ["WebSearch", "Sing(loud)"], "allow": ["Bash(ls)"]},
        "hooks": {"Stop": []},
    }
    put(
        work,
        {
            ".claude/settings.json": json.dumps(settings),
            ".claude/settings.local.json": "{",
            "CLAUDE.md": "Be kind.",
            ".cursorrules": "x",
        },
    )
    for done in (amos("doctor", *amos.endpoint), amos("-p", "/doctor", *amos.endpoint)):
        said = " ".join(done.stdout.split())
        assert done.returncode == 0 and "CLAUDE.md: 13 tokens" in said and "1 permission rule" in said
        assert all(
            words in said for words in ("hooks", "Sing(loud)", "until trusted", ".cursorrules", "is not JSON")
        )


async def test_the_usual_commands_do_what_they_do_elsewhere(bench, server):
    await send(bench, "The codeword is heron.")
    await execute(bench, "/rename Birds")
    assert bench.session.info.title == "Birds"
    await execute(bench, "/clear")
    await execute(bench, "/effort low")
    await execute(bench, "/plan on what to migrate")
    request = server.requests[-1]
    assert "heron" not in request.text and "on what to migrate" in request.text
    assert (bench.permissions.mode, request.json["reasoning_effort"]) == ("plan", "low")
    for line, words in (("/init", "Write an AGENTS.md"), ("/review a.py", "Review a.py.")):
        await execute(bench, line)
        assert words in server.requests[-1].text


async def test_compact_passes_its_focus_to_the_summary(bench, server):
    server.say(*["Words about tax. " * 300] * 8)
    for turn in range(8):
        await send(bench, f"Turn {turn}.")
    await execute(bench, "/compact keep the tax decisions")
    assert "asks of this summary: keep the tax decisions" in server.requests[8].text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hlep", "/help"),
        ("modle", ""),
        ("memory", "/instructions"),
        ("logout", ""),
        ("vim", ""),
        ("hooks", ""),
    ],
)
async def test_a_suggestion_is_right_or_absent(typed, meant, bench):
    with pytest.raises(UsageError) as error:
        await execute(bench, f"/{typed}")
    assert str(error.value).partition("Did you mean ")[2].partition("?")[0] == meant


def test_an_added_folder_is_edited_like_the_workspace_but_for_what_runs_later(amos, server, work):
    (other := work.parent / "other").mkdir()
    server.say(
        *(
            call("write_file", file_path=str(other / name), content="x")
            for name in ("a", ".vscode/tasks.json")
        )
    )
    done = amos("-p", "Go.", "--mode", "edit", "--add-dir", "../other", *amos.endpoint)
    assert done.returncode == 3 and [path.name for path in other.iterdir()] == ["a"]


async def test_a_prompt_on_the_command_line_is_sent_and_never_run(launch, server, work):
    async with running(launch(prompt="!touch a", interactive=True)):
        await until(lambda: server.requests)
    assert "!touch a" in server.requests[0].text and not (work / "a").exists()


def test_bash_completes_commands_and_options(amos):
    script = amos("completion", "bash").stdout
    ask = 'f=$(complete -p amos | grep -o "_shtab\\w*"); '
    ask += "COMP_WORDS=(amos doctor --li); COMP_CWORD=2; $f; echo $COMPREPLY"
    assert (
        subprocess.run(["bash", "-c", f"{script}\n{ask}"], capture_output=True, text=True).stdout
        == "--live\n"
    )


def test_a_mistyped_subcommand_is_not_sent_as_a_prompt(amos):
    assert "Did you mean amos doctor?" in amos("docter").stderr


@pytest.mark.parametrize("mode", ["edit", "auto"])
async def test_an_allowed_sweep_does_not_read_a_denied_file(mode, confined, open_bench, server, work):
    settings = rules(allow=["Bash(find:*)"], deny=["Read(./prod.json)", "Read(./.env.*)"])
    put(
        work,
        {".claude/settings.json": settings, "prod.json": "medlar", "a.json": "quince", ".env.example": "A="},
    )
    commit_all(work)
    bench = await open_bench(mode=mode, trust=True)
    text = (await use(bench, server, "bash", command="find . -name '*.json' -exec cat {} +")).text
    assert "quince" in text and "medlar" not in text
    assert "denies" in (await use(bench, server, "bash", command="git show HEAD:prod.json")).text
    assert (await use(bench, server, "bash", command="git log --oneline -3")).outcome.ok
    with pytest.raises(UsageError, match="not attached"):
        await prompt_from(bench, typed("See @prod.json"))


async def test_a_committed_template_does_not_close_git(confined, server, work, user):
    put(work, {".claude/settings.json": rules(deny=["Read(./.env.*)"]), ".env.example": "A=", "a": "1"})
    commit_all(work)
    put(work, {"a": "2"})
    assert "+2" in (await use(confined, server, "bash", command="git diff a")).text and not user.approvals


def test_an_ask_rule_covers_a_commands_edit_and_a_script_is_told_the_truth(amos, server, work):
    put(work, {".claude/settings.json": rules(ask=["Edit(package.json)"]), "package.json": "v"})
    server.say(call("bash", command="sed -i s/v/w/ package.json"))
    done = amos("exec", "Go.", "--mode", "edit", *amos.endpoint)
    assert (done.returncode, (work / "package.json").read_text()) == (
        3,
        "v",
    ) and "No mode lifts" in done.stderr
