import pytest

from amos_tui.agent.schema_check import MismatchError, parse_and_check
from amos_tui.schema.errors import UsageError

SCHEMA = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}


@pytest.mark.parametrize(
    "text", ['{"n": 1}', '\n```json\n{"n": 1}\n```\n', '```\r\n{"n": 1}\r\n```', 'Sure: {"n": 1}']
)
def test_json_is_taken_bare_or_wrapped(text):
    assert parse_and_check(text, SCHEMA) == {"n": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('Either {"n": 1} or {"n": 2}', "holds 2 JSON values"),
        ('{"n": NaN}', "not JSON"),
        ("[" * 5000, "not JSON"),
        ("{}", "'n' is a required property"),
        ('{"n": "' + "x" * 9000 + '"}', r"\$\.n: .{1,300} is not of type 'number'"),
    ],
    ids=range(6),
)
def test_a_mismatch_names_its_cause(text, cause):
    with pytest.raises(MismatchError, match=cause):
        parse_and_check(text, SCHEMA)


def test_a_bad_schema_is_the_users_error_and_a_remote_reference_is_not_fetched(server):
    fetched = []
    server.routes["/v1/schema"] = lambda handler, body: fetched.append(1) or (200, {})
    with pytest.raises(UsageError, match="not a JSON Schema"):
        parse_and_check("{}", {"type": "thing"})
    with pytest.raises(UsageError, match="does not hold"):
        parse_and_check("{}", {"$ref": f"{server.url}/schema"})
    assert not fetched
