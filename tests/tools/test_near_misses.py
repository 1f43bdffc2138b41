import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amos_tui.schema.errors import ToolError
from amos_tui.tools.editing.replacing import replace
from tests.support.tooling import use

GO = "func size() int {\n\tif big {\n\t\treturn 10\n\t}\n\treturn 1\n}\n"
PY = "class A:\n    def f(self):\n        if x:\n            y()\n        return 1\n"
APPLIED = {
    "spaces for tabs": (
        GO,
        "    if big {\n        return 10",
        "    if big {\n        for {\n            x()",
        GO.replace("return 10", "for {\n\t\t\tx()"),
    ),
    "two spaces for tabs": (
        GO,
        "  if big {\n    return 10",
        "  if big {\n    return 20",
        GO.replace("10", "20"),
    ),
    "one line, spaces for a tab": (
        GO,
        "    return 1\n",
        "    if a {\n        b()\n    }\n",
        GO.replace("\treturn 1\n", "\tif a {\n\t\tb()\n\t}\n"),
    ),
    "tabs for spaces": (
        PY,
        "\t\tif x:\n\t\t\ty()",
        "\t\tif x:\n\t\t\tif z:\n\t\t\t\ty()",
        PY.replace("y()", "if z:\n                y()"),
    ),
    "two spaces for four": (
        PY,
        "    if x:\n      y()",
        "    if x:\n      if z:\n        y()",
        PY.replace("y()", "if z:\n                y()"),
    ),
    "dedented": (
        PY,
        "if x:\n    y()\nreturn 1",
        "if x:\n    y()\n\nz()\nreturn 1",
        PY.replace("        return", "\n        z()\n        return"),
    ),
    "part of the indentation": (
        PY,
        "    y()",
        "    if z:\n        y()",
        PY.replace("y()", "if z:\n                y()"),
    ),
    "from the first word": (
        PY.replace("x:", "x: "),
        "if x:\n            y()",
        "if w:\n            y()\n            z()",
        PY.replace("x:", "w: ").replace("y()", "y()\n            z()"),
    ),
    "trailing spaces stay": ("a  \nb\t\nc\n", "a\nb\nc", "a\nb\nd", "a  \nb\t\nd\n"),
    "quotes in the changed line": (
        "say(“it’s 1”)  # 10\u00a0ms – ok\n",
        'say("it\'s 1")  # 10 ms - ok',
        'say("it\'s 2")  # 10 ms - ok',
        "say(“it’s 2”)  # 10\u00a0ms – ok\n",
    ),
    "inside a line": (
        "He said “go” and “stop”.\n",
        'said "go" and',
        'cried "go" or',
        "He cried “go” or “stop”.\n",
    ),
    "curly for straight": ('x = "a"; y = 1\n', "x = “a”; y = 1", "x = “a”; y = 2", 'x = "a"; y = 2\n'),
    "accents": ("cafe\u0301 = 1\n", "caf\u00e9 = 1", "caf\u00e9 = 2", "cafe\u0301 = 2\n"),
    "invisible": ("a\u200b = 1\nb = 2\n", "a = 1\nb = 2", "a = 3\nb = 2", "a\u200b = 3\nb = 2\n"),
    "mixed endings": ("a \r\nb\nc\r\n", "a\nb\nc", "a\nb\nx\nc", "a \r\nb\nx\r\nc\r\n"),
    "no last ending": ("a\nb ", "a\nb\n", "a\nc\n", "a\nc"),
    "a deletion": ("a\n\tb \nc\n", "  b\n", "", "a\nc\n"),
    "numbers": (
        PY,
        "3\t        if x:\n4\t            y()",
        "        if z:\n            y()",
        PY.replace("x:", "z:"),
    ),
    "numbers in both": (
        PY,
        "   4→            y()",
        "   4→            z()\n   5→            w()",
        PY.replace("y()", "z()\n            w()"),
    ),
    "numbers with a colon": ("a\nb\n", "1: a\n2: b", "a\nc", "a\nc\n"),
    "numbers that are data": ("1\ta \n2\tb\n", "1\ta\n2\tb", "1\ta\n2\tc", "1\ta \n2\tc\n"),
}
REFUSED = {
    "two near matches": ("\tx = 1\n\ty\n\tx = 1\n\ty\n", "  x = 1\n  y", "z", "lines 1, 3"),
    "another structure": (PY, "if x:\n    y()\n    return 1", "pass", "indented in another way"),
    "shifted or mended": (PY, "if x:\n    y()", "        if x:\n            z()", "indented in another way"),
    "left of the margin": ("a\nb\n", "    a\n    b", "    a\nb", "indented in another way"),
    "part of a word": ("total = 10 \n", "total  = 1", "total = 2", "not in the file"),
    "another letter": ("x² = 1\n", "x2 = 1", "x2 = 2", "not in the file"),
    "a line left out": ("a\nb\nc\n", "a\nc", "d", "not in the file"),
    "only blanks": ("a b\n", "\t", " ", "not in the file"),
}


