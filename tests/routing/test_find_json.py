import pytest

from amos_tui.schema.jsontext import JsonError, find_json

FOUND = {
    '"just text"': "just text",
    '\ufeff{"a": 1}': {"a": 1},
    'Sure! {"a": "}{ ]"} Hope that helps.': {"a": "}{ ]"},
    'Here it is:\r\n\r\n```JSON\r\n{"a": "```x```"}\r\n```\r\nAnything else?': {"a": "```x```"},
    'Here: ```json\n{"a": 1}```': {"a": 1},
    '```json {"a": 1} ```': {"a": 1},
    "~~~\n7\n~~~": 7,
    '```json\n{"a": 1}': {"a": 1},
    'In the form {"a": 0}, it is:\n```\n{"a": 1}\n```': {"a": 1},
    'I ran\n```python\nx = {"b": 2}\n```\nand got {"a": 1}.': {"a": 1},
    'As [1] and [the docs](x) say, rows["id"] is in ["a", "b"] [cite:e1].': ["a", "b"],
    '{"a": 1}\nOnce more: {"a": 1}': {"a": 1},
    '結果は["a"]です': ["a"],
    "The numbers are: [1, 2]. Done.": [1, 2],
    "I found nothing.\n\n[]\n": [],
}
REFUSED = [
    "",
    "No JSON here [1].",
    "- [ ] one\n- [ ] two",
    "* [ ] one",
    'Cut short: [{"a": 1}, {"a": 2',
    'Broken: {"all": [{"a": 1}],}',
    "Python: {'all': [\"a\"]}",
    'Like {"a": 0}:\n```json\n{"a": 1,}\n```',
    '{"a": 1}\n{"a": 2}',
    "```json\n[1]\n```\nor\n```json\n[2]\n```",
    "[" * 100_000,
    "`" * 3_000,
]


@pytest.mark.parametrize("reply", FOUND, ids=range(len(FOUND)))
def test_the_one_value_in_a_reply_is_found(reply):
    assert find_json(reply) == FOUND[reply]


@pytest.mark.parametrize("reply", REFUSED, ids=range(len(REFUSED)))
def test_nothing_is_guessed(reply):
    with pytest.raises(JsonError):
        find_json(reply)
