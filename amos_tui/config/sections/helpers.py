from typing import Literal

from pydantic import Field, PositiveInt

from amos_tui.config.section import Section, Table

Role = Literal["compactor", "extractor", "verifier"]


class ModelChoice(Table):
    connector: str = Field(min_length=1, description="The connector that it is reached through.")
    model: str = Field(min_length=1, description="Any model id.")
    effort: str | None = Field(None, description="Reasoning effort. Sent only when set.")


class Helper(ModelChoice):
    max_output_tokens: PositiveInt | None = Field(
        None, description="The cap on its reply. Unset: as the job needs."
    )


class HelperSettings(Section):
    KEY = "helpers"
    STRICT = True
    compactor: Helper | None = Field(None, description="Writes summaries. It is sent older conversation.")
    extractor: Helper | None = Field(
        None, description="Pulls facts out of a text, such as the items for a routine's map."
    )
    verifier: Helper | None = Field(None, description="Scores a routine's answers against their criteria.")
