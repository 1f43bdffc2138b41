"""A Jupyter notebook as its cells and their text output.

Images are left out: they would crowd out the code.
"""

import msgspec

from amos_tui.documents.limits import DocumentError
from amos_tui.schema.text import displayable
from amos_tui.schema.values import Value

LONGEST_OUTPUT = 2000  # characters
Text = str | list[str]


class _Output(Value):
    text: Text = ""
    data: dict[str, object] = msgspec.field(default_factory=dict)
    ename: str = ""
    evalue: str = ""


class _Cell(Value):
    cell_type: str
    source: Text = ""
    outputs: tuple[_Output, ...] = ()


class _Notebook(Value):
    cells: tuple[_Cell, ...]


def notebook_text(text: str, name: str) -> str:
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError) as error:
        raise DocumentError(f"{name} cannot be read as a notebook of format 4 ({error}).") from error
    parts = []
    for number, cell in enumerate(cells, 1):
        parts.append(f"# %% cell {number} [{cell.cell_type}]\n{''.join(cell.source).rstrip()}")
        if shown := "\n".join(filter(None, map(_output_text, cell.outputs))):
            if (extra := len(shown) - LONGEST_OUTPUT) > 0:
                half = LONGEST_OUTPUT // 2
                shown = f"{shown[:half]}\n[… {extra:,} characters left out …]\n{shown[-half:]}"
            parts.append(f"# output of cell {number}\n{shown}")
    return "\n".join(parts)


def _output_text(output: _Output) -> str:
    plain = output.data.get("text/plain")
    lines = [
        "".join(output.text),
        "".join(map(str, plain)) if isinstance(plain, str | list) else "",
        f"{output.ename}: {output.evalue}" if output.ename else "",
        *(f"[{kind} left out]" for kind in output.data if kind.startswith("image/") or not plain),
    ]
    return displayable("\n".join(filter(None, map(str.rstrip, lines))))