@pytest.mark.parametrize("case", APPLIED)
def test_a_near_miss_with_one_reading_is_made_in_the_files_own_style(case):
    before, old, new, after = APPLIED[case]
    changed, notes = replace(before, old, new)
    assert changed == after and notes


@pytest.mark.parametrize("case", REFUSED)
def test_any_other_is_refused(case):
    before, old, new, complaint = REFUSED[case]
    with pytest.raises(ToolError, match=complaint):
        replace(before, old, new)


@given(
    st.lists(st.integers(1, 3), min_size=2, max_size=6),
    st.sampled_from(["\t", "    "]),
    st.integers(0, 2),
    st.data(),
)
def test_a_shifted_quotation_changes_only_the_line_that_was_meant(depths, unit, shift, data):
    def written(indent, changed=None):
        return "\n".join(
            f"{indent * depth}{'new' if n == changed else 'line'}{n}()" for n, depth in enumerate(depths)
        )

    changed = data.draw(st.integers(0, len(depths) - 1))
    old, new = (textwrap.indent(textwrap.dedent(written("    ", n)), "    " * shift) for n in (None, changed))
    frame = f"top:\n{unit}a:\n{unit * 2}b\n%s\nend\n"
    assert replace(frame % written(unit), old, new)[0] == frame % written(unit, changed)


async def test_a_refusal_shows_the_nearest_lines_with_their_numbers(open_bench, server, work):
    (work / "f.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(1, 200)))
    old = "value_120 = compute(120)\nvalue_121 = calculate(121)\nvalue_122 = compute(122)"
    refused = await use(
        await open_bench(), server, "edit_file", file_path="f.py", old_string=old, new_string=""
    )
    assert "line 121" in refused.text and "\n121\tvalue_121 = compute(121)\n" in refused.text
    assert refused.text.count("\n") < 12


async def test_a_refusal_shows_nothing_that_a_read_would_have_to_ask_for(open_bench, server, work):
    bench = await open_bench()
    for path in (work / ".npmrc", work.parent / "diary"):
        path.write_text("registry = CANARY\n")
        refused = await use(
            bench, server, "edit_file", file_path=str(path), old_string="registry = x", new_string=""
        )
        assert "CANARY" not in refused.text and "Read it first" in refused.text


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.py", "x = 1\ndef f():\n    pass\n", "f():", "f(:"),
        ("a.json", '{\n"a": 1\n}', "1", "1,,"),
        ("a.toml", "[t]\na = 1\n", "1", '"1'),
        ("a.yml", "a: 1\nb: [2]\n", "[2]", "2: 3: 4"),
        ("a.sh", "true\nif a; then b; fi\n", "; fi", ""),
        ("a.xml", "<a>\n<b/></a>", "<b/>", "<b>"),
    ],
)
async def test_a_new_syntax_error_is_named_and_an_old_one_is_not(
    open_bench, server, work, name, text, old, new
):
    (work / name).write_text(text)
    bench = await open_bench(mode="edit")
    broken = await use(bench, server, "edit_file", file_path=name, old_string=old, new_string=new)
    assert "Syntax error" in broken.text and "line 2" in broken.text and "Syntax error" in broken.notice
    first = text[:2]
    assert (
        "Syntax"
        not in (
            await use(bench, server, "edit_file", file_path=name, old_string=first, new_string=f"\n{first}")
        ).text
    )
