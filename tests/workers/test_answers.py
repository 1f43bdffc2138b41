"""Answers that are nearly right, repairs, and the sources of a headless answer."""

import json

import pytest

from amos_tui.addons.workers.markers import ids_in, tidied
from tests.support.driving import json_lines
from tests.support.model_server import Say
from tests.workers.making import INVOICES, check, evaluation, folder, run, source, statuses, write

SHOWN = {"e1", "e2", "e3"}
TOTAL = check("shape", "output-schema", config={"schema": {"type": "object", "required": ["total"]}})
FORMS = [
    *("[cite:{}]", "[cite: {} ]", "[Cite:{}]", "[cite {}]", "[citation: {}]", '[cite:"{}"]', "[cite:<{}>]"),
    *(
        "[[cite:{}]]",
        "\\[cite:{}\\]",
        "【cite:{}】",
        "［cite：{}］",
        "(cite: {})",
        "{{cite:{}}}",
        "<cite>{}</cite>",
    ),
    *(
        "cite:{}",
        "[{}]",
        "[^{}]",
        "[[{}]]",
        "【{}】",
        "[source: {}]",
        "[cite:{}, p. 4]",
        "[cite:{} lines 3-4]",
    ),
]


@pytest.mark.parametrize("form", FORMS)
def test_a_near_miss_is_rewritten_and_an_invented_id_in_it_is_seen(form):
    assert tidied(f"Due {form.format('e2')}.", SHOWN) == "Due [cite:e2]."
    assert ids_in(tidied(f"Due [cite:e1] {form.format('e99')}.", SHOWN)) == ["e1", "e99"]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("[cite:e1, e2; cite:e3]", "e1 e2 e3"),
        ("[cite: E1 and 2]", "e1 e2"),
        ("[e1-e3]", "e1 e2 e3"),
        ("[e1][e2]", "e1 e2"),
        ("(e1, e2)", "e1 e2"),
        ("[cite:e1, made-up]", "e1 made-up"),
        ("[cite:e1.md] [cite:e2x]", "e1.md e2x"),
        ("`[cite: e2]`", "e2"),
    ],
)
def test_several_ids_are_each_taken(text, ids):
    assert ids_in(tidied(text, SHOWN)) == ids.split()


@pytest.mark.parametrize(
    "text",
    [
        "`rows[e1]`",
        "```\nx = [e9]\n```",
        "[E501]",
        "cell (E2)",
        "(e9)",
        '["e1"]',
        "[citation needed]",
        "(e2) [cite:e1]",
    ],
)
def test_what_only_looks_like_a_citation_is_left_alone(text):
    assert tidied(text, SHOWN) == text and tidied("1. [e4]", ()) == "1. [e4]"


@pytest.fixture
def notes(work):
    (work / "a.csv").write_text(INVOICES)
    return {"sources": {"notes": "a.csv"}}


@pytest.mark.parametrize(
    "wrapped", ["```json\n%s\n```", "Here it is:\n\n%s\n\nAnything else?", "Sure.\n```\n%s\n```"]
)
@pytest.mark.parametrize("declared", [{"evaluation": evaluation(TOTAL)}, {"outputs": {"shape": "json"}}])
async def test_json_is_taken_out_of_a_fence_or_prose(bench, server, work, notes, wrapped, declared):
    server.say(wrapped % '{"total": "200 [cite: e1]", "ids": ["e1"]}')
    result = await run(bench, write(work, sources=[source(cited=True)], **declared), **notes)
    assert (result.status, len(server.requests), result.footnotes) == ("done", 1, "")
    assert json.loads(result.text) == {"total": "200 [cite:e1]", "ids": ["e1"]}


async def test_a_failed_check_is_repaired_and_only_the_repair_is_the_answer(open_bench, server, work, notes):
    server.say(
        Say("Due [cite:e9].", calls=[("create_reminder", {"title": "Pay"})]),
        "Added.",
        "Due.",
        "Due [cite:e1].",
    )
    path = write(work, ["create_reminder"], sources=[source(cited=True)])
    result = await run(await open_bench(mode="edit"), path, **notes)
    assert (result.status, result.text, statuses(result)) == (
        "done",
        "Due [cite:e1].",
        {"source-citation:notes": "passed"},
    )
    assert "e9, which it was never given" in server.requests[2].messages[-1]["content"]
    assert len(result.receipt["metadata"]["repairs"]) == 2 and len(result.receipt["actions"]) == 1


async def test_a_repair_is_told_what_does_not_fit(bench, server, work):
    server.say('{"sum": 1}', '{"total": 1}')
    assert (await run(bench, write(work, evaluation=evaluation(TOTAL)))).text == '{"total": 1}'
    assert "'total' is a required property" in server.requests[1].messages[-1]["content"]


async def test_a_repair_that_runs_out_of_steps_shows_no_unchecked_answer(open_bench, server, work, notes):
    server.otherwise = "Due [cite:e9]."
    result = await run(await open_bench(max_turns=1), write(work, sources=[source()]), **notes)
    assert (result.status, result.text) == ("limit", "")


def test_a_headless_answer_lists_its_sources_by_file(amos, server, work):
    folder(work, {"a.md": "One\n" * 400, "b/t.csv": INVOICES, "uncited.md": "Three"})
    server.otherwise = "So [e1] and [cite: e3, e2]."
    start = ("agent", "run", "ask-documents", *amos.endpoint, "--source", "documents=docs")
    answer = "So [cite:e1] and [cite:e3][cite:e2]."
    assert amos(*start).stdout == (
        f"{answer}\n\nSources:\n- a.md: [e1] lines 1-375, [e2] lines 376-400\n- b/t.csv: [e3] sheet t A2:C3\n"
    )
    *_, receipt, done = json_lines(amos(*start, "--json").stdout)
    assert done["text"] == answer
    assert [entry["file"] for entry in receipt["receipt"]["citations"]] == ["a.md", "b/t.csv", "a.md"]
