import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.addons.workers.format.file import MAX_FILE_BYTES, InvalidWorkerError, load, parse
from amos_tui.addons.workers.format.javascript import canonical
from amos_tui.addons.workers.format.rewrite import with_member
from amos_tui.addons.workers.format.schemas import capsule_problem, output_problem
from amos_tui.addons.workers.parameters import substitute
from tests.workers.making import TABLE, check, definition, evaluation, source, with_capsule

CLEAN = json.dumps(definition(description="Prüft 😀."), indent=2, ensure_ascii=False)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_saved_on_windows_is_the_same_worker(encoding):
    assert parse(CLEAN.replace("\n", "\r\n").encode(encoding)).definition == parse(CLEAN).definition


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it is empty"),
        (CLEAN.replace('"text"', '"text",'), "line 1[56]"),
        (CLEAN.replace('"inputs"', '"input"'), "inputs: it is missing"),
        (CLEAN.replace('"1.0.0"', "NaN"), "NaN is not a finite number"),
        (CLEAN.replace("v1.json", "v3.json"), "whose \\$schema is"),
        ("[" * 200_000, "nests deeper"),
        ("[" * 200 + "]" * 200, "nests deeper"),
        (" " * (MAX_FILE_BYTES + 1), "over the limit"),
        (CLEAN.encode("cp1252", "replace"), "not UTF-8"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_broken_file_says_what_is_wrong(text, said):
    with pytest.raises(InvalidWorkerError, match=said):
        parse(text)


@pytest.mark.parametrize(
    ("members", "said"),
    [
        ({"name": ""}, "name: it must not be blank"),
        ({"outputs": None}, "outputs: null is not allowed"),
        ({"tools": [{"kind": "http", "name": "x"}]}, "blueprint.tools[0].kind: it should be 'builtin'"),
        ({"tools": [{"kind": "nango", "name": "x", "provider": "p", "endpoint": "//x"}]}, "exactly one /"),
        ({"parameters": [TABLE, TABLE | {"name": "INVOICES"}]}, "invoices is repeated"),
        ({"parameters": [TABLE | {"default": "a.csv"}]}, "parameters[0]: a file cannot have a default"),
        ({"sources": [source(path="/a")]}, "sources[0].path: remove it, and bind"),
        (
            {"sources": [source(access={"capabilities": ["read"], "x": 1})]},
            "sources[0].access.x: the format has no",
        ),
        ({"sources": [source(cited=True, access={"capabilities": ["read"]})]}, 'add "cite" to access'),
        ({"sources": [source(role="output")]}, "an output needs write"),
        ({"sources": [source(accepts={})]}, "list an extension"),
        ({"sources": [source(f"s{n}") for n in range(31)]}, "at most 30"),
        (
            {"sources": [source(freshness={"mode": "snapshot", "onStale": "warn", "maxAgeSeconds": 0})]},
            "maxAgeSeconds",
        ),
        ({"evaluation": evaluation(check("a", "citation", sourceIds=["x"]))}, "that sources lacks: x"),
        ({"evaluation": evaluation(check("a", "custom"))}, "checks[0]: add an assertion"),
        ({"triggers": [{"type": "schedule"}]}, "triggers[0]: a schedule needs cron"),
        ({"capabilityCapsules": []}, "capabilityCapsules"),
        (
            {"blueprint": {"skills": [{"name": "a", "trigger": "", "recipe": "", "executable": {}}]}},
            "remove executable",
        ),
        (with_capsule() | {"$schema": definition()["$schema"]}, "go together"),
        (with_capsule() | {"tools": []}, "add capability.execute"),
        (with_capsule() | {"blueprint": {}}, "needs a verified skill"),
        (with_capsule("def run(payload):\n    return payload.replace('a', 'b')"), "no_filesystem"),
        (with_capsule("import json, os\ndef run(payload):\n    return payload"), "import of os"),
        (with_capsule("def run(payload):\n    if payload: import \\\n os"), "import of os"),
        (with_capsule("from . import json\ndef run(payload): return payload"), "import of ."),
        (with_capsule("def run(payload):\n    return f'{eval(payload)}'"), "no_dynamic_code"),
        (with_capsule("def run(payload):\n    return (open # a note\n)(payload)"), "no_filesystem"),
        (with_capsule("def run(payload):\n    return 1  # payload"), "must use its payload"),
        (with_capsule("# def run(payload):\npayload = 1"), "unannotated"),
        (with_capsule("def run(payload):\nreturn payload"), "not Python"),
        (with_capsule("def run(payload: dict):\n    return payload"), "unannotated"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_an_invalid_member_is_named_with_its_fix(members, said):
    with pytest.raises(InvalidWorkerError) as raised:
        parse(json.dumps(definition(**members)))
    assert said in str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        "# note: import duties are left out",
        "'''Totals.\n\nimport os, as from sys import path would.\n'''",
        "LABEL = 'Step 1: import orders; never open(them)'",
        "# No requests, and no secret. See https://example.com/__init__",
        "import re\nDIGITS = '\\d+'",
    ],
)
def test_a_comment_or_a_string_in_a_capsule_is_not_code(line):
    members = with_capsule(f"{line}\ndef run(payload):\n    return payload\n")
    assert parse(json.dumps(definition(**members))).definition.capability_capsules


def test_what_only_the_schema_forbids_still_opens():
    members = definition(
        [{"kind": "webhook", "name": "hook"}, {"kind": "mcp", "name": "m", "server": "p", "scopes": 3}],
        blueprint={"maxTokens": "many", "guardrails": {"sideEffectGate": ["odd"]}},
        parameters=[{"name": "Tone", "label": "T", "type": "string", "required": False, "description": None}],
        sources=[source(accepts={"extensions": ["csv"]})],
        triggers=[{"type": "moonrise"}],
    )
    opened = parse(json.dumps(members).replace('"1.0.0"', '"1"')).definition
    assert (opened.blueprint.gate, opened.sources[0].accepts.file_types) == ("off", [".csv"])


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InvalidWorkerError, match="must be a file"):
        load(tmp_path)


def test_digests_match_the_formats_worked_values():
    schema = {
        "type": "object",
        "properties": {"Name": {"type": "string"}, "age": {"type": "integer"}, "10": {}, "2": {}},
    }
    digests = [
        with_capsule(inputs=given)["capabilityCapsules"][0]["artifact"]["digest"] for given in ({}, schema)
    ]
    assert digests == [
        "sha256:b2eee4f4d4d321e90b374d614a82d35c6d3e1164238919a3c946639cc32a6462",
        "sha256:f02c424a37fddff2879bcd642d62b0f0e7e3e167cb29873157fa4f1f95a6ee7d",
    ]
    keys = ["2", "10", "_x", "$ref", "a_b", "a-b", "a1", "ab", "aB", "b", "B", "Z"]
    assert list(json.loads(canonical(dict.fromkeys(reversed(keys))))) == keys
    assert canonical([3.0, 0.5, 1e-7, 1e21, -0.0, True]) == "[3,0.5,1e-7,1e+21,0,true]"


@given(st.dictionaries(st.text(max_size=4), JSON, max_size=3), JSON, st.sampled_from([None, 2, "\t"]))
def test_a_rewrite_changes_one_member_and_keeps_unknown_ones(unknown, new, indent):
    before = unknown | definition(blueprint=unknown)
    for name in ("systemPrompt", "skills"):
        after = json.loads(with_member(json.dumps(before, indent=indent), ("blueprint", name), new))
        assert after == before | {"blueprint": before["blueprint"] | {name: new}}


def test_placeholders_are_filled_once():
    text = "{{ params.a }} {{PARAMS.B}} {{params.c}}"
    assert substitute(text, {"a": "{{params.b}}", "b": r"\1"}) == r"{{params.b}} \1 {{params.c}}"


def test_the_two_schema_subsets_differ_as_the_format_says():
    assert not output_problem(1.0, {"type": "integer", "pattern": "x", "$ref": "#/nowhere"})
    assert output_problem(True, {"enum": [1]}) and output_problem({"a": 1}, {"properties": {"a": True}})
    assert "$.n" in output_problem({"n": 9}, {"properties": {"n": {"maximum": 5}}})
    assert not capsule_problem(9, {"anyOf": [{"type": "string"}, {"type": "number", "maximum": 5}]})
    assert not capsule_problem([], {}) and capsule_problem([], {"title": "untyped"})
