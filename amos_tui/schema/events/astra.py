"""Exchanges through /astra. They stay out of the model's window."""

from amos_tui.schema.events.base import Event
from amos_tui.schema.text import one_line
from amos_tui.schema.values import Value


class Link(Value):
    """The latest response of a chain that OpenAI stores."""

    owner: str
    response_id: str
    first_effort: str | None  # stays in the request, so that the cached prefix holds
    tokens: int


class AstraAnswered(Event):
    """An /astra prompt was answered."""

    KIND = "astra_answered"
    form: str
    prompt: str
    evidence: int  # holds the prompt and the answer
    chain: Link | None = None  # as it stands afterwards

    def headline(self) -> str:
        return f"/astra {self.form}: {one_line(self.prompt, 80)} [e{self.evidence}]"
