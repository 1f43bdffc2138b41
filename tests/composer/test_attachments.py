import json

import pytest

from amos_tui.commands.submission import kind_of
from amos_tui.schema.drafts import pasted, typed
from amos_tui.schema.errors import UsageError
from amos_tui.tools.file_index import FileIndex
from amos_tui.workbench.attachments import prompt_from
from tests.support.documents import pdf, picture


async def attached(bench, draft):
    prompt = await prompt_from(bench, typed(draft) if isinstance(draft, str) else draft)
    return {each.name: each.image or each.text for each in prompt.attachments}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see @a.py.", {"a.py": "1\n2\n3\n"}),
        ("(@a.py:2-3), @a.py#L1 @./a.py:3-", {"a.py:2-3": "2\n3", "a.py:1-1": "1", "a.py:3-3": "3"}),
        ("@a.py:2-99 @a.py:2-99", {"a.py:2-3": "2\n3"}),
        ('@"my docs/b c.txt"? @my\\ docs/', {"my docs/b c.txt": "b", "my docs/": "my docs/b c.txt"}),
        ("@bob me@a.py @property @ @. @" + "x" * 3000, {}),
    ],
)
async def test_mentions(bench, work, text, expected):
    (work / "a.py").write_bytes(b"\xef\xbb\xbf1\r\n2\r\n3\r\n")
    (work / "my docs").mkdir()
    (work / "my docs" / "b c.txt").write_text("b")
    assert await attached(bench, text) == expected
    assert await attached(bench, pasted(text)) == {}


async def test_documents_and_images(bench, work):
    (work / "terms.pdf").write_bytes(pdf("Net 30"))
    (work / "shot.PNG").write_bytes(picture((8, 8), "JPEG"))
    found = await attached(bench, "@terms.pdf @shot.PNG")
    assert "Net 30" in found["terms.pdf"]
    assert found["shot.PNG"].media_type == "image/jpeg"


async def test_secret_files_stay_masked(bench, work):
    (work / "app").mkdir()
    (work / "app" / ".env").write_text("PORT=80\nDB_PASSWORD=hunter2-CANARY\n")
    (work / "id_rsa").write_text("CANARY")
    found = await attached(bench, "@app/.env @id_rsa")
    assert found == {"app/.env": "PORT=80\nDB_PASSWORD=[masked:DB_PASSWORD]\n", "id_rsa": "[masked:value]"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@a.bin", "binary"),
        ("@a.txt:5-9", "has 1 line"),
        ("@a.png", "cannot be read as a PNG"),
        ("@../amos-home/amos.db", "own"),
    ],
)
async def test_what_cannot_be_attached_says_why(bench, work, text, cause):
    for name, data in {"a.bin": b"\0", "a.txt": b"x", "a.png": b"x"}.items():
        (work / name).write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        await attached(bench, text)


def test_only_what_was_typed_or_is_one_short_line_is_a_command():
    drafts = {
        "shell": [typed("!ls"), typed("!") + pasted("ls")],
        "command": [pasted("/status\n"), typed("/pin ") + pasted("a\nb")],
        "prompt": [
            pasted("!ls"),
            pasted("/exit\nnow"),
            typed("/etc/hosts is?"),
            typed("![a](b)"),
            typed(" !x"),
        ],
    }
    assert all(kind_of(draft) == kind for kind, some in drafts.items() for draft in some)


def test_the_picker_prefers_names_to_folders_and_runs_to_scattered_letters():
    index = FileIndex(["tax/old.py", "src/syntax.py", "src/billing/Tax.py", "t/a/x.py", "README.md"])
    assert index.search("tax", 9) == ["src/billing/Tax.py", "src/syntax.py", "tax/old.py", "t/a/x.py"]
    assert index.search("sbtx", 9) == ["src/billing/Tax.py"]
    assert len(index.search("", 9)) == 5


def test_headless_expands_the_prompt_but_not_stdin_and_keeps_a_commands_output(amos, server, work):
    (work / "a.txt").write_text("ALPHA")
    (work / "b.txt").write_text("BETA")
    ran = amos.run("--json", "!echo $((6 * 7))z; exit 3")
    done = json.loads(ran.stdout.splitlines()[-1])
    assert (ran.returncode, done["text"], done["reason"]) == (1, "42z", "The command failed (exit 3).")
    assert amos.run("-c", "Explain @a.txt", stdin="@b.txt\n!touch marker").returncode == 0
    (request,) = server.requests
    assert [word in request.text for word in ("42z", "ALPHA", "BETA")] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("先读 @a.md，再列出风险", ["a.md"]),
        ("先读：@a.md、@b.md。", ["a.md", "b.md"]),
        ("请看@a.md和@b.md的区别", ["a.md", "b.md"]),
        ("请看:@a.md,再说", ["a.md"]),
        ("「@a.md:1-2」を見て", ["a.md:1-2"]),
        ("@a.md를 읽어", ["a.md"]),
        ("อ่าน@a.mdก่อน «@b.md»", ["a.md", "b.md"]),
        ("（@计划（一）.md），@计划。", ["计划（一）.md", "计划"]),
        ('@"a.md"，好', ["a.md"]),
        ("@图@a.md", ["图@a.md"]),
        ("@计划书 @a.mdx，josé@a.md", []),
    ],
)
async def test_mentions_in_sentences_without_spaces(bench, work, text, expected):
    for name in ("a.md", "b.md", "计划", "计划（一）.md", "图@a.md"):
        (work / name).write_text("1\n2\n3\n")
    assert list(await attached(bench, text)) == expected
    assert await attached(bench, pasted(text)) == {}


async def test_a_missing_file_is_named_without_the_rest_of_its_sentence(bench):
    heard = []
    bench.channel.subscribe(heard.append)
    await attached(bench, "先读 @gone.md，再问@小王。")
    assert [each.text for each in heard] == ["There is no file gone.md, so nothing is attached for @gone.md."]
