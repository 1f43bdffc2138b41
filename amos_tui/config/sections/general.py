from typing import Literal

from pydantic import Field, PositiveInt

from amos_tui.config.section import Section
from amos_tui.schema.ports import Mode


class General(Section):
    KEY = ""
    connector: str | None = Field(None, description="The connector in use. Unset: the first with a key.")
    model: str | None = Field(None, description="The model in use. Unset: the connector's default.")
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="Reasoning effort. Sent only when set."
    )
    max_output_tokens: PositiveInt | None = Field(None, description="The cap on one reply.")
    mode: Mode | None = Field(
        None,
        description="The permission mode at launch. Unset: `edit` in the workbench if the sandbox works, else `ask`.",
    )
    prompt: str | None = Field(None, description="A prompt to add to the instructions.")
    max_steps: PositiveInt = Field(500, description="Model calls in a run before it wraps up.")
    preset: Literal["research", "workflow"] | None = Field(
        None, description="Defaults for a kind of work. Explicit settings win."
    )
    theme: str = Field("amos-dark", description="A shipped theme, or one of yours.")
