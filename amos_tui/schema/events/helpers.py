"""What became of a helper's answer."""

from amos_tui.schema.events.base import Event


class AnswerChecked(Event):
    """Whether the answer of the latest completed call with this purpose was valid."""

    KIND = "answer_checked"
    purpose: str
    valid: bool

    def shown(self) -> bool:
        return False
