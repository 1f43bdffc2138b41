"""What a command returns. Front ends decide how it looks."""

from collections.abc import Sequence

from amos_tui.agent.spec import RunResult
from amos_tui.schema.values import Value


class Text(Value):
    """A result that is one piece of text."""

    text: str
    syntax: str | None = None  # a Pygments lexer's name, or "markdown"; otherwise it is shown as it is
    data: object = None  # for --json, instead of the text


class Table(Value):
    """A result in rows and columns."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""  # shown below it, or alone if there are no rows
    data: object = None  # for --json, instead of an object for each row


class Option(Value):
    """One entry of a `Choice`."""

    label: str
    command: str  # the line that choosing it runs
    detail: str = ""
    current: bool = False
    rare: bool = False  # a picker lists it only once something is typed


class Choice(Value):
    """Options to choose from, shown as a picker on screen and as a table headless."""

    title: str
    options: Sequence[Option]
    note: str = ""


class Intent(Value):
    """Something that only the screen can do, such as opening a view. See `commands.intents`."""

    headless: "Result | None" = None  # shown instead where there is no screen; None refuses


class Several(Value):
    """Several results, shown in order."""

    parts: "Sequence[Result]"


Result = Text | Table | Choice | Intent | Several | RunResult
