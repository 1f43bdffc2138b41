"""The signals that the screen publishes on the workbench's channel."""

from typing import TYPE_CHECKING

from amos_tui.schema.values import Value

if TYPE_CHECKING:
    from amos_tui.agent.spec import RunSpec
    from amos_tui.context.budget import Budget


class DraftSized(Value):
    """The signal that the draft's estimated size has changed."""

    estimates: dict[str, int]  # rows for the bar, such as "draft", in unscaled tokens


class CameToFront(Value):
    """The signal that the session is on screen again. Nothing of it is drawn or measured while it is not."""


class WaitingChanged(Value):
    """The signal that an approval or a question has begun or ended."""

    began: bool


class Measured(Value):
    """The forecast of the next request, with the draft and any reply that is streaming.

    `spec` and `budget` are None without a model.
    """

    spec: "RunSpec | None"
    budget: "Budget | None"
    problem: str = ""
