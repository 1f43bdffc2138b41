"""The user's choice of model for one session."""

from amos_tui.schema.events.base import Event


class ModelChosen(Event):
    """The user has switched this session to another model."""

    KIND = "model_chosen"
    connector: str
    model: str
    effort: str | None = None

    def shown(self) -> bool:
        return False
